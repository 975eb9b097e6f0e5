//! A store as a list of records, for backups and for moving between back ends.
//!
//! An import commits once, at the last record, so one that is cut short leaves nothing.

use autorag_model::{
    details::parts_fit,
    document::{Description, Document, Placement},
    manifest::ContentTraits,
    scope::Hierarchy,
};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Incoming, LeftOut, Writer, upgrade::Conversion};
use crate::{
    DocumentKey, Result, StoreError, Withheld,
    ledger::{Arrivals, Content, Hold, PLANNING, PartitionNumber, Pointers, Position, Rename, Tick, is_default},
};

const KEYS_PER_RECORD: usize = 10_000;

/// One line of an export.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Record(Kind);

/// In the order in which they come.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Kind {
    Counters {
        clock: Tick,
        last_partition: PartitionNumber,
        /// Format 1 has none.
        traits: Option<ContentTraits>,
        #[serde(default)]
        arrivals: Arrivals,
    },
    Status(Value),
    Partition {
        number: PartitionNumber,
        position: Position,
    },
    /// The value is in Base64.
    State {
        partition: PartitionNumber,
        key: String,
        value: String,
    },
    Purged(Vec<DocumentKey>),
    Document {
        description: Box<Description>,
        holds: Vec<Hold>,
        text: String,
        #[serde(flatten)]
        past: LedgerHistory,
    },
    Withheld {
        id: String,
        holds: Vec<Hold>,
        reason: Withheld,
    },
    Rename(Rename),
    End {
        records: u64,
    },
}

/// What only the ledger knows of a document.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LedgerHistory {
    #[serde(skip_serializing_if = "is_default")]
    generation: u64,
    #[serde(skip_serializing_if = "is_default")]
    moved_from: Vec<Hierarchy>,
}

impl Writer {
    /// Hands over all that the store holds but its vectors, and answers with the number of documents.
    pub fn export(&mut self, mut take: impl FnMut(Record) -> Result<()>) -> Result<u64> {
        self.session.check()?;
        let mut records = 0;
        let mut give = |kind| {
            records += 1;
            take(Record(kind))
        };
        let Pointers { clock, last_partition, traits, arrivals, .. } = self.pointers.clone();
        give(Kind::Counters { clock, last_partition, traits: Some(traits), arrivals })?;
        self.store.status()?.map_or(Ok(()), |status| give(Kind::Status(status)))?;
        for (number, position) in self.positions.all() {
            give(Kind::Partition { number, position: position.clone() })?;
        }
        for ((partition, key), value) in self.positions.all_state() {
            give(Kind::State { partition: *partition, key: key.clone(), value: BASE64_STANDARD.encode(value) })?;
        }
        self.store.purged()?.chunks(KEYS_PER_RECORD).try_for_each(|keys| give(Kind::Purged(keys.to_vec())))?;

        let (snapshot, mut count) = (self.committed()?, 0);
        let documents = &*self.documents()?;
        documents.moves.renames().try_for_each(|rename| give(Kind::Rename(rename)))?;
        for (slot, reason) in documents.all().filter_map(|slot| Some((slot, documents.content(slot).withheld?))) {
            give(Kind::Withheld { id: documents.id(slot).to_owned(), holds: documents.holds(slot), reason })?;
        }
        let mut visit = |Document { description, text, .. }| {
            let slot = documents.find(&description.id);
            let slot = slot.ok_or_else(|| StoreError::damaged("the index has a document that the ledger lacks"))?;
            count += 1;
            let past =
                LedgerHistory { generation: documents.generation(slot), moved_from: documents.trail(slot).to_vec() };
            give(Kind::Document { description: Box::new(description), holds: documents.holds(slot), text, past })
        };
        snapshot.map_or(Ok(()), |snapshot| snapshot.for_each_document(&mut visit))?;
        if count != documents.all().filter(|slot| documents.is_indexed(*slot)).count() as u64 {
            return Err(StoreError::damaged("the ledger lists documents that the index lacks"));
        }
        take(Record(Kind::End { records })).map(|()| count)
    }
}

impl Record {
    /// Whether it is the last of its store.
    pub fn is_end(&self) -> bool {
        matches!(self.0, Kind::End { .. })
    }
}

/// Fills an empty store from another's records.
pub struct Importer {
    writer: Writer,
    records: u64,
    status: Option<Value>,
    purged: Vec<DocumentKey>,
    is_first_format: bool,
    /// How a backup of format 1 changes, once its state has been taken.
    conversion: Option<Conversion>,
    is_rehearsal: bool,
}

impl Importer {
    pub(crate) fn new(writer: Writer) -> Result<Self> {
        if writer.pointers != Pointers::default() {
            return Err(StoreError::NotEmpty);
        }
        Ok(Self {
            writer,
            records: 0,
            status: None,
            purged: Vec::new(),
            is_first_format: false,
            conversion: None,
            is_rehearsal: false,
        })
    }

    pub(crate) fn into_dry_run(self) -> Self {
        Self { is_rehearsal: true, ..self }
    }

