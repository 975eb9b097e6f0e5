//! Backups as JSON Lines.
//!
//! Each instance's records follow a line that names it, and a last line counts the instances.

use std::{
    io::{self, BufRead, Read, Write},
    sync::Arc,
};

use autorag_model::{
    config::ConfigError,
    diagnostic::{Code, Diagnostic, Severity},
    scope::InstanceKey,
};
use autorag_sandbox::Limits;
use autorag_store::{Importer, Record, StoreError};
use autorag_workspace::{Instance, StoredInstance};
use serde::{Deserialize, Serialize};

use super::{
    ImportOptions, Maintenance, StoreOutcome, StoreReport,
    long_line::{self, SHORT_LINE_BYTES},
    transfer::{begin, imported},
};

const FORMAT: u32 = 2;

/// A record may be this large however small documents have to be, since it may be a connector's state.
const MIN_RECORD_BYTES: usize = 32 << 20;

/// A line that is not a store's record.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Framing {
    /// Of the instance's records so far. Whoever edits them on purpose deletes it.
    Checksum(String),
    Finished {
        instances: u64,
    },
    #[serde(untagged)]
    Heading {
        format: u32,
        #[serde(flatten)]
        key: InstanceKey,
    },
}

/// A sum of the lines' hashes, so that it does not depend on the order in which a back end has its documents.
#[derive(Default)]
struct Checksum(u64);

impl Checksum {
    fn add(&mut self, line: &[u8]) {
        self.add_hash(xxhash_rust::xxh3::xxh3_64(line));
    }

    fn add_hash(&mut self, hash: u64) {
        self.0 = self.0.wrapping_add(hash);
    }

    fn text(&self) -> String {
        format!("{:016x}", self.0)
    }
}

impl Maintenance<'_> {
    /// Writes the selected stores' documents and cursors. One that fails does not stop the others.
    pub fn export(&self, only: &[String], output: &mut dyn Write) -> Result<StoreReport, ConfigError> {
        let (holdings, mut diagnostics) = self.workspace.holdings(&self.workspace.stores, only)?;
        let (mut outcomes, mut instances) = (Vec::new(), 0);
        for holding in &holdings {
            let is_blank = holding.is_blank();
            // One that fails is counted, so that an import misses it.
            instances += u64::from(!matches!(is_blank, Ok(true)));
            let documents = is_blank.and_then(|is_blank| if is_blank { Ok(0) } else { export(holding, output) });
            outcomes.push(StoreOutcome::of(&holding.key, documents));
        }
        if let Err(error) = write_line(output, &Framing::Finished { instances }).and_then(|_| output.flush()) {
            let message = format!("the backup cannot be written: {}", error.kind());
            diagnostics.push(Diagnostic::new(Code::StoreError, Severity::Error, message));
        }
        Ok(StoreReport::new(outcomes, diagnostics))
    }

    /// Fills the stores from what [`export`](Self::export) wrote. Each instance is imported whole or not at all.
    /// With `replace` its old store is gone either way, so make a dry run first.
    pub fn import(&self, input: &mut dyn BufRead, options: &ImportOptions) -> Result<StoreReport, ConfigError> {
        let mut import = Import {
            wanted: self.workspace.select_stores(&options.only, self.workspace.companions.iter().collect())?,
            options,
            section: None,
            headings: 0,
            announced: None,
            outcomes: Vec::new(),
            diagnostics: Vec::new(),
        };
        if !options.dry_run {
            self.workspace.claim()?;
        }
        for number in 1.. {
            let mut line = Vec::new();
            if input.take(SHORT_LINE_BYTES as u64).read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
                break;
            }
            let is_whole = line.len() < SHORT_LINE_BYTES || line.ends_with(b"\n");
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line).trim_ascii_start();
            if !is_whole {
                import.read_long(number, line, input)?;
            } else if !line.is_empty() {
                import.read(number, line.trim_ascii_end())?;
            }
        }
        let (outcomes, mut diagnostics) = import.finish()?;
        let mut lacks = |message| diagnostics.push(Diagnostic::new(Code::DatasourceEmpty, Severity::Error, message));
        for name in &options.only {
            let named =
                self.workspace.select_stores(std::slice::from_ref(name), self.workspace.companions.iter().collect())?;
            if !outcomes.iter().any(|outcome| named.iter().any(|instance| *instance.key() == outcome.key)) {
                lacks(format!("the backup holds nothing of {name}"));
            }
        }
        if outcomes.is_empty() && options.only.is_empty() {
            lacks("the backup holds none of these instances; add its instances to the config".to_owned());
        }
        Ok(StoreReport::new(outcomes, diagnostics))
    }
}

fn export(holding: &StoredInstance, output: &mut dyn Write) -> Result<u64, StoreError> {
    let (mut writer, mut checksum) = (holding.writer()?, Checksum::default());
    write_line(output, &Framing::Heading { format: FORMAT, key: holding.key.clone() })?;
    let documents = writer.export(|record| {
        if record.is_end() {
            write_line(output, &Framing::Checksum(checksum.text()))?;
        }
        checksum.add(&write_line(output, &record)?);
        Ok(())
    })?;
    Ok(output.flush().map(|()| documents)?)
}

