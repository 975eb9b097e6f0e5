//! The log on stderr, as text or with `--json` as one object a line.
//!
//! Only `trace`, which `--verbose` turns on, may hold paths and content. No level holds a secret, so the logs of
//! libraries, which may, are never shown.

use std::io;

use tracing::Level;
use tracing_subscriber::{Layer, filter::Targets, layer::SubscriberExt};

use crate::{args::Global, output, progress};

pub fn start(global: &Global) {
    let level = if global.verbose { Level::TRACE } else { global.log_level };
    let lines = tracing_subscriber::fmt::layer().with_target(false);
    let layer = match global.json {
        true => lines
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .with_writer(|| Stderr(output::printable_json))
            .boxed(),
        false => lines.without_time().with_writer(|| Stderr(|line| output::printable(&line))).boxed(),
    };
    let subscriber = tracing_subscriber::registry().with(layer).with(Targets::new().with_target("autorag", level));
    tracing::subscriber::set_global_default(subscriber).expect("the log is started once");
}

/// Writes each line above the progress bars, after making it safe for a terminal.
struct Stderr(fn(String) -> String);

impl io::Write for Stderr {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        progress::SCREEN.suspend(|| output::note(self.0(String::from_utf8_lossy(line).trim().to_owned())));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
