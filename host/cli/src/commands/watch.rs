use std::{
    collections::HashMap,
    io::Write,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use autorag_engine::{
    Live, RefreshOptions, RunRecord, Scheduler, Trigger,
    model::{diagnostic::Diagnostic, scope::InstanceKey, text::counted, time::Timestamp},
};

use super::refresh;
use crate::{
    args::Global,
    output::{self, DIM, Outcome},
    signal,
};

#[derive(clap::Args)]
pub struct Args {
    /// Refresh everything once, and end
    #[arg(long)]
    once: bool,
    /// Refresh everything at the start, due or not
    #[arg(long)]
    immediate: bool,
    /// Read everything again at the start
    #[arg(long)]
    force: bool,
    /// How long files must rest before they are read [default: 200]
    #[arg(long, value_name = "MS")]
    debounce_ms: Option<u32>,
}

impl Args {
    pub fn run(self, global: &Global) -> Outcome {
        if self.once {
            return refresh::report(&RefreshOptions::new(Vec::new(), self.force), global);
        }
        let live = Arc::new(global.live()?);
        live.engine().check()?.iter().for_each(Diagnostic::log);
        signal::listen();
        let scheduler = schedule(live, global);
        if let Some(debounce) = self.debounce_ms {
            scheduler.set_debounce(Duration::from_millis(debounce.into()));
        }
        if self.immediate || self.force {
            scheduler.trigger(&[], self.force)?;
        }
        let instances = counted(scheduler.activity().len() as u64, "datasource");
        tracing::info!("keeping {instances} fresh; Ctrl-C stops at a checkpoint");
        signal::wait();
        scheduler.stop();
        Ok(true)
    }
}

/// Starts a scheduler that prints a line on stdout for each run.
pub(super) fn schedule(live: Arc<Live>, global: &Global) -> Scheduler {
    let printer = RunPrinter { json: global.json, said: Mutex::default() };
    live.schedule(move |run| printer.print(run))
}

struct RunPrinter {
    json: bool,
    /// Each instance's last diagnostics, which are not printed again while they stay the same.
    said: Mutex<HashMap<InstanceKey, Vec<Diagnostic>>>,
}

impl RunPrinter {
    fn print(&self, run: &RunRecord) {
        let receipt = &run.receipt;
        // The output may be going to a watched folder, where each line would start the next run.
        if run.trigger == Trigger::Change && receipt.ok && receipt.added + receipt.updated + receipt.deleted == 0 {
            return;
        }
        // Nobody may be reading any more, which is no reason to stop refreshing.
        if self.json {
            let _ = output::json(run);
            return;
        }
        let (time, trigger) = (Timestamp::now().local("%Y-%m-%d %H:%M:%S"), serde_json::json!(run.trigger));
        let (summary, trigger) = (refresh::summary(receipt, 0), trigger.as_str().unwrap_or_default());
        let _ = writeln!(output::stdout(), "{DIM}{time}  {trigger:<8}{DIM:#}  {summary}");
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        let before = said.insert(receipt.key.clone(), receipt.diagnostics.clone()).unwrap_or_default();
        receipt.diagnostics.iter().filter(|it| !receipt.ok || !before.contains(it)).for_each(Diagnostic::log);
    }
}
