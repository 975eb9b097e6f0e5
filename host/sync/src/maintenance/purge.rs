//! Removing documents for good: their text, their vectors, and what any caller's memory has of them.

use autorag_model::{
    config::ConfigError,
    diagnostic::{Code, Diagnostic, Severity},
    pattern::Pattern,
    scope::Hierarchy,
    text::nfc,
};
use autorag_store::{ChunkId, Selection, StoreError, Writer};
use autorag_workspace::{LastRefresh, StoredInstance};

use super::{Maintenance, StoreOutcome, StoreReport};

/// What to purge.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PurgeOptions {
    /// `SKILL` or `SKILL/INSTANCE`, a scope pattern, or the source of any chunk of one document.
    pub target: String,
    /// Of the named instances, only the partitions that their sources no longer list.
    pub orphaned: bool,
    /// Only count.
    pub dry_run: bool,
}

enum Target {
    Instances(String),
    Scope(Pattern),
    Source(String),
}

impl Target {
    fn parse(written: &str) -> Result<Self, ConfigError> {
        let written = nfc(written.trim());
        let segments: Vec<&str> = written.split('/').filter(|segment| !segment.is_empty()).collect();
        Ok(match segments[..] {
            [] => return Err(ConfigError::general("name an instance, a scope or a source; \"/**\" is everything")),
            [_, _, "chunks", id] if id.parse::<ChunkId>().is_ok() => Self::Source(format!("/{}", segments.join("/"))),
            [_] | [_, _] if !written.starts_with('/') && !written.contains('*') => Self::Instances(segments.join("/")),
            _ => Self::Scope(Pattern::parse(&written).map_err(|error| ConfigError::general(error.to_string()))?),
        })
    }
}

