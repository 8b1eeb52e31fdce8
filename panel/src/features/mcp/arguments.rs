//! Checks a call against its tool's schema, so that nobody is asked about one that cannot work.
//!
//! The schema is a server's, so it may load nothing and cost little. One that is invalid, refers
//! elsewhere or would cost too much is left for the server to enforce.

use boon::{Compiler, Schemas, SchemeUrlLoader};
use serde_json::Value;

const LOCATION: &str = "tool:///arguments";
const MAX_STEPS: usize = 5000;
const MAX_NESTING: usize = 48;
const MAX_PATTERNS: usize = 32;

/// Keywords whose subschemas apply to the same value, and to the values inside it.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "not", "if", "then", "else"];
const IN_PLACE_BY_NAME: [&str; 2] = ["dependentSchemas", "dependencies"];
const INSIDE_BY_NAME: [&str; 2] = ["properties", "patternProperties"];
const INSIDE: [&str; 8] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
];

/// The error lists what does not fit.
pub fn check(schema: &Value, arguments: &Value) -> Result<(), String> {
    if !is_affordable(schema, depth(arguments)) {
        return Ok(());
    }
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    // In place of the default, which reads files.
    compiler.use_loader(Box::new(SchemeUrlLoader::new()));
    let added = compiler.add_resource(LOCATION, schema.clone());
    let (Ok(()), Ok(compiled)) = (added, compiler.compile(LOCATION, &mut schemas)) else {
        return Ok(());
    };
    schemas.validate(arguments, compiled).map_err(|error| {
        error.causes.iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    })
}

/// Unfolds the schema as far as a value of this depth could lead into it.
fn is_affordable(root: &Value, depth: usize) -> bool {
    let text = root.to_string();
    if text.matches("\"pattern").count() > MAX_PATTERNS
        || ["\"$dynamicRef\"", "\"$recursiveRef\""].iter().any(|keyword| text.contains(keyword))
        || (text.contains("\"$ref\"") && moves_its_base(root))
    {
        return false;
    }
    let (mut waiting, mut steps) = (vec![(root, depth, 0)], 0);
    while let Some((schema, depth, nesting)) = waiting.pop() {
        steps += 1;
        if steps + waiting.len() > MAX_STEPS || nesting > MAX_NESTING {
            return false;
        }
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            let keyword = keyword.as_str();
            let by_name = || value.as_object().into_iter().flat_map(|named| named.values());
            let listed = || value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let (next, depth): (Vec<_>, _) = match (keyword, depth.checked_sub(1)) {
                ("$ref", _) => match resolve(root, value) {
                    Some(target) => (vec![target], depth),
                    None => return false,
                },
                _ if IN_PLACE.contains(&keyword) => (listed().iter().collect(), depth),
                _ if IN_PLACE_BY_NAME.contains(&keyword) => (by_name().collect(), depth),
                (_, Some(depth)) if INSIDE.contains(&keyword) => (listed().iter().collect(), depth),
                (_, Some(depth)) if INSIDE_BY_NAME.contains(&keyword) => {
                    (by_name().collect(), depth)
                }
                _ => continue,
            };
            waiting.extend(next.into_iter().map(|schema| (schema, depth, nesting + 1)));
        }
    }
    true
}

fn resolve<'a>(root: &'a Value, reference: &Value) -> Option<&'a Value> {
    root.pointer(reference.as_str().filter(|text| !text.contains('%'))?.strip_prefix('#')?)
}

/// An inner id changes what a reference means.
fn moves_its_base(schema: &Value) -> bool {
    children(schema)
        .any(|inner| inner["$id"].is_string() || inner["id"].is_string() || moves_its_base(inner))
}

fn depth(value: &Value) -> usize {
    children(value).map(|child| depth(child) + 1).max().unwrap_or(0)
}

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_misfit_is_located_also_through_a_recursive_reference() {
        let node = json!({
            "type": ["object", "null"],
            "properties": { "size": { "type": "integer" }, "next": { "$ref": "#/$defs/node" } },
        });
        let schema = json!({ "$ref": "#/$defs/node", "$defs": { "node": node } });
        assert_eq!(check(&schema, &json!({ "next": { "size": 1, "next": null } })), Ok(()));
        let problem = check(&schema, &json!({ "next": { "size": "one" } })).unwrap_err();
        assert!(problem.contains("/next/size") && problem.contains("integer"), "{problem}");
    }

    #[test]
    fn a_schema_cannot_make_the_panel_read_a_file() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "false").unwrap();
        let schema = json!({ "$ref": format!("file://{}", file.path().display()) });
        assert_eq!(check(&schema, &json!({})), Ok(()));
    }

    #[test]
    fn a_schema_that_unfolds_without_end_is_left_to_the_server() {
        let twice = json!({ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }] });
        assert!(!is_affordable(&twice, 0));
        let branching = json!({ "properties": { "a": twice } });
        assert!(is_affordable(&branching, 3));
        assert!(!is_affordable(&branching, 14));
    }
}
