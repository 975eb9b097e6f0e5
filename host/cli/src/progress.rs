//! Progress bars on a terminal.

use std::{
    collections::{HashMap, HashSet},
    ops::ControlFlow,
    sync::{LazyLock, Mutex, PoisonError},
    time::Duration,
};

use autorag_engine::{
    InstanceReceipt, Observer, Progress,
    model::{
        scope::InstanceKey,
        text::{self, one_line},
    },
};
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use crate::{output, signal};

const STEPS: u64 = 10_000;

/// Without a terminal, a silence this long would look like a hang.
const LONG_WAIT: Duration = Duration::from_secs(30);

/// All bars, so that a line can be printed above them. Nothing is drawn unless stderr is a terminal.
pub static SCREEN: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Shows a refresh.
#[derive(Default)]
pub struct Display {
    bars: Mutex<HashMap<InstanceKey, ProgressBar>>,
    /// The instances whose first long wait has been told.
    waited: Mutex<HashSet<InstanceKey>>,
    /// The instances whose first estimate has been told.
    estimated: Mutex<HashSet<InstanceKey>>,
}

impl Display {
    /// One line for each instance, since a sync under a tight limit waits a thousand times a day.
    fn tell_long_wait(&self, instance: &InstanceKey, wait: Option<Duration>) {
        if let Some(wait) = wait.filter(|wait| *wait >= LONG_WAIT)
            && self.waited.lock().unwrap_or_else(PoisonError::into_inner).insert(instance.clone())
        {
            let name = one_line(&instance.to_string());
            output::note(format_args!("{name}: waiting {} for the service", HumanDuration(wait)));
        }
    }

    fn bar(&self, instance: &InstanceKey) -> Option<ProgressBar> {
        let new = || {
            let style =
                ProgressStyle::with_template("{spinner} {prefix:<24.bold} {bar:24.cyan/dim} {wide_msg}").ok()?;
            let bar = SCREEN.add(ProgressBar::new(STEPS).with_style(style.progress_chars("━╸─")));
            bar.set_prefix(one_line(&instance.to_string()));
            bar.enable_steady_tick(Duration::from_millis(120));
            Some(bar)
        };
        let mut bars = self.bars.lock().unwrap_or_else(PoisonError::into_inner);
        if !SCREEN.is_hidden() && !bars.contains_key(instance) {
            bars.insert(instance.clone(), new()?);
        }
        bars.get(instance).cloned()
    }
}

impl Observer for Display {
    fn preparing(&self, instance: &InstanceKey) {
        self.bar(instance).inspect(|bar| bar.set_message("starting"));
    }

    fn progress(&self, instance: &InstanceKey, progress: Progress) {
        let Some(bar) = self.bar(instance) else { return self.tell_long_wait(instance, progress.waiting) };
        bar.set_position((progress.fraction * STEPS as f64) as u64);
        let outlook = match progress.waiting {
            Some(wait) => format!(", waiting {} for the service", HumanDuration(wait)),
            None if (0.01..1.0).contains(&progress.fraction) => format!(", about {} left", HumanDuration(bar.eta())),
            None => String::new(),
        };
        bar.set_message(format!("{} read{outlook}", output::count(progress.delivered)));
    }

    fn time_left(&self, instance: &InstanceKey, duration: Duration) {
        if let Some(message) = text::time_left(duration)
            && self.estimated.lock().unwrap_or_else(PoisonError::into_inner).insert(instance.clone())
        {
            SCREEN.suspend(|| output::note(one_line(&format!("{instance}: {message}"))));
        }
    }

    fn checkpoint(&self, _: &InstanceKey) -> ControlFlow<()> {
        signal::stopper().checkpoint()
    }

    fn is_cancelled(&self, _: &InstanceKey) -> bool {
        signal::stopper().is_cancelled()
    }

    fn queued(&self, _: &InstanceKey) {
        let line = "waiting for a refresh that is already running";
        SCREEN.suspend(|| output::note(line));
    }

    fn finished(&self, receipt: &InstanceReceipt) {
        self.bar(&receipt.key).inspect(|bar| bar.finish_and_clear());
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        self.bars.get_mut().unwrap_or_else(PoisonError::into_inner).values().for_each(ProgressBar::finish_and_clear);
    }
}