fn write_line(output: &mut dyn Write, value: &impl Serialize) -> io::Result<Vec<u8>> {
    let line = serde_json::to_vec(value)?;
    output.write_all(&line)?;
    output.write_all(b"\n").map(|()| line)
}

/// One reading of a backup.
struct Import<'a> {
    wanted: Vec<&'a Arc<Instance>>,
    options: &'a ImportOptions,
    section: Option<Section>,
    headings: u64,
    /// How many instances the last lines have counted. There are several where backups were joined.
    announced: Option<u64>,
    outcomes: Vec<StoreOutcome>,
    diagnostics: Vec<Diagnostic>,
}

/// The instance whose records are being read.
struct Section {
    key: InstanceKey,
    /// The error is why the rest of them is passed over, and `None` that they are not wanted or have ended.
    importer: Result<Option<Importer>, StoreError>,
    checksum: Checksum,
    failed_at: Option<u64>,
}

impl Import<'_> {
    fn read(&mut self, number: u64, line: &[u8]) -> Result<(), ConfigError> {
        let record = serde_json::from_slice::<Record>(line);
        let framing = record.is_err().then(|| serde_json::from_slice(line).ok()).flatten();
        match (framing, &mut self.section) {
            (Some(Framing::Heading { format, key }), _) => self.open(format, key),
            (Some(Framing::Finished { instances }), _) => {
                self.announced = Some(self.announced.unwrap_or(0).saturating_add(instances));
            }
            (_, None) => return Err(not_a_backup(line)),
            (Some(Framing::Checksum(written)), Some(section)) => {
                if written != section.checksum.text() {
                    section.take(number, Err(StoreError::BadRecord("lines have been changed, added or taken out")));
                }
            }
            (None, Some(section)) => {
                section.checksum.add(line);
                let record = record.map_err(|_| StoreError::BadRecord("a line is not a record"));
                self.outcomes.extend(section.take(number, record));
            }
        }
        Ok(())
    }

    fn read_long(&mut self, number: u64, start: &[u8], rest: &mut dyn BufRead) -> Result<(), ConfigError> {
        let Some(section) = &mut self.section else { return Err(not_a_backup(start)) };
        let instance = self.wanted.iter().find(|instance| *instance.key() == section.key);
        let Some(instance) = instance.filter(|_| matches!(section.importer, Ok(Some(_)))) else {
            return rest.skip_until(b'\n').map(drop).map_err(unreadable);
        };
        // A document's text may pass its limit by that of one more file.
        let limit = Limits::of(&instance.config).document_bytes.saturating_mul(2).max(MIN_RECORD_BYTES);
        let (record, hash) = long_line::read(start, rest, limit).map_err(unreadable)?;
        section.checksum.add_hash(hash);
        self.outcomes.extend(section.take(number, record));
        Ok(())
    }

    fn open(&mut self, format: u32, key: InstanceKey) {
        self.outcomes.extend(self.section.take().and_then(Section::cut_short));
        let importer = match self.wanted.iter().find(|instance| *instance.key() == key) {
            _ if format > FORMAT => Err(StoreError::NewerFormat(format)),
            Some(instance) => begin(&instance.store, instance.config.max_chunk_chars, self.options).map(Some),
            None => Ok(None),
        };
        if matches!(importer, Ok(None)) && self.options.only.is_empty() {
            let message = "it is in the backup and not in the config, so it was not imported";
            self.diagnostics.push(Diagnostic::new(Code::DatasourceSkipped, Severity::Warning, message).about(&key));
        }
        self.headings += 1;
        self.section = Some(Section { key, importer, checksum: Checksum::default(), failed_at: None });
    }

    fn finish(mut self) -> Result<(Vec<StoreOutcome>, Vec<Diagnostic>), ConfigError> {
        if self.section.is_none() && self.announced.unwrap_or(0) == 0 {
            return Err(ConfigError::general("the backup is empty"));
        }
        self.outcomes.extend(self.section.and_then(Section::cut_short));
        let fault = match self.announced {
            Some(announced) if announced == self.headings => return Ok((self.outcomes, self.diagnostics)),
            Some(announced) => format!("the backup has {} of its {announced} instances", self.headings),
            None => "the backup is cut short, so it may lack instances".to_owned(),
        };
        self.diagnostics.push(match self.options.only[..] {
            [] => {
                Diagnostic::new(Code::StoreError, Severity::Error, fault + "; name the whole ones to import only those")
            }
            _ => Diagnostic::new(Code::StoreError, Severity::Warning, fault),
        });
        Ok((self.outcomes, self.diagnostics))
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

fn unreadable(error: io::Error) -> ConfigError {
    ConfigError::general(format!("the backup cannot be read: {}", error.kind()))
}

fn not_a_backup(start: &[u8]) -> ConfigError {
    ConfigError::general(match start {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => "the backup is UTF-16; save it as UTF-8, or let `export FILE` write it",
        [0x1F, 0x8B, ..] | [0x28, 0xB5, ..] | [b'P', b'K', ..] => "the backup is compressed; unpack it first",
        _ => "this is not a backup; give a file that `autorag-host export` wrote",
    })
}
