use std::io::Write;

use autorag_engine::model::text::{counted, one_line};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, Outcome},
    prompt,
};

#[derive(clap::Args)]
pub struct Args {
    /// What to remove. A skill stands for all of its instances
    #[arg(value_name = "SKILL[/INSTANCE]")]
    name: String,
    /// Also delete what is stored of it, which for feeds and chat may be the only copy
    #[arg(long)]
    purge: bool,
    /// Do not ask
    #[arg(long)]
    yes: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        if self.purge && !self.yes && prompt::is_possible() {
            let keys = engine.preview(|draft| draft.remove(&self.name, true))?.value;
            let names: Vec<String> = keys.iter().map(ToString::to_string).collect();
            output::confirm(&format!("Delete all that is stored of {} for good?", names.join(", ")))?;
        }
        let removed = engine.remove(&self.name, self.purge)?;
        let reports = if self.purge { removed.engine.purge_removed(&removed.value) } else { Vec::new() };
        let ok = reports.iter().all(|report| report.ok);
        let purged: u64 = reports.iter().flat_map(|report| &report.datasources).map(|outcome| outcome.documents).sum();
        if global.json {
            output::json(&json!({"ok": ok, "removed": removed.value, "purged": purged, "notes": removed.notes}))?;
            return Ok(ok);
        }
        for name in removed.value.iter().map(|key| one_line(&key.to_string())) {
            let rest =
                if self.purge { String::new() } else { format!(" Its data stays until `autorag-host purge {name}`.") };
            writeln!(output::stdout(), "Removed {name} and its grants.{rest}")?;
        }
        if self.purge {
            writeln!(output::stdout(), "Deleted {}.", counted(purged, "document"))?;
        }
        reports.iter().filter(|report| !report.ok).for_each(super::store::print_diagnostics);
        output::notes(&removed.notes);
        Ok(ok)
    }
}