impl Maintenance<'_> {
    /// Removes documents from the disk, and keeps every later refresh and import from bringing them back. A purge that
    /// is interrupted is finished by running it again.
    pub fn purge(&self, options: &PurgeOptions) -> Result<StoreReport, ConfigError> {
        let target = Target::parse(&options.target)?;
        if options.orphaned && !matches!(target, Target::Instances(_)) {
            return Err(ConfigError::general("--orphaned takes SKILL or SKILL/INSTANCE"));
        }
        let (outcomes, mut diagnostics) =
            self.apply_to(&target, |holding, selection| self.purge_from(holding, selection, options))?;
        diagnostics.extend(self.workspace.embedded_copies());
        if outcomes.iter().all(|outcome| outcome.ok && outcome.documents == 0) && !outcomes.is_empty() {
            diagnostics.push(Diagnostic::new(Code::DatasourceEmpty, Severity::Warning, "no stored document matches"));
        }
        Ok(StoreReport::new(outcomes, diagnostics))
    }

    /// Lets the selected instances' purged documents back in, at the next `refresh --force`.
    pub fn readmit(&self, only: &[String]) -> Result<StoreReport, ConfigError> {
        let (holdings, diagnostics) = self.workspace.holdings(&self.workspace.stores, only)?;
        let outcomes = holdings.iter().map(|holding| StoreOutcome::of(&holding.key, holding.store.readmit()));
        Ok(StoreReport::new(outcomes.collect(), diagnostics))
    }

    /// Forgets where the documents that `target` names have moved from, so that denials of those places let them go.
    pub fn forget_moves(&self, target: &str) -> Result<StoreReport, ConfigError> {
        let forget = |holding: &StoredInstance, selection: Selection<'_>| match holding.store.snapshot()? {
            Some(_) => holding.writer()?.forget_moves(selection),
            None => Ok(0),
        };
        let (outcomes, diagnostics) = self.apply_to(&Target::parse(target)?, forget)?;
        Ok(StoreReport::new(outcomes, diagnostics))
    }

    /// Does something to the part of each store that a target names.
    fn apply_to(
        &self,
        target: &Target,
        action: impl Fn(&StoredInstance, Selection<'_>) -> Result<u64, StoreError>,
    ) -> Result<(Vec<StoreOutcome>, Vec<Diagnostic>), ConfigError> {
        let names = if let Target::Instances(name) = target { std::slice::from_ref(name) } else { &[] };
        let (holdings, diagnostics) = self.workspace.holdings(&self.workspace.stores, names)?;
        let mut outcomes = Vec::new();
        for holding in &holdings {
            let root = holding.key.root();
            let matches = |scope: &Hierarchy| matches!(target, Target::Scope(it) if it.matches(&scope.whole(&root)));
            let selection = match target {
                Target::Instances(_) => Selection::Everything,
                Target::Scope(pattern) if pattern.covers(&root) => Selection::Everything,
                Target::Scope(pattern)
                    if self.workspace.config.access.roots(&holding.key).iter().any(|it| pattern.reaches(it)) =>
                {
                    Selection::Scopes(&matches)
                }
                Target::Source(source) if let Some(id) = chunk_id(holding, source) => Selection::Document(id.document),
                Target::Scope(_) | Target::Source(_) => continue,
            };
            outcomes.push(StoreOutcome::of(&holding.key, action(holding, selection)));
        }
        if outcomes.is_empty() && diagnostics.is_empty() {
            return Err(ConfigError::general(
                "that lies in no instance; `autorag-host status --scopes` lists the scopes",
            ));
        }
        Ok((outcomes, diagnostics))
    }

    fn purge_from(
        &self,
        holding: &StoredInstance,
        selection: Selection<'_>,
        options: &PurgeOptions,
    ) -> Result<u64, StoreError> {
        // Nothing refreshes a leftover, so its documents need not be remembered, and even a damaged one can go.
        if holding.is_leftover && matches!(selection, Selection::Everything) && !options.orphaned {
            let documents = holding.store.snapshot().ok().flatten().map_or(0, |snapshot| snapshot.totals().0);
            if !options.dry_run {
                (self.forget)(&self.workspace.config, &|source| holding.key.chunk_id(source).is_some())?;
                holding.store.reset()?;
                self.workspace.forget_members(&holding.key)?;
                self.spool(&holding.store).tidy(None)?;
            }
            return Ok(documents);
        }
        let mut writer = holding.writer()?;
        // It is read under the lock, since the refresh that held that may have found a partition again.
        let orphaned = holding.store.status::<LastRefresh>()?.unwrap_or_default().orphaned;
        let selection = if options.orphaned { Selection::Partitions(&orphaned) } else { selection };
        if options.dry_run {
            return writer.count(selection);
        }
        // Without a commit, a store may still have the text of a sync that failed.
        let has_text =
            writer.committed()?.is_some() || self.workspace.stores.paths()?.iter().any(|it| it == holding.store.path());
        let documents = if has_text { erase(holding, &mut writer, selection)? } else { 0 };
        self.spool(&holding.store).tidy(writer.committed()?.as_ref())?;
        // The memory also has documents that a sync or a reset has deleted.
        let purged = writer.purged_keys()?;
        let is_gone = |id: ChunkId| match selection {
            Selection::Everything => true,
            Selection::Document(key) if key == id.document => true,
            _ => purged.contains(&id.document),
        };
        (self.forget)(&self.workspace.config, &|source| chunk_id(holding, source).is_some_and(is_gone))?;
        Ok(documents)
    }
}

/// Takes the documents out of the store, its vectors and its status.
fn erase(holding: &StoredInstance, writer: &mut Writer, selection: Selection<'_>) -> Result<u64, StoreError> {
    let documents = writer.purge(selection)?;
    if let Some(mut last) = holding.store.status::<LastRefresh>()? {
        if matches!(selection, Selection::Everything | Selection::Partitions(_)) {
            last.orphaned.clear();
            last.diagnostics.retain(|diagnostic| diagnostic.code != Code::DatasourceOrphaned);
        }
        // The names of purged folders and channels go too.
        let remaining = writer.committed()?.map(|after| after.census(None)).transpose()?.unwrap_or_default().scopes;
        if let Some(unread) = &mut last.unread_scopes {
            unread.retain(|scopes| scopes.current.iter().all(|scope| remaining.contains_key(scope)));
        }
        writer.write_status(&last)?;
    }
    Ok(documents)
}

fn chunk_id(holding: &StoredInstance, source: &str) -> Option<ChunkId> {
    holding.key.chunk_id(source)?.parse().ok()
}
