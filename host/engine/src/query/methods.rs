//! The registry of retrieval methods.

use autorag_model::config::{ConfigError, retrieval};
use autorag_store::{Candidate, KeywordQuery, Snapshot, StoreError};
use rayon::prelude::*;

use super::Target;

/// The name for all methods that are on, fused.
const HYBRID: &str = "hybrid";

/// What a method is asked.
pub(super) struct Retrieval<'a> {
    pub keywords: &'a KeywordQuery,
    pub targets: &'a [Target<'a>],
    pub top_k: usize,
}

/// One way to find chunks.
pub(super) trait Method: Sync {
    /// For each target, in order, at least its share of the `top_k` best documents that the caller may see.
    /// Scores compare across targets.
    fn retrieve(&self, retrieval: &Retrieval<'_>) -> Vec<Result<Vec<Candidate>, StoreError>>;
}

/// The methods that a search wants. Keyword search also stands in whenever semantic search cannot run.
#[derive(Clone, Copy)]
pub(super) struct Selection {
    pub bm25: bool,
    pub semantic: bool,
}

pub(super) fn select(name: Option<&str>, settings: &retrieval::Retrieval) -> Result<Selection, ConfigError> {
    let on = Selection { bm25: settings.bm25 || settings.semantic.is_none(), semantic: settings.semantic.is_some() };
    let mistake = match name.unwrap_or(HYBRID) {
        HYBRID => return Ok(on),
        "bm25" if on.bm25 => return Ok(Selection { bm25: true, semantic: false }),
        "semantic" if on.semantic => return Ok(Selection { bm25: false, semantic: true }),
        "bm25" => "keyword search is switched off by \"bm25\": false",
        "semantic" => "semantic search is switched off by \"semantic\": false, \"minSync\": false or AUTORAG_SEMANTIC",
        _ => "there is no such method; use bm25, semantic, hybrid or grep",
    };
    Err(ConfigError::at("method", mistake))
}

/// Maps in parallel, unless there is one item, for which waking other threads costs more than it saves.
pub(super) fn spread<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    if items.len() > 1 { items.par_iter().map(work).collect() } else { items.iter().map(work).collect() }
}

pub(super) struct Bm25;

impl Method for Bm25 {
    fn retrieve(
        &self,
        &Retrieval { keywords, targets, top_k }: &Retrieval<'_>,
    ) -> Vec<Result<Vec<Candidate>, StoreError>> {
        let targets: Vec<_> = targets.iter().map(|target| (&target.store.snapshot, &target.access)).collect();
        Snapshot::search(&targets, keywords, top_k)
    }
}
