//! The OpenAPI 3.1 description, from the types that the routes read and write.

use axum::http::StatusCode;
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::problem::Problem;

/// What a route's types do not say of it.
pub(super) struct Operation {
    pub id: &'static str,
    pub path: &'static str,
    pub summary: &'static str,
    /// The status of success.
    pub status: StatusCode,
}

impl Operation {
    pub(super) fn new(id: &'static str, path: &'static str, summary: &'static str) -> Self {
        Self { id, path, summary, status: StatusCode::OK }
    }
}

pub(super) struct Description {
    paths: Value,
    /// Inputs are described in place, so no name can mean one thing as input and another as output.
    inputs: SchemaGenerator,
    outputs: SchemaGenerator,
}

impl Default for Description {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        Self {
            paths: json!({}),
            inputs: settings.clone().with(|it| it.inline_subschemas = true).for_deserialize().into_generator(),
            outputs: settings.for_serialize().into_generator(),
        }
    }
}

impl Description {
    pub(super) fn get<I: JsonSchema, O: JsonSchema>(&mut self, operation: &Operation) {
        let output = self.json::<O>();
        self.with_parameters::<I>(operation, output);
    }

    pub(super) fn file<I: JsonSchema>(&mut self, operation: &Operation, media_type: &str) {
        self.with_parameters::<I>(
            operation,
            json!({media_type: {"schema": {"type": "string", "contentMediaType": media_type}}}),
        );
    }

    fn with_parameters<I: JsonSchema>(&mut self, operation: &Operation, output: Value) {
        let input = self.inputs.subschema_for::<I>().to_value();
        let place = if operation.path.contains('{') { "path" } else { "query" };
        let parameter = |(name, schema): (&String, &Value)| {
            let mut schema = schema.clone();
            // A query string leaves a value out, and has no null.
            if let Some(types) = schema["type"].as_array() {
                schema["type"] = types.iter().find(|it| *it != "null").cloned().unwrap_or_default();
            }
            schema.as_object_mut().into_iter().for_each(|schema| schema.retain(|_, value| !value.is_null()));
            let required = input["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            let description = schema["description"].as_str().unwrap_or_default();
            json!({"name": name, "in": place, "required": required, "description": description, "schema": schema})
        };
        let parameters: Value = input["properties"].as_object().into_iter().flatten().map(parameter).collect();
        self.add("get", operation, output)["parameters"] = parameters;
    }

    pub(super) fn post<I: JsonSchema, O: JsonSchema>(&mut self, operation: &Operation) {
        let input = self.inputs.subschema_for::<I>();
        let body =
            json!({"required": input.get("required").is_some(), "content": {"application/json": {"schema": input}}});
        let output = self.json::<O>();
        self.add("post", operation, output)["requestBody"] = body;
    }

    pub(super) fn text(&mut self, operation: &Operation, media_type: &str) {
        self.add("get", operation, json!({media_type: {"schema": {"type": "string"}}}));
    }

    /// A route without input that needs no token.
    pub(super) fn public<O: JsonSchema>(&mut self, operation: &Operation) {
        let output = self.json::<O>();
        self.add("get", operation, output)["security"] = json!([]);
    }

    pub(super) fn finish(mut self) -> Value {
        let problem = json!({"description": "The request was refused.", "content": self.json::<Problem>()});
        let schemas: Map<String, Value> = self.outputs.take_definitions(true);
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "autorag-host",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "A bearer token selects a profile. What the profile may not see looks the same as what is absent.",
            },
            // Relative to this document, so that it holds behind a proxy that adds a prefix.
            "servers": [{"url": "."}],
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "responses": {"Problem": problem},
                "schemas": schemas,
            },
        })
    }

    fn json<O: JsonSchema>(&mut self) -> Value {
        json!({"application/json": {"schema": self.outputs.subschema_for::<O>()}})
    }

    fn add(&mut self, method: &str, operation: &Operation, content: Value) -> &mut Value {
        let Operation { id, path, summary, status } = *operation;
        let problem = json!({"$ref": "#/components/responses/Problem"});
        let success = json!({"description": status.canonical_reason(), "content": content});
        let entry = &mut self.paths[path][method];
        *entry = json!({
            "operationId": id,
            "summary": summary,
            "responses": {status.as_str(): success, "4XX": problem, "5XX": problem},
        });
        entry
    }
}
