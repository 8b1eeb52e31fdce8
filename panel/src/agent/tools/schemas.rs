//! Between a tool's schema and what models and their providers can do with it.

use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::base::digest::sha256;

/// Anthropic's limit on a property's name, which is the lowest.
const MAX_NAME_BYTES: usize = 64;
/// A server's schema may refer to itself without end.
const MAX_ALTERNATIVES: usize = 64;

/// Renames the properties that a provider would refuse, such as `$filter`.
pub fn with_portable_names(schema: &mut Value) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(with_portable_names),
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("const" | "default" | "enum" | "examples", _) => {}
                    ("required", Value::Array(names)) => {
                        for name in names {
                            *name = name.as_str().map_or(Value::Null, |it| portable(it).into());
                        }
                    }
                    ("properties", Value::Object(named)) => {
                        named.values_mut().for_each(with_portable_names);
                        let renamed = std::mem::take(named).into_iter();
                        *named = renamed.map(|(name, inner)| (portable(&name), inner)).collect();
                    }
                    (_, inner) => with_portable_names(inner),
                }
            }
        }
        _ => {}
    }
}

/// The digest keeps `$top` and `@top` apart, whatever else the tool takes.
fn portable(name: &str) -> String {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || "_.-".contains(*c);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.chars().all(|c| is_plain(&c)) {
        return name.into();
    }
    let start: String = name.chars().filter(is_plain).take(MAX_NAME_BYTES - 7).collect();
    format!("{start}_{}", hex::encode(&sha256(name)[..3]))
}

/// Gives properties their own names back, and a quoted number, list or switch its type: some
/// servers' parsers quote whatever the model wrote. Where text is allowed, it stays text.
pub fn fitted(schema: &Value, arguments: &Value) -> Value {
    match arguments {
        Value::Object(_) => {
            let mut root = Root { schema, renamed: HashMap::new() };
            root.note_renamed(schema);
            fit(&root, vec![schema], arguments.clone())
        }
        other => other.clone(),
    }
}

struct Root<'a> {
    schema: &'a Value,
    /// Own names by their portable ones, worked out once, since that takes a digest.
    renamed: HashMap<String, &'a str>,
}

impl<'a> Root<'a> {
    fn note_renamed(&mut self, within: &'a Value) {
        let names = within["properties"].as_object().into_iter().flat_map(Map::keys);
        let pairs = names.map(|name| (portable(name), name.as_str()));
        self.renamed.extend(pairs.filter(|(shown, own)| shown != own));
        match within {
            Value::Array(inner) => inner.iter().for_each(|it| self.note_renamed(it)),
            Value::Object(inner) => inner.values().for_each(|it| self.note_renamed(it)),
            _ => {}
        }
    }
}

fn fit(root: &Root, schemas: Vec<&Value>, value: Value) -> Value {
    let schemas = alternatives(root.schema, schemas);
    let value = match value {
        Value::String(text) => unquoted(&schemas, &text).unwrap_or(Value::String(text)),
        other => other,
    };
    match value {
        _ if schemas.is_empty() => value,
        Value::Object(fields) => fit_fields(root, &schemas, fields).into(),
        Value::Array(items) => {
            let fit_item = |(at, item)| {
                let inner = schemas.iter().filter_map(|it| {
                    let by_position = it["prefixItems"].get(at).or(it["items"].get(at));
                    by_position.or(it.get("items"))
                });
                fit(root, inner.collect(), item)
            };
            items.into_iter().enumerate().map(fit_item).collect()
        }
        other => other,
    }
}

fn fit_fields(root: &Root, schemas: &[&Value], fields: Map<String, Value>) -> Map<String, Value> {
    let is_declared = |name: &&&str| schemas.iter().any(|it| it["properties"].get(name).is_some());
    let fit_field = |(given, value): (String, Value)| {
        let name = root.renamed.get(&given).filter(is_declared).map_or(given, |it| it.to_string());
        let inner = schemas
            .iter()
            .filter_map(|it| it["properties"].get(&name).or(it.get("additionalProperties")));
        let value = fit(root, inner.collect(), value);
        (name, value)
    };
    fields.into_iter().map(fit_field).collect()
}

/// These schemas, and those that they refer to or choose among.
fn alternatives<'a>(root: &'a Value, mut schemas: Vec<&'a Value>) -> Vec<&'a Value> {
    let mut at = 0;
    while let Some(&schema) = schemas.get(at).filter(|_| schemas.len() < MAX_ALTERNATIVES) {
        let pointer = schema["$ref"].as_str().and_then(|to| to.strip_prefix('#'));
        schemas.extend(pointer.and_then(|pointer| root.pointer(pointer)));
        let branches =
            ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|it| schema[it].as_array());
        schemas.extend(branches.flatten().take(MAX_ALTERNATIVES));
        at += 1;
    }
    schemas
}

fn unquoted(schemas: &[&Value], text: &str) -> Option<Value> {
    let allows = |kind: &str| {
        let is_kind = |it: &Value| it == kind;
        schemas.iter().any(|it| {
            is_kind(&it["type"]) || it["type"].as_array().is_some_and(|it| it.iter().any(is_kind))
        })
    };
    let lists_text = |it: &&Value| {
        it["const"] == text
            || it["enum"].as_array().is_some_and(|it| it.iter().any(|it| it == text))
    };
    if allows("string") || schemas.iter().any(lists_text) {
        return None;
    }
    let value = match text.trim() {
        "True" => true.into(),
        "False" => false.into(),
        "None" => Value::Null,
        text => serde_json::from_str(text).ok()?,
    };
    let fits = match &value {
        Value::Null => allows("null"),
        Value::Bool(_) => allows("boolean"),
        // A whole number that is too long would be rounded.
        Value::Number(number) if number.is_f64() => {
            allows("number") && text.contains(['.', 'e', 'E'])
        }
        Value::Number(_) => allows("number") || allows("integer"),
        Value::Array(_) => allows("array"),
        Value::Object(_) => allows("object"),
        Value::String(_) => false,
    };
    fits.then_some(value)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn quoted_values_take_their_types_and_text_stays_text() {
        let schema = json!({
            "properties": {
                "count": { "anyOf": [{ "type": "integer" }, { "type": "null" }] },
                "rows": { "type": "array", "items": { "$ref": "#/$defs/row" } },
                "code": { "type": ["string", "integer"] },
                "huge": { "type": "number" },
                "loop": { "$ref": "#/properties/loop" },
            },
            "$defs": { "row": { "type": "object", "properties": { "on": { "type": "boolean" } } } },
        });
        let kept =
            json!({ "code": "7", "huge": "123456789012345678901234", "loop": "1", "other": "1" });
        assert_eq!(fitted(&schema, &kept), kept);
        let quoted = json!({ "count": "5", "rows": r#"[{"on": "True"}]"# });
        assert_eq!(fitted(&schema, &quoted), json!({ "count": 5, "rows": [{ "on": true }] }));
    }

    #[test]
    fn a_renamed_property_gets_its_name_back() {
        let inner = json!({ "properties": { "名": {}, "properties": {} } });
        let schema = json!({ "properties": { "$top": inner, "@top": {} }, "required": ["$top"] });
        let mut shown = schema.clone();
        with_portable_names(&mut shown);
        assert!(!shown.to_string().contains(['$', '@', '名']), "{shown}");
        assert_eq!(shown["required"][0], portable("$top"));
        let given = json!({ portable("$top"): { portable("名"): 1 }, portable("@top"): 2 });
        assert_eq!(fitted(&schema, &given), json!({ "$top": { "名": 1 }, "@top": 2 }));
    }
}
