use std::io::Write;

use crate::{
    args::Global,
    output::{self, BAD, GOOD, Outcome, count, printable},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say why a source or a scope is or is not visible
    Explain {
        /// A hit's source, or a scope such as /obsidian/default/folders/Work
        #[arg(value_name = "SOURCE|SCOPE")]
        target: String,
    },
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let Self::Explain { target } = self;
        let explanation = global.engine()?.explain(global.profile.as_deref(), &target)?;
        if global.json {
            output::json(&explanation)?;
            return Ok(true);
        }
        let mut out = output::stdout();
        let (style, verdict) = if explanation.visible { (GOOD, "visible") } else { (BAD, "not visible") };
        writeln!(out, "{style}{verdict}:{style:#} {}", printable(&explanation.reason))?;
        for (name, values) in
            [("tags", &explanation.tags), ("scopes", &explanation.scopes), ("formerly", &explanation.former_scopes)]
        {
            if !values.is_empty() {
                writeln!(out, "  {name:<10} {}", printable(&values.join(", ")))?;
            }
        }
        if let Some((all, visible)) = explanation.documents.zip(explanation.visible_documents) {
            writeln!(out, "  documents  {} at or below it, {} of them visible", count(all), count(visible))?;
        }
        Ok(true)
    }
}