    /// Takes the next record. The last one commits. A document that this store has purged, or cannot hold, is left out.
    pub fn take(&mut self, Record(kind): Record) -> Result<()> {
        if self.is_first_format && self.conversion.is_none() && matches!(kind, Kind::Document { .. } | Kind::End { .. })
        {
            self.conversion = Some(self.writer.plan_conversion(&self.purged)?);
        }
        let Writer { pointers, positions, .. } = &mut self.writer;
        match kind {
            Kind::Counters { clock, last_partition, traits, arrivals } => {
                self.is_first_format = traits.is_none();
                *pointers = Pointers {
                    clock,
                    last_partition,
                    traits: traits.unwrap_or_default(),
                    arrivals,
                    ..pointers.clone()
                };
            }
            Kind::Status(status) => self.status = Some(status),
            Kind::Partition { number, position } => {
                let is_new = !positions.contains(number) && positions.find(&position.id).is_none();
                if !is_new || !(PLANNING + 1..=pointers.last_partition).contains(&number) {
                    return Err(StoreError::BadRecord("a partition stands twice, or has a wrong number"));
                }
                positions.restore(number, position);
            }
            Kind::State { partition, key, value } => {
                let value =
                    BASE64_STANDARD.decode(value).map_err(|_| StoreError::BadRecord("a state is not Base64"))?;
                positions.restore_state((partition, key), value);
            }
            Kind::Purged(keys) => self.purged.extend(keys),
            Kind::Document { description, holds, text, past } => self.add(*description, &holds, text, past)?,
            Kind::Withheld { id, holds, reason } => {
                self.check(&id, &holds)?;
                if !self.writer.is_purged(&id)? {
                    let documents = self.writer.documents()?;
                    let slot = documents.find_or_add(&id);
                    documents.set_holds(slot, &holds);
                    documents.set_content(slot, Content { withheld: Some(reason), ..Content::default() });
                }
            }
            Kind::Rename(rename) => self.writer.documents()?.moves.rename(rename),
            Kind::End { records } if records == self.records => self.commit()?,
            Kind::End { .. } => return Err(StoreError::BadRecord("lines have been added or taken out")),
        }
        self.records += 1;
        Ok(())
    }

    /// How many documents it has taken, and how many it has not.
    pub fn tally(&self) -> (u64, LeftOut) {
        (self.writer.document_count(), self.writer.left_out)
    }

    fn check(&mut self, id: &str, holds: &[Hold]) -> Result<()> {
        let writer = &mut self.writer;
        let placement = Placement::union(holds.iter().map(|hold| &hold.placement));
        // Any other would run on into the name of the instance, and so lie in another.
        let is_inside = |scope: &Hierarchy| scope.as_str().is_empty() || scope.as_str().starts_with('/');
        let is_sound = |hold: &Hold| {
            writer.positions.contains(hold.partition) && Placement::union([&hold.placement]) == hold.placement
        };
        if holds.is_empty() || !holds.iter().all(is_sound) || !placement.scopes.current.iter().all(is_inside) {
            return Err(StoreError::BadRecord("a document has a partition or a scope that cannot be"));
        }
        if writer.contains(id)? {
            return Err(StoreError::BadRecord("a document stands twice"));
        }
        Ok(())
    }

    fn add(&mut self, description: Description, holds: &[Hold], text: String, past: LedgerHistory) -> Result<()> {
        self.check(&description.id, holds)?;
        if !parts_fit(&description.parts, &text) {
            return Err(StoreError::BadRecord("a document has parts that do not fit its text"));
        }
        let writer = &mut self.writer;
        let placement = Placement::union(holds.iter().map(|hold| &hold.placement));
        let document = Document { description, placement, text };
        let document = match &self.conversion {
            Some(conversion) => conversion.mend(document),
            None => Some(document),
        };
        let Some(document) = document else { return Ok(()) };
        let Incoming { mut document, mut content, .. } = Incoming::new(document, String::new());
        // By its id alone: a backup may well have a copy of what was purged, which that purge had spared.
        if writer.turns_away_id(&document.description.id)? {
            return Ok(());
        }
        if content.withheld.is_none() && !writer.store.has_room_for(&document, writer.max_chunk_chars) {
            writer.left_out.too_large += 1;
            content.withheld = Some(Withheld::TooLarge);
        }
        let documents = writer.documents()?;
        let slot = documents.find_or_add(&document.description.id);
        documents.set_holds(slot, holds);
        documents.set_content(slot, content);
        documents.set_generation(slot, past.generation);
        documents.set_trail(slot, past.moved_from);
        document.placement = documents.placement(slot).unwrap_or_default();
        writer.attempt(|writer| writer.rewrite(slot, false, Some(document)))
    }

    fn commit(&mut self) -> Result<()> {
        if !self.is_rehearsal {
            self.writer.share_purged(&self.purged)?;
        }
        self.writer.add_purged(std::mem::take(&mut self.purged))?;
        if let Some(conversion) = self.conversion.take() {
            self.writer.upgrade_state(conversion)?;
        }
        self.writer.clear_purged_from_state()?;
        // A journal that is not compacted names the keys that were removed, and those of format 1 had words in them.
        self.writer.attempt(|writer| writer.write_commit(self.is_first_format))?;
        self.status.take().map_or(Ok(()), |status| self.writer.write_status(&status))?;
        self.writer.session.close()
    }
}
