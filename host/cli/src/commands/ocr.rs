//! The part of `refresh` that reads scans and images, once all else can be searched.

use std::{
    io::Write,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use autorag_engine::{
    Engine, Observer, OcrOptions, Receipt,
    model::{
        scope::InstanceKey,
        text::{counted, one_line},
    },
};

use crate::{
    args::Global,
    output::{self, DIM, Failure},
    signal,
};

const LINE_INTERVAL: Duration = Duration::from_secs(30);

/// Runs OCR, embeds what it has read, and adds both to the receipt.
pub(super) fn read_scans(
    engine: &Engine,
    only: &[String],
    receipt: &mut Receipt,
    global: &Global,
) -> Result<(), Failure> {
    let mut options = OcrOptions::default();
    options.only = only.to_vec();
    let Some(ocr) = engine.indexer().read_scans(&options, Arc::new(Display::default()))? else { return Ok(()) };
    if !global.json {
        let (documents, seconds) = (counted(ocr.documents, "document"), ocr.took_ms as f64 / 1000.0);
        writeln!(output::stdout(), "OCR  {documents} read  {DIM}{seconds:.1} s{DIM:#}")?;
        output::diagnostics(&ocr.diagnostics);
    }
    if let Some(semantic) = receipt.semantic.as_mut().filter(|semantic| semantic.ok && ocr.documents > 0)
        && !signal::stopper().is_stopping()
        && let Some(mut again) = super::embed::embed(engine, options.only)?
    {
        again.embedded += semantic.embedded;
        again.took_ms += semantic.took_ms;
        *semantic = again;
    }
    receipt.add_ocr(ocr);
    Ok(())
}

/// When the last line was printed.
#[derive(Default)]
struct Display(Mutex<Option<Instant>>);

impl Observer for Display {
    fn reading_scans(&self, instance: &InstanceKey, done: u64, total: u64) {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.is_none_or(|last| last.elapsed() >= LINE_INTERVAL) {
            let opening = if last.is_none() { "Search is ready. OCR goes on where it is stopped. " } else { "" };
            let name = one_line(&instance.to_string());
            output::note(format_args!(
                "{opening}{name}: {done} of {} with scans or images read",
                counted(total, "document")
            ));
            *last = Some(Instant::now());
        }
    }

    fn is_cancelled(&self, _: &InstanceKey) -> bool {
        signal::stopper().is_stopping()
    }
}
