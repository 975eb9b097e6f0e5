use std::io::Write;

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
            writeln!(std::io::stdout(), "{}", output::printable_json(format!("{:#}", engine.config_schema()?)))?;
            return Ok(true);
        }
        let diagnostics = engine.check()?;
        let ok = output::has_no_error(&diagnostics);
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
