use std::{io::Write, sync::Arc};

use autorag_engine::{InstanceReceipt, setup};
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
        let engine = global.engine_for(setup::load_untouched(global.config.as_deref())?)?;
        let probes = engine.health(&self.only, Arc::new(Display::new(global.verbose)))?;
        if global.json {
            let describe = |InstanceReceipt { key, ok, complete, diagnostics, .. }: &InstanceReceipt| json!({"skill": key.skill, "instanceId": key.instance_id, "ok": ok, "complete": complete, "diagnostics": diagnostics});
            let datasources: Vec<_> = probes.datasources.iter().map(describe).collect();
            output::json(&json!({"ok": probes.ok, "datasources": datasources, "diagnostics": probes.diagnostics}))?;
            return Ok(probes.ok);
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
        output::diagnostics(&probes.diagnostics);
        Ok(probes.ok)
    }
}
