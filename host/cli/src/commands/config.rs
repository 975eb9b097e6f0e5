use std::io::Write;

use autorag_engine::model::diagnostic::Severity;

use crate::{
    args::Global,
    output::{self, Outcome},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the config and each connector's settings, without reading any source
    Check,
    /// Print the JSON Schema of config.json, for an editor
    Schema,
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        if matches!(self, Self::Schema) {
            writeln!(std::io::stdout(), "{:#}", engine.config_schema()?)?;
            return Ok(true);
        }
        let diagnostics = engine.check(&[])?;
        let ok = diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error);
        if global.json {
            output::json(&serde_json::json!({"ok": ok, "diagnostics": diagnostics}))?;
        } else if diagnostics.is_empty() {
            writeln!(output::stdout(), "The config is sound.")?;
        } else {
            output::diagnostics(&diagnostics);
        }
        Ok(ok)
    }
}
