//! Checking that a store is what was written.

use std::collections::HashSet;

use super::Writer;
use crate::{Result, StoreError};

impl Writer {
    /// Checks every checksum, reads every document, and compares the index with the ledger. It changes nothing, and
    /// answers with the numbers of documents and chunks.
    pub fn verify(&mut self) -> Result<(u64, u64)> {
        self.store.purged()?;
        self.session.check()?;
        let Some(snapshot) = self.committed()? else { return Ok((0, 0)) };
        let documents = &*self.documents()?;
        let mut unseen: HashSet<_> = documents.all().filter(|slot| documents.is_indexed(*slot)).collect();
        let listed = unseen.len() as u64;
        snapshot.for_each_document(|document| {
            match documents.find(&document.description.id).filter(|slot| unseen.remove(slot)) {
                Some(slot) if documents.placement(slot).as_ref() == Some(&document.placement) => Ok(()),
                Some(_) => Err(StoreError::damaged("the index and the ledger give a document different scopes")),
                None => Err(StoreError::damaged("the index has a document twice, or one that the ledger lacks")),
            }
        })?;
        if !unseen.is_empty() {
            return Err(StoreError::damaged(format!("the index lacks {} of {listed} documents", unseen.len())));
        }
        let census = snapshot.census(None)?;
        match snapshot.totals() {
            totals if totals == (listed, census.chunks) => Ok(totals),
            _ => Err(StoreError::damaged("the commit counts other documents or chunks than there are")),
        }
    }
}
