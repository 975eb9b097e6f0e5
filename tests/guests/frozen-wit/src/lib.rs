//! A connector written against the WIT of release 0.1, without the SDK. **Never edit it**: it has to load as it is.

#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ path: "../../frozen/0.1/wit/connector.wit", world: "connector" });

use autorag::connector::{report, sink, state, types};

struct Plain;

impl Guest for Plain {
    fn manifest() -> String {
        r#"{"name": "plain", "version": "0.1.0", "description": "One line for each sync.", "tags": ["frozen"]}"#.into()
    }

    fn check(_config: String) -> Result<(), ConfigError> {
        Ok(())
    }

    fn partitions(_config: String, _known: Vec<String>) -> Result<Plan, Error> {
        let only =
            Partition { id: "all".into(), name: "all".into(), config_key: None, size: None, data: String::new() };
        Ok(Plan { partitions: vec![only], gone: Vec::new(), shared: String::new() })
    }

    fn sync(_config: String, request: SyncRequest) -> Result<(), Error> {
        let id = request.cursor.unwrap_or_default() + "i";
        let placement = types::Placement { scopes: vec![vec!["lines".into()]], former_scopes: vec![], labels: vec![] };
        sink::put(&[types::Document {
            id: id.clone(),
            version: "1".into(),
            placement,
            title: format!("Line {id}"),
            text: "A plain line.".into(),
            keywords: vec![],
            url: None,
            authors: vec![],
            created: None,
            updated: None,
            metadata: String::new(),
            file: None,
            attachments: vec![],
        }]);
        state::set("last", Some(id.as_bytes()));
        report::progress(1, Some(1));
        sink::checkpoint(&id);
        Ok(())
    }
}

export!(Plain);
