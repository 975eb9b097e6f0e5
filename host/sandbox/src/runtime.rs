//! The engine that all connectors of a process share: wasmtime and its cache of compiled code.

use std::{path::Path, sync::Arc};

use autorag_model::config::cache_folder;
use wasmtime::{
    Cache, CacheConfig, Config, Engine, Store,
    component::{Component, Linker},
};

use crate::{
    Failure, LoadError,
    guest::{Guest, watchdog::EPOCH},
};

/// Compiles and runs connectors and extractors. Its calls block, so make them outside an async runtime.
#[derive(Clone)]
pub struct Sandbox(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub engine: Engine,
    pub linker: Linker<Guest>,
}

impl Sandbox {
    /// Starts the engine. Compiled code is cached in `$AUTORAG_CACHE`, else in the user's cache folder; where neither
    /// can be used, components are compiled each time.
    pub fn new() -> Result<Self, LoadError> {
        let failed = |error: &dyn std::fmt::Display| LoadError::Engine(format!("{error:#}"));
        let mut config = Config::new();
        config.epoch_interruption(true).cache(cache_folder().and_then(|folder| open_cache(&folder.join("compiled"))));
        let engine = Engine::new(&config).map_err(|error| failed(&error))?;
        let linker = Guest::linker(&engine).map_err(|error| failed(&error))?;
        let ticking = engine.weak();
        autorag_net::runtime().spawn(async move {
            while let Some(engine) = ticking.upgrade() {
                tokio::time::sleep(EPOCH).await;
                engine.increment_epoch();
            }
        });
        Ok(Self(Arc::new(Shared { engine, linker })))
    }

    pub(crate) fn compile(&self, bytes: &[u8]) -> Result<Component, LoadError> {
        match bytes {
            [0, b'a', b's', b'm', _, _, 1, 0, ..] => {}
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => return Err(LoadError::CoreModule),
            _ => return Err(LoadError::NotWasm),
        }
        Component::new(&self.0.engine, bytes).map_err(|error| LoadError::Damaged(error.root_cause().to_string()))
    }

    /// Makes one call into a fresh instance, within the guest's limits.
    pub(crate) fn run<T>(
        &self,
        guest: Guest,
        call: impl AsyncFnOnce(&mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T, Failure> {
        let (watchdog, cancellation) = (guest.watchdog(), guest.cancellation());
        let mut store = guest.into_store(&self.0.engine);
        let outcome = autorag_net::runtime().block_on(async {
            // An epoch interrupts a guest that computes, and this a guest that sleeps.
            tokio::select! {
                biased;
                outcome = call(&mut store) => outcome,
                crash = watchdog.expiry() => Err(crash.into()),
                stop = cancellation => Err(stop.into()),
            }
        });
        store.into_data().conclude(outcome)
    }
}

fn open_cache(folder: &Path) -> Option<Cache> {
    // It holds native code.
    autorag_platform::make_folder_private(folder).ok()?;
    let mut config = CacheConfig::new();
    // Compressing a much-used entry harder would take a core from some later refresh.
    config.with_directory(folder).with_optimized_compression_usage_counter_threshold(u64::MAX);
    Cache::new(config).ok()
}

/// The version of the extractor interface that a component exports.
pub(crate) fn interface_version(component: &Component) -> Option<String> {
    let interface = component.component_type();
    let mut exports = interface.exports(component.engine());
    exports.find_map(|(name, _)| Some(name.strip_prefix("autorag:extractor/extract@")?.to_owned()))
}
