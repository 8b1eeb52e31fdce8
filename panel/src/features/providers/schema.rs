//! Makes a tool's JSON Schema acceptable to every provider, since one refusal fails the request.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub fn portable(schema: &Value) -> Value {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    if let Some(Value::Object(target)) = root.get("$ref").and_then(|to| resolve(schema, to)) {
        root.shift_remove("$ref");
        root.extend(target.clone());
    }
    // The root must be a plain object, so alternatives become optional properties.
    let mut properties = take_object(root.get_mut("properties"));
    let mut merged = HashSet::new();
    for keyword in COMBINATORS {
        let Some(Value::Array(branches)) = root.shift_remove(keyword) else { continue };
        for branch in &branches {
            let branch = match resolve(schema, &branch["$ref"]) {
                None => branch,
                // Nothing is copied twice, so the work grows only with the schema.
                Some(_)
                    if branch["$ref"].as_str().is_some_and(|to| to.contains("/properties/")) =>
                {
                    continue;
                }
                Some(target) if !merged.insert(std::ptr::from_ref(target)) => continue,
                Some(target) => target,
            };
            for (name, property) in branch["properties"].as_object().into_iter().flatten() {
                properties.entry(name).or_insert_with(|| property.clone());
            }
        }
    }
    root.retain(|keyword, _| !["$schema", "enum", "not"].contains(&keyword.as_str()));
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    let mut root = Value::Object(root);
    repair(&mut root, schema);
    root
}

fn take_object(value: Option<&mut Value>) -> Map<String, Value> {
    value.and_then(Value::as_object_mut).map(std::mem::take).unwrap_or_default()
}

fn resolve<'a>(document: &'a Value, reference: &Value) -> Option<&'a Value> {
    document.pointer(reference.as_str()?.strip_prefix('#')?)
}

fn repair(schema: &mut Value, document: &Value) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|keyword, value| match keyword.as_str() {
        "$ref" => resolve(document, value).is_some(),
        "required" => value.is_array(),
        _ => true,
    });
    for (kind, needed) in [("array", "items"), ("object", "properties")] {
        let is_kind = match schema.get("type") {
            Some(Value::Array(kinds)) => kinds.iter().any(|one| one == kind),
            one => one.is_some_and(|one| one == kind),
        };
        if is_kind && !schema.get(needed).is_some_and(Value::is_object) {
            schema.insert(needed.into(), json!({}));
        }
    }
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(|schema| repair(schema, document));
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(list)) => {
                list.iter_mut().for_each(|schema| repair(schema, document));
            }
            ("items" | "additionalProperties", schema) => repair(schema, document),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_schemas_become_plain_objects() {
        assert_eq!(portable(&Value::Null), json!({ "type": "object", "properties": {} }));
        let schema = json!({
            "type": ["object", "null"],
            "anyOf": [{ "$ref": "#/$defs/a" }, { "properties": { "gone": { "$ref": "#/nowhere" } } }],
            "$defs": { "a": { "properties": { "list": { "type": ["array", "null"] } } } },
        });
        let list = json!({ "type": ["array", "null"], "items": {} });
        let expected = json!({
            "type": "object",
            "$defs": { "a": { "properties": { "list": list } } },
            "properties": { "list": list, "gone": {} },
        });
        assert_eq!(portable(&schema), expected);
    }

    #[test]
    fn references_to_one_part_do_not_multiply_it() {
        let inner = json!({ "properties": { "b": {} } });
        let names = (0..30_000).map(|name| (name.to_string(), inner.clone()));
        let mut branches = vec![json!({ "$ref": "#/$defs/a" }); 30_000];
        branches.push(json!({ "$ref": "#/$defs/a/properties/0" }));
        let defined = json!({ "a": { "properties": Map::from_iter(names) } });
        let made = portable(&json!({ "anyOf": branches, "$defs": defined }));
        assert_eq!(made["properties"].as_object().unwrap().len(), 30_000);
    }
}
