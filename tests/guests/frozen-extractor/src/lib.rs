//! An extractor written against the WIT of release 0.1, without the SDK. **Never edit it**: it has to load as it is.

#![cfg(target_family = "wasm")]

wit_bindgen::generate!({ path: "../../frozen/0.1/wit/extractor.wit", world: "extractor" });

use exports::autorag::extractor::extract::{Extraction, Failure, Guest, Location, Section};

struct Sizes;

impl Guest for Sizes {
    fn manifest() -> String {
        r#"{"name": "sizes", "version": "0.1.0", "description": "Weighs images.", "accepts": {"extensions": ["png"]}}"#
            .into()
    }

    fn extract(bytes: Vec<u8>, _name: String, _media_type: String) -> Result<Extraction, Failure> {
        let section = Section { location: Some(Location::Page(1)), text: format!("weighs {} bytes", bytes.len()) };
        Ok(Extraction { title: None, sections: vec![section], partial: None })
    }
}

export!(Sizes);
