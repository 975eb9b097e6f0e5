//! One segment's columns.

use std::{
    collections::HashMap,
    sync::{Arc, OnceLock},
};

use autorag_model::{
    access::{Effect, InstanceAccess, Scopes},
    scope::Hierarchy,
};
use parking_lot::Mutex;
use tantivy::{
    DocId, SegmentReader,
    columnar::{Column, StrColumn},
};

use super::schema::{
    AUDIENCE_COLUMN, CURRENT_SCOPE, DATE_COLUMN, FACET_COLUMN, FORMER_SCOPE, GENERATION_COLUMN, LIKENESS_COLUMN,
    LINK_COLUMN, ORDINAL_COLUMN, SCOPE_COLUMN, TEXT_HASH_COLUMN, TIEBREAK_COLUMN,
};
use crate::{Result, StoreError, ledger::Arrivals, per_person::PerPerson};

pub(super) struct Segment {
    pub reader: SegmentReader,
    /// Those of the commit.
    pub arrivals: Arc<Arrivals>,
    /// What is alive, and what the last caller's profile may see. Each profile opens its own commits, so that is always
    /// the same one.
    pub visibility: Mutex<[Option<Arc<Visibility>>; 2]>,
    text_hashes: Column<u64>,
    likenesses: Column<u64>,
    ordinals: Column<u64>,
    dates: Option<Column<i64>>,
    tiebreaks: Option<Column<u64>>,
    generations: Option<Column<u64>>,
    scopes: StrColumn,
    links: Option<Column<u64>>,
    facets: Option<StrColumn>,
    facet_names: OnceLock<Vec<Arc<str>>>,
    audiences: Option<StrColumn>,
    audience_numbers: OnceLock<HashMap<Box<str>, usize>>,
}

/// A value of the scope column.
pub(super) enum StoredScope {
    Current(Hierarchy),
    Former(Hierarchy),
}

impl StoredScope {
    fn parse(value: &[u8]) -> Result<Self> {
        match str::from_utf8(value).ok().and_then(|value| value.split_at_checked(1)) {
            Some((CURRENT_SCOPE, path)) => Ok(Self::Current(Hierarchy::from_stored(path))),
            Some((FORMER_SCOPE, path)) => Ok(Self::Former(Hierarchy::from_stored(path))),
            _ => Err(StoreError::damaged("a scope cannot be read")),
        }
    }
}

impl Segment {
    pub(super) fn open(reader: &SegmentReader, arrivals: &Arc<Arrivals>) -> tantivy::Result<Self> {
        let columns = reader.fast_fields();
        let scopes =
            columns.str(SCOPE_COLUMN)?.ok_or_else(|| tantivy::TantivyError::FieldNotFound(SCOPE_COLUMN.to_owned()))?;
        Ok(Self {
            reader: reader.clone(),
            text_hashes: columns.u64(TEXT_HASH_COLUMN)?,
            likenesses: columns.u64(LIKENESS_COLUMN)?,
            arrivals: Arc::clone(arrivals),
            visibility: Mutex::default(),
            tiebreaks: columns.column_opt(TIEBREAK_COLUMN)?,
            generations: columns.column_opt(GENERATION_COLUMN)?,
            ordinals: columns.u64(ORDINAL_COLUMN)?,
            dates: columns.column_opt(DATE_COLUMN)?,
            scopes,
            links: columns.column_opt(LINK_COLUMN)?,
            facets: columns.str(FACET_COLUMN)?,
            facet_names: OnceLock::new(),
            audiences: columns.str(AUDIENCE_COLUMN)?,
            audience_numbers: OnceLock::new(),
        })
    }

    /// How many chunks it has, with the deleted ones.
    pub(super) fn len(&self) -> u32 {
        self.reader.max_doc()
    }

    /// The head of the chunk's document.
    pub(super) fn head(&self, chunk: DocId) -> DocId {
        chunk.saturating_sub(self.ordinals.first(chunk).unwrap_or(0) as u32)
    }

    /// The heads of the documents that are not deleted.
    pub(super) fn heads(&self) -> impl Iterator<Item = DocId> {
        self.reader.doc_ids_alive().filter(|chunk| self.head(*chunk) == *chunk)
    }

    pub(super) fn date(&self, head: DocId) -> Option<i64> {
        self.dates.as_ref()?.first(head)
    }

    pub(super) fn tiebreak(&self, chunk: DocId) -> u64 {
        self.tiebreaks.as_ref().and_then(|column| column.first(chunk)).unwrap_or(0)
    }

    pub(super) fn generation(&self, chunk: DocId) -> u64 {
        self.generations.as_ref().and_then(|column| column.first(chunk)).unwrap_or(0)
    }

    pub(super) fn text_hash(&self, chunk: DocId) -> u64 {
        self.text_hashes.first(chunk).unwrap_or(0)
    }

    pub(super) fn likeness(&self, chunk: DocId) -> u64 {
        self.likenesses.first(chunk).unwrap_or(0)
    }

    pub(super) fn links(&self, head: DocId) -> Vec<u64> {
        self.links.iter().flat_map(|column| column.values_for_doc(head)).collect()
    }

