//! A store as a list of records, for backups and for moving between back ends.
//!
//! An import commits once, at the last record, so one that is cut short leaves nothing.

use autorag_model::{
    document::{Description, Document, Placement},
    scope::Hierarchy,
};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Incoming, LeftOut, Writer};
use crate::{
    DocumentKey, Result, StoreError,
    ledger::{Hold, PLANNING, PartitionNumber, Pointers, Position, Tick},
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
    },
    End {
        records: u64,
    },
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
        give(Kind::Counters { clock: self.pointers.clock, last_partition: self.pointers.last_partition })?;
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
        let mut visit = |Document { description, text, .. }| {
            let slot = documents.find(&description.id);
            let slot = slot.ok_or_else(|| StoreError::damaged("the index has a document that the ledger lacks"))?;
            count += 1;
            give(Kind::Document { description: Box::new(description), holds: documents.holds(slot), text })
        };
        snapshot.map_or(Ok(()), |snapshot| snapshot.for_each_document(&mut visit))?;
        if count != documents.all().count() as u64 {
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
}

impl Importer {
    pub(crate) fn new(writer: Writer) -> Result<Self> {
        if writer.pointers != Pointers::default() {
            return Err(StoreError::NotEmpty);
        }
        Ok(Self { writer, records: 0, status: None, purged: Vec::new() })
    }

    /// Takes the next record. The last one commits. A document that this store has purged, or cannot hold, is left out.
    pub fn take(&mut self, Record(kind): Record) -> Result<()> {
        let Writer { pointers, positions, .. } = &mut self.writer;
        match kind {
            Kind::Counters { clock, last_partition } => {
                (pointers.clock, pointers.last_partition) = (clock, last_partition)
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
            Kind::Document { description, holds, text } => self.add(*description, &holds, text)?,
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

    fn add(&mut self, description: Description, holds: &[Hold], text: String) -> Result<()> {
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
        if writer.contains(&description.id)? {
            return Err(StoreError::BadRecord("a document stands twice"));
        }
        if writer.turns_away_as_purged(&description.id)? {
            return Ok(());
        }
        let Incoming { document, content_hash, .. } =
            Incoming::new(Document { description, placement, text }, String::new());
        if !writer.store.has_room_for(&document, writer.max_chunk_chars) {
            writer.left_out.too_large += 1;
            return Ok(());
        }
        let documents = writer.documents()?;
        let slot = documents.find_or_add(&document.description.id);
        documents.set_holds(slot, holds);
        documents.set_content(slot, content_hash, document.description.date());
        writer.attempt(|writer| writer.rewrite(slot, false, Some(document)))
    }

    fn commit(&mut self) -> Result<()> {
        self.writer.add_purged(std::mem::take(&mut self.purged))?;
        self.writer.attempt(|writer| writer.write_commit(false))?;
        self.status.take().map_or(Ok(()), |status| self.writer.write_status(&status))?;
        self.writer.session.close()
    }
}
