//! The derived schemas in the form that every client takes, and the leniency that models need.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

/// Several providers of models refuse a list of types, or a format such as `uint64`.
pub(crate) fn declared(mut tool: Tool) -> Tool {
    let schema = Arc::make_mut(&mut tool.input_schema);
    schema.remove("$schema");
    schema.entry("required").or_insert(json!([]));
    schema.insert("additionalProperties".into(), false.into());
    for property in
        schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut())
    {
        let kind = property["type"].get(0).unwrap_or(&property["type"]);
        *property = json!({"type": kind, "description": property["description"]});
    }
    let is_read_only = tool.name != "note";
    tool.with_annotations(
        ToolAnnotations::new().read_only(is_read_only).destructive(false).idempotent(true).open_world(false),
    )
}

/// To JSON Schema, `5.0` is an integer.
fn whole_number(value: &Value) -> Option<u64> {
    let number = value.as_f64()?;
    let fits = number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number);
    value.as_u64().or(fits.then_some(number as u64))
}

/// Makes the arguments fit a [`declared`] tool, or says which does not. serde's own errors name no parameter.
pub(crate) fn fit(given: &mut JsonObject, tool: &Tool) -> Result<(), String> {
    // Models often fill in what they mean to leave out.
    given.retain(|_, value| !value.is_null() && value != "");
    let schema = tool.schema_as_json_value();
    let required: Vec<&str> =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    for (name, value) in given.iter_mut() {
        if let Some(number) = whole_number(value) {
            *value = number.into();
        }
        let (fits, wanted) = match schema["properties"][name]["type"].as_str() {
            Some("integer") if name == "limit" => (value.as_u64() > Some(0), "a whole number, 1 or more"),
            Some("integer") => (value.is_u64(), "a whole number, not negative"),
            Some("boolean") => (value.is_boolean(), "true or false"),
            Some(_) => (value.is_string(), "a string"),
            None => {
                let properties = schema["properties"].as_object().into_iter().flatten();
                let mut names: Vec<&str> = properties.map(|(name, _)| name.as_str()).collect();
                names.sort_by_key(|name| !required.contains(name));
                return Err(format!("it takes {}, not {name:?}", names.join(", ")));
            }
        };
        if !fits {
            return Err(format!("{name} must be {wanted}"));
        }
    }
    match required.iter().find(|name| !given.contains_key(**name)) {
        Some(missing) => Err(format!("{missing} is required")),
        None => Ok(()),
    }
}
