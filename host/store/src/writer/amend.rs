//! Changing a stored document without its source, as OCR does.

use autorag_model::document::Document;

use super::{Incoming, Writer};
use crate::{Result, ledger::Wanted};

impl Writer {
    /// Edits a document of the last commit, if there is one with this id, and screens it again. Its partitions,
    /// versions and scopes stay. The edit must not change what it is known by when it moves or is purged.
    pub fn amend(&mut self, id: &str, edit: impl FnOnce(&mut Document)) -> Result<()> {
        let documents = self.documents_with(Wanted::Ids(&[id]))?;
        let Some(slot) = documents.find(id).filter(|slot| documents.is_indexed(*slot)) else { return Ok(()) };
        let mut document = self.read(slot)?;
        edit(&mut document);
        let Incoming { document, content, .. } = Incoming::new(document, String::new());
        if !self.store.has_room_for(&document, self.max_chunk_chars) {
            self.left_out.too_large += 1;
            return Ok(());
        }
        self.table()?.set_content(slot, content);
        self.attempt(|writer| writer.rewrite(slot, true, Some(document)))
    }
}
