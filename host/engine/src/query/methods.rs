//! The registry of retrieval methods.

use autorag_model::config::ConfigError;
use autorag_store::{Candidate, KeywordQuery, Statistics, StoreError};
use rayon::prelude::*;

use super::Target;

static METHODS: &[&dyn Method] = &[&Bm25];

/// The name for all methods, fused.
const HYBRID: &str = "hybrid";

/// What a method is asked.
pub(super) struct Retrieval<'a> {
    pub keywords: &'a KeywordQuery,
    pub targets: &'a [Target<'a>],
    pub top_k: usize,
}

/// One way to find chunks.
pub(super) trait Method: Sync {
    fn name(&self) -> &'static str;

    /// For each target, in order, its best `top_k` documents that the caller may see. Scores compare across targets.
    fn retrieve(&self, retrieval: &Retrieval<'_>) -> Vec<Result<Vec<Candidate>, StoreError>>;
}

pub(super) fn select(name: Option<&str>) -> Result<Vec<&'static dyn Method>, ConfigError> {
    let is_wanted = |method: &&dyn Method| name.is_none_or(|name| name == HYBRID || name == method.name());
    let selected: Vec<_> = METHODS.iter().copied().filter(is_wanted).collect();
    if selected.is_empty() {
        let names: Vec<_> = METHODS.iter().map(|method| method.name()).collect();
        return Err(ConfigError::at(
            "method",
            format!("there is no such method; use {} or {HYBRID}", names.join(", ")),
        ));
    }
    Ok(selected)
}

/// Maps in parallel, unless there is one item, for which waking other threads costs more than it saves.
pub(super) fn spread<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
    if items.len() > 1 { items.par_iter().map(work).collect() } else { items.iter().map(work).collect() }
}

struct Bm25;

impl Method for Bm25 {
    fn name(&self) -> &'static str {
        "bm25"
    }

    fn retrieve(
        &self,
        &Retrieval { keywords, targets, top_k }: &Retrieval<'_>,
    ) -> Vec<Result<Vec<Candidate>, StoreError>> {
        let mut statistics = Statistics::new(keywords);
        // A store that cannot be counted fails its search below, and is reported there.
        targets.iter().for_each(|target| drop(statistics.add(&target.store.snapshot)));
        spread(targets, |target| target.store.snapshot.search(keywords, &statistics, &target.access, top_k))
    }
}
