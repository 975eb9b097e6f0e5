//! One caller's view of the stores.

use std::sync::Arc;

use autorag_model::{
    access::{InstanceAccess, Permitted},
    config::Config,
    diagnostic::Diagnostic,
    document::Document,
    pattern::Pattern,
    scope::InstanceKey,
    text::nfc,
    time::TimeRange,
};
use autorag_semantic::Models;
use autorag_store::Place;
use autorag_workspace::{Instance, LastRefresh, Workspace};

use crate::{
    caller::Caller,
    cancellation::Cancellation,
    hit::Hit,
    memory::Memory,
    person::PersonViews,
    target::{OpenStore, Target},
};

/// One caller's view of the stores, as they were when it was made. Make a new one to see later commits.
#[derive(Clone)]
pub struct View {
    pub(crate) caller: Caller,
    pub(crate) workspace: Arc<Workspace>,
    pub(crate) models: Arc<Models>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) records_sessions: bool,
    pub(crate) cancellation: Cancellation,
    pub(crate) granted: Arc<[Granted]>,
    pub(crate) stores: Arc<[Arc<OpenStore>]>,
    /// The granted stores that cannot be read, and why.
    pub(crate) unreadable: Arc<[(InstanceKey, Diagnostic)]>,
    pub(crate) diagnostics: Arc<[Diagnostic]>,
    /// The views of this profile's people, which share its open stores.
    pub(crate) people: Arc<PersonViews>,
}

/// An instance that the caller may see some of, even if it holds nothing.
#[derive(Clone)]
pub(crate) struct Granted {
    pub instance: Arc<Instance>,
    pub access: InstanceAccess,
    pub last: Arc<LastRefresh>,
}

impl View {
    /// Whose view it is.
    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    /// The config that it was made from.
    pub fn config(&self) -> &Config {
        &self.workspace.config
    }

    /// The instances that the caller may see some of.
    pub fn instances(&self) -> impl Iterator<Item = &InstanceKey> {
        self.granted.iter().map(|granted| granted.instance.key())
    }

    /// Those of them that hold personal data.
    pub fn personal_instances(&self) -> Vec<InstanceKey> {
        let personal = self.granted.iter().filter(|granted| granted.instance.is_personal());
        personal.map(|granted| granted.instance.key().clone()).collect()
    }

    /// Whether the caller may see no document at all.
    pub fn is_empty(&self) -> bool {
        self.stores.is_empty()
    }

    /// A view for a model to search in. It lacks some instances, and records no session.
    pub fn without(&self, is_left_out: impl Fn(&InstanceKey) -> bool) -> Self {
        Self {
            granted: self.granted.iter().filter(|granted| !is_left_out(granted.instance.key())).cloned().collect(),
            stores: self.stores.iter().filter(|store| !is_left_out(store.instance.key())).cloned().collect(),
            records_sessions: false,
            ..self.clone()
        }
    }

    /// The ranking methods that the config leaves on, with the default last.
    pub fn methods(&self) -> &'static [&'static str] {
        match (self.models.settings.bm25, self.models.settings.semantic.is_some()) {
            (true, true) => &["bm25", "semantic", "hybrid"],
            (false, true) => &["semantic"],
            (_, false) => &["bm25"],
        }
    }

    /// The whole document that a source belongs to. Denied looks the same as absent.
    pub fn get(&self, source: &str) -> Result<Option<Hit>, Diagnostic> {
        let Some((.., mut hit)) = self.read_whole(source)? else { return Ok(None) };
        // Another store's failure costs only its part of the thread, and every search tells of it.
        self.note_threads(std::slice::from_mut(&mut hit), &mut Vec::new());
        Ok(Some(hit))
    }

    /// The same without its thread, after the number of its store and its place there.
    pub(crate) fn read_whole(&self, source: &str) -> Result<Option<(usize, Place, Hit)>, Diagnostic> {
        let source = nfc(source.trim());
        for (number, target) in self.targets(None).into_iter().enumerate() {
            let instance = &target.store.instance;
            let Some(id) = instance.key().chunk_id(&source).and_then(|id| id.parse().ok()) else { continue };
            let read = || {
                let Some(found) = target.find(id)? else { return Ok(None) };
                Ok(Some((number, found.item().candidate.place, Hit::read(target.store, found, None)?)))
            };
            return read().map_err(|error| instance.store_failure(&error));
        }
        self.absent(&source)
    }

    /// The answer for a source in no open store. One whose store cannot be read may well exist.
    pub(crate) fn absent<T>(&self, source: &str) -> Result<Option<T>, Diagnostic> {
        let unreadable = self.unreadable.iter().find(|(key, _)| key.chunk_id(source).is_some());
        unreadable.map_or(Ok(None), |(_, failure)| Err(failure.clone()))
    }

    /// Visits every document that the caller may see, with its granted scopes, in no particular order.
    pub fn for_each_document(
        &self,
        mut visit: impl FnMut(&InstanceKey, Document, Vec<String>),
    ) -> Result<(), Diagnostic> {
        for Target { store, access } in self.targets(None) {
            let mut read = || {
                let entries = store.snapshot.entries(&access, TimeRange::default())?;
                let places: Vec<Place> = entries.iter().map(|entry| entry.place).collect();
                for document in store.snapshot.read_chunked(&places, true) {
                    let Some((mut document, _)) = document? else { continue };
                    let scopes = std::mem::take(&mut document.placement.scopes);
                    let audiences = document.description.audiences.clone();
                    if let Some((document, granted)) =
                        access.admit(&scopes, &audiences, document).map(Permitted::into_parts)
                    {
                        visit(store.instance.key(), document, granted);
                    }
                }
                Ok(())
            };
            read().map_err(|error| store.instance.store_failure(&error))?;
        }
        Ok(())
    }

    /// Why the caller may see less than the caller expects: no grant, no index yet, or a store that cannot be read.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    pub(crate) fn targets(&self, scope: Option<&Pattern>) -> Vec<Target<'_>> {
        self.stores.iter().filter_map(|store| Some(Target { store, access: store.access.narrowed(scope)? })).collect()
    }
}