    /// The document's facets, as indices into [`all_facets`](Self::all_facets).
    pub(super) fn facet_numbers(&self, head: DocId) -> impl Iterator<Item = usize> {
        self.facets.iter().flat_map(move |column| column.term_ords(head)).map(|number| number as usize)
    }

    pub(super) fn all_facets(&self) -> Result<&[Arc<str>]> {
        let Some(column) = self.facets.as_ref().filter(|_| self.facet_names.get().is_none()) else {
            return Ok(self.facet_names.get_or_init(Vec::new));
        };
        let (mut names, mut values) = (Vec::with_capacity(column.num_terms()), column.dictionary().stream()?);
        while values.advance() {
            names.push(String::from_utf8_lossy(values.key()).into());
        }
        Ok(self.facet_names.get_or_init(|| names))
    }

    /// The document's audiences, as the numbers of [`all_audiences`](Self::all_audiences).
    pub(super) fn audience_numbers(&self, head: DocId) -> impl Iterator<Item = usize> {
        self.audiences.iter().flat_map(move |column| column.term_ords(head)).map(|number| number as usize)
    }

    pub(super) fn audiences(&self, head: DocId) -> Result<Vec<String>> {
        let Some(column) = &self.audiences else { return Ok(Vec::new()) };
        let read = |number| {
            let mut id = String::new();
            column.ord_to_str(number, &mut id)?;
            Ok(id)
        };
        column.term_ords(head).map(read).collect()
    }

    pub(super) fn all_audiences(&self) -> Result<&HashMap<Box<str>, usize>> {
        let Some(column) = self.audiences.as_ref().filter(|_| self.audience_numbers.get().is_none()) else {
            return Ok(self.audience_numbers.get_or_init(HashMap::new));
        };
        let (mut numbers, mut values) = (HashMap::with_capacity(column.num_terms()), column.dictionary().stream()?);
        while values.advance() {
            numbers.insert(String::from_utf8_lossy(values.key()).into(), values.term_ord() as usize);
        }
        Ok(self.audience_numbers.get_or_init(|| numbers))
    }

    /// The document's scopes, as indices into [`all_scopes`](Self::all_scopes).
    pub(super) fn scope_numbers(&self, head: DocId) -> impl Iterator<Item = usize> {
        self.scopes.term_ords(head).map(|number| number as usize)
    }

    pub(super) fn scopes(&self, head: DocId) -> Result<Scopes> {
        let mut scopes = Scopes::default();
        let mut value = Vec::new();
        for number in self.scopes.term_ords(head) {
            value.clear();
            self.scopes.ord_to_bytes(number, &mut value)?;
            match StoredScope::parse(&value)? {
                StoredScope::Current(hierarchy) => scopes.current.push(hierarchy),
                StoredScope::Former(hierarchy) => scopes.former.push(hierarchy),
            }
        }
        Ok(scopes)
    }

    pub(super) fn all_scopes(&self) -> Result<Vec<StoredScope>> {
        let mut scopes = Vec::with_capacity(self.scopes.num_terms());
        let mut values = self.scopes.dictionary().stream()?;
        while values.advance() {
            scopes.push(StoredScope::parse(values.key())?);
        }
        Ok(scopes)
    }
}

/// What one grant lets through of a segment.
pub(super) struct Visibility {
    pub(super) access: Option<InstanceAccess>,
    /// Each of the segment's scopes with its effect. There are none if the grant is unrestricted.
    pub(super) scopes: Vec<(StoredScope, Effect)>,
    pub(super) chunks: Arc<ChunkSet>,
    /// The part of those that each person may read.
    pub(super) by_person: PerPerson<ChunkSet>,
}

/// The chunks of a segment that are alive and that a caller may see.
pub(super) struct ChunkSet {
    /// A bit for each chunk, unless all are in it. A thousand people each have their own.
    bits: Option<Vec<u64>>,
    pub(super) count: u64,
    /// How many terms they have together.
    pub(super) length: OnceLock<u64>,
}

impl ChunkSet {
    pub(super) fn all(count: u32) -> Self {
        Self { bits: None, count: count.into(), length: OnceLock::new() }
    }

    /// Those of so many chunks that pass a test, which is asked in order.
    pub(super) fn of(count: u32, mut test: impl FnMut(DocId) -> bool) -> Self {
        let mut bits = vec![0_u64; count.div_ceil(64) as usize];
        (0..count).filter(|chunk| test(*chunk)).for_each(|chunk| bits[chunk as usize / 64] |= 1 << (chunk % 64));
        let count = bits.iter().map(|word| u64::from(word.count_ones())).sum();
        Self { bits: Some(bits), count, length: OnceLock::new() }
    }

    pub(super) fn is_all(&self) -> bool {
        self.bits.is_none()
    }

    #[inline]
    pub(super) fn contains(&self, chunk: DocId) -> bool {
        self.bits.as_ref().is_none_or(|bits| bits[chunk as usize / 64] >> (chunk % 64) & 1 == 1)
    }
}
