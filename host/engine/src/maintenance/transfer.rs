//! Backups as JSON Lines, and copies from one back end to the other. Neither reads a source.
//!
//! In a backup, each instance's records follow a line that names it.

use std::io::{self, BufRead, Write};

use autorag_model::{
    config::{ConfigError, StoreBackend},
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
};
use autorag_store::{Importer, Record, Store, StoreError};
use serde::{Deserialize, Serialize};

use super::{StoreOutcome, StoreReport, holdings::Holding};
use crate::{Engine, engine::stores_of, instance::store_of};

const FORMAT: u32 = 1;

/// What to import or migrate, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// `SKILL` or `SKILL/INSTANCE`. With none, every instance.
    pub only: Vec<String>,
    /// Delete what an instance's store holds first. Without it, only an empty store is filled.
    pub replace: bool,
    /// Read and check everything, and change nothing.
    pub dry_run: bool,
}

#[derive(Serialize, Deserialize)]
struct Heading {
    format: u32,
    #[serde(flatten)]
    key: InstanceKey,
}

/// The instance whose records are being read.
struct Section {
    key: InstanceKey,
    /// The error is why the rest of them is passed over, and `None` that they are not wanted or have ended.
    importer: Result<Option<Importer>, StoreError>,
    failed_at: Option<u64>,
}

impl Engine {
    /// Writes the selected stores' documents and cursors. One that fails does not stop the others.
    pub fn export(&self, only: &[String], output: &mut dyn Write) -> Result<StoreReport, ConfigError> {
        let (holdings, diagnostics) = self.holdings(&self.stores, only)?;
        let mut export = |holding: &Holding| {
            if holding.store.snapshot()?.is_none() {
                return Ok(0);
            }
            let mut writer = holding.writer()?;
            write_line(output, &Heading { format: FORMAT, key: holding.key.clone() })?;
            let documents = writer.export(|record| Ok(write_line(output, &record)?))?;
            Ok(output.flush().map(|()| documents)?)
        };
        let outcomes = holdings.iter().map(|holding| StoreOutcome::of(&holding.key, export(holding)));
        Ok(StoreReport::new(outcomes.collect(), diagnostics))
    }

    /// Fills the stores from what [`export`](Self::export) wrote. Each instance is imported whole or not at all.
    /// With `replace` its old store is gone either way, so make a dry run first.
    pub fn import(&self, input: &mut dyn BufRead, options: &ImportOptions) -> Result<StoreReport, ConfigError> {
        let wanted = self.select(&options.only)?;
        let (mut outcomes, mut diagnostics, mut section) = (Vec::new(), Vec::new(), None::<Section>);
        for (number, line) in (1..).zip(input.split(b'\n')) {
            let line =
                line.map_err(|error| ConfigError::general(format!("the backup cannot be read: {}", error.kind())))?;
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line).trim_ascii();
            if line.is_empty() {
                continue;
            }
            let record = serde_json::from_slice::<Record>(line);
            if let Some(Heading { format, key }) = record.is_err().then(|| serde_json::from_slice(line).ok()).flatten()
            {
                outcomes.extend(section.take().and_then(Section::cut_short));
                let importer = match wanted.iter().find(|instance| *instance.key() == key) {
                    _ if format > FORMAT => Err(StoreError::NewerFormat(format)),
                    Some(instance) => begin(&instance.store, instance.config.max_chunk_chars, options).map(Some),
                    None => Ok(None),
                };
                if matches!(importer, Ok(None)) && options.only.is_empty() {
                    let message = "it is in the backup and not in the config, so it was not imported";
                    diagnostics.push(Diagnostic::new(Code::DatasourceSkipped, Severity::Warning, message).about(&key));
                }
                section = Some(Section { key, importer, failed_at: None });
            } else {
                let section = section.as_mut().ok_or_else(|| not_a_backup(line))?;
                outcomes
                    .extend(section.take(number, record.map_err(|_| StoreError::BadRecord("a line is not a record"))));
            }
        }
        let last = section.ok_or_else(|| ConfigError::general("the backup is empty"))?;
        outcomes.extend(last.cut_short());
        if outcomes.is_empty() {
            let message = "the backup holds none of these instances; add its instances to the config";
            diagnostics.push(Diagnostic::new(Code::DatasourceEmpty, Severity::Error, message));
        }
        Ok(StoreReport::new(outcomes, diagnostics))
    }

    /// Copies the selected stores into one back end from the other, which keeps them.
    pub fn migrate(&self, to: StoreBackend, options: &ImportOptions) -> Result<StoreReport, ConfigError> {
        let from = if to == StoreBackend::Embedded { StoreBackend::OpenSearch } else { StoreBackend::Embedded };
        let (sources, targets) = (stores_of(&self.config, from)?, stores_of(&self.config, to)?);
        let (holdings, diagnostics) = self.holdings(&sources, &options.only)?;
        let copy = |holding: &Holding| {
            let (mut source, target) = (holding.writer()?, store_of(&targets, &holding.key));
            if options.replace {
                // What is to take the target's place has to be whole.
                source.verify()?;
            }
            let mut importer = begin(&target, holding.max_chunk_chars, options)?;
            source.export(|record| importer.take(record)).map(|_| importer)
        };
        let migrate =
            |holding: &Holding| match holding.store.snapshot().and_then(|last| last.map(|_| copy(holding)).transpose())
            {
                Ok(Some(importer)) => imported(&holding.key, &importer),
                outcome => StoreOutcome::of(&holding.key, outcome.map(|_| 0)),
            };
        Ok(StoreReport::new(holdings.iter().map(migrate).collect(), diagnostics))
    }
}

