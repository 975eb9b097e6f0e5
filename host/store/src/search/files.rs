//! What a commit knows of the files in its documents. The store is thus its own cache of extracted text, which is
//! kept once and goes with the last document that carries it.

use autorag_model::file::{Extracted, Problem};
use tantivy::{DocSet, TERMINATED, Term, postings::Postings, schema::IndexRecordOption};

use super::Snapshot;
use crate::{
    Result,
    index::{FIELDS, problem_term},
};

impl Snapshot {
    /// What came of the file with this key, if any document carries it.
    pub fn extracted(&self, key: &str) -> Result<Option<Extracted>> {
        let Some(head) = self.first_with(&Term::from_field_text(FIELDS.file, key))? else { return Ok(None) };
        let document = self.read_document(head)?;
        let file = document.description.files.into_iter().find(|file| file.key.as_deref() == Some(key));
        Ok(file
            .and_then(|file| Some(Extracted { text: document.text.get(file.text)?.to_owned(), outline: file.outline })))
    }

    /// How many files have this problem, of those that gave some text or of those that gave none.
    pub fn count_files(&self, problem: Problem, gave_text: bool) -> Result<u64> {
        let term = Term::from_field_text(FIELDS.file, &problem_term(problem, gave_text));
        let mut count = 0;
        for segment in &self.segments {
            let terms = segment.reader.inverted_index(FIELDS.file)?;
            let Some(mut heads) = terms.read_postings(&term, IndexRecordOption::WithFreqs)? else { continue };
            while heads.doc() != TERMINATED {
                count += if segment.reader.is_deleted(heads.doc()) { 0 } else { u64::from(heads.term_freq()) };
                heads.advance();
            }
        }
        Ok(count)
    }
}
