//! One segment's columns, and the access filter pushed down onto them.

use std::sync::OnceLock;

use autorag_model::{
    access::{Effect, InstanceAccess, Scopes},
    scope::Hierarchy,
};
use tantivy::{
    DocId, SegmentReader,
    columnar::{Column, StrColumn},
};

use super::{
    places::ScopeGroups,
    schema::{
        CURRENT_SCOPE, DATE_COLUMN, FORMER_SCOPE, LIKENESS_COLUMN, ORDINAL_COLUMN, SCOPE_COLUMN, TEXT_HASH_COLUMN,
    },
};
use crate::{Result, StoreError};

pub(super) struct Segment {
    pub reader: SegmentReader,
    pub scope_groups: OnceLock<ScopeGroups>,
    text_hashes: Column<u64>,
    likenesses: Column<u64>,
    ordinals: Column<u64>,
    dates: Option<Column<i64>>,
    scopes: StrColumn,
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

/// What each scope of a segment does for one caller, so that judging a document costs a table look-up.
pub(super) struct Gate<'a> {
    segment: &'a Segment,
    /// `None` if everything passes.
    effects: Option<Vec<Effect>>,
}

impl Gate<'_> {
    pub(super) fn admits(&self, head: DocId) -> bool {
        self.effects.is_none() || Effect::admits(self.segment.scope_numbers(head).map(|scope| self.effect(scope)))
    }

    pub(super) fn effect(&self, scope: usize) -> Effect {
        self.effects.as_ref().map_or(Effect::Admits, |effects| effects.get(scope).copied().unwrap_or(Effect::Denies))
    }

    pub(super) fn admits_nothing(&self) -> bool {
        self.effects.as_ref().is_some_and(|effects| !effects.contains(&Effect::Admits))
    }
}

impl Segment {
    pub(super) fn open(reader: &SegmentReader) -> tantivy::Result<Self> {
        let columns = reader.fast_fields();
        let scopes =
            columns.str(SCOPE_COLUMN)?.ok_or_else(|| tantivy::TantivyError::FieldNotFound(SCOPE_COLUMN.to_owned()))?;
        Ok(Self {
            reader: reader.clone(),
            text_hashes: columns.u64(TEXT_HASH_COLUMN)?,
            likenesses: columns.u64(LIKENESS_COLUMN)?,
            scope_groups: OnceLock::new(),
            ordinals: columns.u64(ORDINAL_COLUMN)?,
            dates: columns.column_opt(DATE_COLUMN)?,
            scopes,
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

    pub(super) fn text_hash(&self, chunk: DocId) -> u64 {
        self.text_hashes.first(chunk).unwrap_or(0)
    }

    pub(super) fn likeness(&self, chunk: DocId) -> u64 {
        self.likenesses.first(chunk).unwrap_or(0)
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

    /// The gate for a caller, or with `None` for the operator.
    pub(super) fn gate(&self, access: Option<&InstanceAccess>) -> Result<Gate<'_>> {
        let Some(access) = access.filter(|access| !access.is_unrestricted()) else {
            return Ok(Gate { segment: self, effects: None });
        };
        let effects = self.all_scopes()?.into_iter().map(|scope| match scope {
            StoredScope::Current(hierarchy) => access.effect(&hierarchy),
            StoredScope::Former(hierarchy) => access.former_effect(&hierarchy),
        });
        Ok(Gate { segment: self, effects: Some(effects.collect()) })
    }
}