impl Section {
    /// Answers with the outcome, after the last record.
    fn take(&mut self, line: u64, record: Result<Record, StoreError>) -> Option<StoreOutcome> {
        let importer = self.importer.as_mut().ok()?.as_mut()?;
        let is_end = record.as_ref().is_ok_and(Record::is_end);
        if let Err(error) = record.and_then(|record| importer.take(record)) {
            self.failed_at = matches!(error, StoreError::BadRecord(_)).then_some(line);
            self.importer = Err(error);
            return None;
        }
        let importer = self.importer.as_mut().ok()?.take_if(|_| is_end)?;
        Some(imported(&self.key, &importer))
    }

    /// The outcome, unless [`take`](Self::take) has given it.
    fn cut_short(self) -> Option<StoreOutcome> {
        let error =
            self.importer.transpose()?.err().unwrap_or(StoreError::BadRecord("its part of the backup is cut short"));
        let mut outcome = StoreOutcome::of(&self.key, Err(error));
        for (line, diagnostic) in self.failed_at.iter().zip(&mut outcome.diagnostics) {
            diagnostic.message.insert_str(0, &format!("line {line}: "));
        }
        Some(outcome)
    }
}

fn begin(store: &Store, max_chunk_chars: usize, options: &ImportOptions) -> Result<Importer, StoreError> {
    if options.dry_run {
        return store.rehearsal(max_chunk_chars);
    }
    if options.replace {
        store.reset()?;
    }
    store.importer(max_chunk_chars)
}

fn imported(key: &InstanceKey, importer: &Importer) -> StoreOutcome {
    let (documents, left_out) = importer.tally();
    let mut outcome = StoreOutcome::of(key, Ok(documents));
    if left_out.purged > 0 {
        let message = format!("{} skipped: purged here; `purge --readmit` lets them back in", left_out.purged);
        outcome.note(Code::DatasourceSkipped, Severity::Info, message);
    }
    outcome
}

fn write_line(output: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *output, value)?;
    output.write_all(b"\n")
}

fn not_a_backup(start: &[u8]) -> ConfigError {
    ConfigError::general(match start {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "the backup is UTF-16; save it as UTF-8, or let `export FILE` write it",
        [0x1F, 0x8B, ..] | [0x28, 0xB5, ..] | [b'P', b'K', ..] => "the backup is compressed; unpack it first",
        _ => "this is not a backup; give a file that `autorag-host export` wrote",
    })
}
