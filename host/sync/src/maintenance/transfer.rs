//! Filling a store with another's records, from a backup or from the other back end. No source is read.

use autorag_model::{
    config::{ConfigError, StoreBackend},
    diagnostic::{Code, Severity},
    scope::InstanceKey,
};
use autorag_store::{Importer, Store, StoreError};
use autorag_workspace::{StoredInstance, store_of, stores_of};

use super::{Maintenance, StoreOutcome, StoreReport};

/// What to import or migrate, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// `SKILL` or `SKILL/INSTANCE`. With none, every instance.
    pub only: Vec<String>,
    /// Delete what an instance's store holds first. Without it, only an empty store is filled.
    pub replace: bool,
    /// Read and check everything, and change nothing.
    pub dry_run: bool,
}

/// What a store holds that `replace` would delete.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replaced {
    /// The instance.
    pub key: InstanceKey,
    /// How many documents, unless the store cannot be read.
    pub documents: Option<u64>,
    /// The source may have forgotten them, as a feed does.
    pub is_only_copy: bool,
}

impl Maintenance<'_> {
    /// The stores of a back end that are not empty, among those that a dry run has filled.
    pub fn replaced_by(&self, dry_run: &StoreReport, backend: StoreBackend) -> Result<Vec<Replaced>, ConfigError> {
        let stores = stores_of(&self.workspace.config, backend)?;
        let describe = |StoreOutcome { key, .. }: &StoreOutcome| {
            let snapshot = store_of(&stores, key).snapshot().transpose()?.ok();
            let is_only_copy = snapshot.as_ref().is_some_and(|snapshot| snapshot.is_only_copy())
                || self.workspace.builtins.manifest(&key.skill).is_some_and(|manifest| manifest.content.only_copy);
            Some(Replaced { key: key.clone(), documents: snapshot.map(|snapshot| snapshot.totals().0), is_only_copy })
        };
        Ok(dry_run.datasources.iter().filter_map(describe).filter(|replaced| replaced.documents != Some(0)).collect())
    }

    /// Copies the selected stores into one back end from the other, which keeps them.
    pub fn migrate(&self, to: StoreBackend, options: &ImportOptions) -> Result<StoreReport, ConfigError> {
        let from = if to == StoreBackend::Embedded { StoreBackend::OpenSearch } else { StoreBackend::Embedded };
        let (sources, targets) = (stores_of(&self.workspace.config, from)?, stores_of(&self.workspace.config, to)?);
        let (holdings, diagnostics) = self.workspace.holdings(&sources, &options.only)?;
        let copy = |holding: &StoredInstance| {
            let (mut source, target) = (holding.writer()?, store_of(&targets, &holding.key));
            if options.replace {
                // What is to take the target's place has to be whole.
                source.verify()?;
            }
            let mut importer = begin(&target, holding.max_chunk_chars, options)?;
            source.export(|record| importer.take(record)).map(|_| importer)
        };
        let migrate =
            |holding: &StoredInstance| match holding.is_blank().and_then(|is| (!is).then(|| copy(holding)).transpose())
            {
                Ok(Some(importer)) => imported(&holding.key, &importer),
                outcome => StoreOutcome::of(&holding.key, outcome.map(|_| 0)),
            };
        Ok(StoreReport::new(holdings.iter().map(migrate).collect(), diagnostics))
    }
}

pub(super) fn begin(store: &Store, max_chunk_chars: usize, options: &ImportOptions) -> Result<Importer, StoreError> {
    if options.dry_run {
        return store.dry_run(max_chunk_chars);
    }
    if options.replace {
        // A reset keeps this list, and the import would fail at it.
        store.purged()?;
        store.reset()?;
    }
    store.importer(max_chunk_chars)
}

pub(super) fn imported(key: &InstanceKey, importer: &Importer) -> StoreOutcome {
    let (documents, left_out) = importer.tally();
    let mut outcome = StoreOutcome::of(key, Ok(documents));
    if left_out.purged > 0 {
        let message = format!("{} skipped: purged here; `purge --readmit` lets them back in", left_out.purged);
        outcome.note(Code::DatasourceSkipped, Severity::Info, message);
    }
    if left_out.too_large > 0 {
        let message = format!(
            "{} skipped: too large for the cluster; raise its http.max_content_length and store.maxRequestMb, and copy \
             again with --replace",
            left_out.too_large
        );
        outcome.note(Code::DatasourceSkipped, Severity::Warning, message);
    }
    outcome
}
