//! Reads and checks a recipe, and works out its manifest. Nothing here runs a template: the interpreter does, in the sandbox.

mod check;
mod lines;
mod manifest;
#[cfg(test)]
mod tests;

use std::thread;

use autorag_recipe_format as format;
use serde_json::{Value, json};

use crate::lines::Lines;

/// A recipe is read outside the sandbox, so it has to be small.
const MAX_BYTES: usize = 256 << 10;

/// A mistake in a recipe.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} of the recipe: {message}")]
pub struct Mistake {
    /// Where it is, from 1.
    pub line: u64,
    /// What is wrong.
    pub message: String,
}

/// A recipe in which no mistake was found.
pub struct Recipe {
    manifest: Value,
    /// A [`format::Job`] as JSON, up to where its settings go.
    job: String,
    lines: Lines,
}

impl Recipe {
    /// Whether a text is meant to be a recipe.
    pub fn is_meant(text: &str) -> bool {
        text.split(['\n', '\r'])
            .any(|line| ["name:", "requests:", "documents:"].iter().any(|key| line.starts_with(key)))
    }

    /// Reads a recipe's YAML.
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        if text.len() > MAX_BYTES {
            return Err(Mistake { line: 1, message: format!("a recipe may have {} KiB", MAX_BYTES >> 10) });
        }
        thread::scope(|scope| {
            let reader = thread::Builder::new().stack_size(check::STACK_BYTES).spawn_scoped(scope, || Self::read(text));
            let reader =
                reader.map_err(|error| Mistake { line: 1, message: format!("it cannot be read now: {error}") })?;
            reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn read(text: &str) -> Result<Self, Mistake> {
        // A text that is pasted from a web page has these, and they look like spaces.
        let (tree, lines) = lines::parse(&text.replace('\u{A0}', " "))?;
        let recipe: format::Recipe = serde_path_to_error::deserialize(&tree)
            .map_err(|error| lines.mistake(&error.path().to_string(), error.inner().to_string()))?;
        let templates = check::check(&recipe, &tree, &lines)?;
        let job = format!(
            r#"{{"recipe":{tree},"lines":{},"is_incremental":{},"settings":"#,
            json!(templates.lines),
            templates.uses_since
        );
        Ok(Self { manifest: manifest::of(&recipe), job, lines })
    }

    /// Its manifest as JSON.
    pub fn manifest(&self) -> String {
        self.manifest.to_string()
    }

    /// A mistake that was found at a key of the manifest, at the line that the key comes from.
    pub fn mistake(&self, manifest_key: &str, message: &str) -> Mistake {
        self.lines.mistake(&manifest::source_of(manifest_key), message)
    }

    /// The interpreter's config, for an instance's `connector` object.
    pub fn job(&self, settings: &str) -> String {
        format!("{}{settings}}}", self.job)
    }
}

/// The JSON Schema of a recipe, for editors.
pub fn schema() -> String {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    format!("{:#}\n", generator.into_root_schema_for::<format::Recipe>().to_value())
}
