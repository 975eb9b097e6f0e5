use std::{io::Write, sync::Arc};

use autorag_engine::{InstanceReceipt, ask::model_health};
use serde_json::json;

use crate::{
    args::Global,
    output::{self, BAD, GOOD, Outcome, printable},
    progress::Display,
};

#[derive(clap::Args)]
pub struct Args {
    /// What to check [default: everything]
    #[arg(value_name = "SKILL[/INSTANCE]")]
    only: Vec<String>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        let engine = global.engine()?;
        let probes = engine.indexer().health(&self.only, Arc::new(Display::default()))?;
        let models = if self.only.is_empty() { model_health(engine.config()) } else { Vec::new() };
        let ok = probes.ok && models.iter().all(|model| model.ok);
        if global.json {
            let describe = |InstanceReceipt { key, ok, complete, diagnostics, .. }: &InstanceReceipt| json!({"skill": key.skill, "instanceId": key.instance_id, "ok": ok, "complete": complete, "diagnostics": diagnostics});
            let datasources: Vec<_> = probes.datasources.iter().map(describe).collect();
            output::json(
                &json!({"ok": ok, "datasources": datasources, "models": models, "diagnostics": probes.diagnostics}),
            )?;
            return Ok(ok);
        }
        for probe in &probes.datasources {
            let (style, verdict) = match (probe.ok, probe.complete) {
                (true, true) => (GOOD, "reachable"),
                (true, false) => (output::DOUBTFUL, "partly reachable"),
                (false, _) => (BAD, "failed"),
            };
            writeln!(output::stdout(), "{:<24} {style}{verdict}{style:#}", printable(&probe.key.to_string()))?;
            output::diagnostics(&probe.diagnostics);
        }
        for model in &models {
            let (style, verdict) = if model.ok { (GOOD, "calls tools") } else { (BAD, "failed") };
            let context =
                model.context_window.filter(|_| model.ok).map(|size| format!(", with a context of {size} tokens"));
            writeln!(output::stdout(), "{:<24} {style}{verdict}{style:#}{}", model.role, context.unwrap_or_default())?;
            output::diagnostics(&model.diagnostics);
        }
        output::diagnostics(&probes.diagnostics);
        Ok(ok)
    }
}
