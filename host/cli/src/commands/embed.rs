//! The part of `refresh` that follows keyword indexing, and the download that `--rerank` may need.

use std::{
    io::{self, Write},
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

use autorag_engine::{EmbedEvent, EmbedOptions, EmbedReceipt, Engine};
use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressStyle};

use crate::{
    output::{self, DIM, Failure, count},
    progress::SCREEN,
};

/// How often a log, which cannot show a bar, gets a line.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

/// Smaller downloads are over before a line about them is read.
const NOTABLE_BYTES: u64 = 1 << 20;

/// `None` if semantic search is off.
pub(super) fn embed(engine: &Engine, only: Vec<String>) -> Result<Option<EmbedReceipt>, Failure> {
    let mut options = EmbedOptions::default();
    options.only = only;
    let display = Display::default();
    Ok(engine.indexer().embed(&options, &|event| display.show(event))?)
}

pub(super) fn fetch_reranker(engine: &Engine) {
    let display = Display::default();
    output::diagnostics(&engine.indexer().fetch_reranker(&|event| display.show(event)).err());
}

pub(super) fn print(receipt: &EmbedReceipt) -> io::Result<()> {
    if receipt.embedded > 0 {
        let seconds = receipt.took_ms as f64 / 1000.0;
        writeln!(
            output::stdout(),
            "semantic search  {} embedded  {DIM}{seconds:.1} s{DIM:#}",
            count(receipt.embedded)
        )?;
    }
    output::diagnostics(&receipt.diagnostics);
    Ok(())
}

#[derive(Default)]
struct Display {
    stage: Mutex<Option<Stage>>,
}

/// One download, or the embedding.
struct Stage {
    title: String,
    bar: ProgressBar,
    began: (Instant, u64),
    logged: Instant,
}

impl Display {
    fn show(&self, event: EmbedEvent<'_>) -> bool {
        match event {
            EmbedEvent::Downloading { model, file, done, total } if total.unwrap_or(done) >= NOTABLE_BYTES => {
                let size = total.map(|total| format!(" ({})", HumanBytes(total))).unwrap_or_default();
                let title = format!("Downloading {file} of {model}{size}.");
                self.advance(title, done, total.unwrap_or(done), &HumanBytes(done).to_string());
            }
            EmbedEvent::Embedding { done, total } => {
                let title = format!(
                    "Keyword search is ready. Embedding {} {}, newest first; stopping loses nothing.",
                    count(total),
                    if total == 1 { "chunk" } else { "chunks" }
                );
                self.advance(title, done, total, &format!("{} embedded", count(done)));
            }
            _ => {}
        }
        !crate::signal::stopper().is_stopping()
    }

    fn advance(&self, title: String, done: u64, total: u64, amount: &str) {
        let mut stage = self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        stage.take_if(|stage| stage.title != title);
        let stage = stage.get_or_insert_with(|| {
            output::note(&title);
            let style = ProgressStyle::with_template("{bar:24.cyan/dim} {percent:>3}% {wide_msg}");
            let bar =
                ProgressBar::new(total).with_style(style.unwrap_or(ProgressStyle::default_bar()).progress_chars("━╸─"));
            let bar = SCREEN.add(bar);
            // A log gets its first estimate early.
            let logged = Instant::now().checked_sub(LOG_INTERVAL * 5 / 6).unwrap_or_else(Instant::now);
            Stage { title, bar, began: (Instant::now(), done), logged }
        });
        let pace = stage.began.0.elapsed().as_secs_f64() / done.saturating_sub(stage.began.1) as f64;
        let left = Duration::try_from_secs_f64(pace * total.saturating_sub(done) as f64).ok().filter(|_| done < total);
        let message = left.map_or(amount.to_owned(), |left| format!("{amount}, about {} left", HumanDuration(left)));
        if stage.bar.is_hidden() && left.is_some() && stage.logged.elapsed() >= LOG_INTERVAL {
            stage.logged = Instant::now();
            output::note(&message);
        }
        stage.bar.set_position(done);
        stage.bar.set_message(message);
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
