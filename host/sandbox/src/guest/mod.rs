//! The host's side of one running component.

mod blocking_imports;
pub(crate) mod convert;
mod imports;
mod loop_detector;
mod output;
mod wasi;
pub(crate) mod watchdog;

use std::sync::Arc;

use wasmtime::{
    Engine, ResourceLimiter, Store, UpdateDeadline,
    component::{HasSelf, Linker, ResourceTable, ResourceTableError},
};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub(crate) use self::watchdog::Watchdog;
use self::{loop_detector::LoopDetector, output::Output};
use crate::{
    Cancellation, Crash, Failure, Grant, Limits, Sink, Stop, command::CommandGrant, files::Files, http::HttpGrant,
    mail::MailGrant, memory_budget::MemoryBudget,
};

#[allow(missing_docs)]
pub(crate) mod bindings {
    wasmtime::component::bindgen!({
        path: "../../wit/connector.wit",
        world: "connector",
        imports: {
            "autorag:connector/http.[method]exchange.wait": async | trappable,
            "autorag:connector/mail.[static]connection.open": async | trappable,
            "autorag:connector/mail.[method]connection.send": async | trappable,
            "autorag:connector/mail.[method]connection.receive": async | trappable,
            default: trappable,
        },
        exports: { default: async },
        with: {
            "autorag:connector/files.file": crate::files::OpenFile,
            "autorag:connector/http.exchange": crate::guest::imports::Exchange,
            "autorag:connector/command.child": crate::guest::blocking_imports::Child,
            "autorag:connector/mail.connection": crate::mail::ReadOnly,
        },
    });
}

/// How many files, requests, programs, connections and WASI streams a guest may hold open.
const MAX_RESOURCES: usize = 256;

/// Which export is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// `partitions` or `original`, which deliver nothing.
    Planning,
    Syncing,
}

struct Granted {
    phase: Phase,
    sink: Arc<dyn Sink>,
    files: Files,
    http: Arc<HttpGrant>,
    commands: Arc<CommandGrant>,
    mail: Arc<MailGrant>,
}

pub(crate) struct Guest {
    wasi: WasiCtx,
    resources: ResourceTable,
    granted: Option<Granted>,
    /// Who may cancel the call.
    caller: Option<Cancellation>,
    limits: Limits,
    memory_used: usize,
    /// What the ids and the state that the guest has handed over take of the host's memory.
    entrusted_bytes: usize,
    exchange_room: MemoryBudget,
    loop_detector: LoopDetector,
    log_lines: usize,
    /// The item that the guest is parsing.
    item: Option<String>,
    output: Output,
    watchdog: Arc<Watchdog>,
}

impl Guest {
    pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Self>> {
        let mut linker = Self::bare_linker(engine)?;
        bindings::Connector::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
        Ok(linker)
    }

    /// Only the WASI that a language's runtime expects, with nothing behind it.
    pub(crate) fn bare_linker(engine: &Engine) -> wasmtime::Result<Linker<Self>> {
        let mut linker = Linker::new(engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        Ok(linker)
    }

    pub(crate) fn ungranted(limits: Limits) -> Self {
        let output = Output::default();
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_RESOURCES);
        Self {
            wasi: wasi::context(&output).build(),
            resources,
            granted: None,
            caller: None,
            limits,
            memory_used: 0,
            entrusted_bytes: 0,
            exchange_room: MemoryBudget::new(limits.memory_bytes),
            loop_detector: LoopDetector::default(),
            log_lines: 0,
            item: None,
            output,
            watchdog: Arc::new(Watchdog::new(limits)),
        }
    }

    pub(crate) fn granted(grant: &Grant, sink: Arc<dyn Sink>, phase: Phase) -> Self {
        let guest = Self::ungranted(grant.limits());
        let wasi = wasi::watched(wasi::context(&guest.output), Arc::clone(&sink), grant.clock).build();
        let granted = Granted {
            phase,
            sink: Arc::clone(&sink),
            files: Files::new(Arc::clone(&grant.files)),
            http: Arc::clone(&grant.http),
            commands: Arc::clone(&grant.commands),
            mail: Arc::clone(&grant.mail),
        };
        Self { granted: Some(granted), caller: Some(Arc::new(move || sink.is_cancelled())), wasi, ..guest }
    }

    pub(crate) fn cancellable_by(self, caller: Cancellation) -> Self {
        Self { caller: Some(caller), ..self }
    }

    pub(crate) fn watchdog(&self) -> Arc<Watchdog> {
        Arc::clone(&self.watchdog)
    }

    /// Ends when the sink cancels the call.
    pub(crate) fn cancellation(&self) -> impl Future<Output = Stop> + use<> {
        let caller = self.caller.clone();
        async move {
            while !caller.as_ref().is_some_and(|is_cancelled| is_cancelled()) {
                tokio::time::sleep(watchdog::EPOCH).await;
            }
            Stop
        }
    }

    pub(crate) fn into_store(self, engine: &Engine) -> Store<Self> {
        let memory_bytes = self.limits.memory_bytes;
        let mut store = Store::new(engine, self);
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(memory_bytes);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(|store| {
            if store.data().caller.as_ref().is_some_and(|is_cancelled| is_cancelled()) {
                return Err(Stop.into());
            }
            Ok(store.data().watchdog.check().map(|()| UpdateDeadline::Continue(1))?)
        });
        store
    }

    /// What a call that has ended comes to.
    pub(crate) fn conclude<T>(mut self, outcome: wasmtime::Result<T>) -> Result<T, Failure> {
        let output = self.output.last_words();
        let error = match outcome {
            Ok(value) => {
                if let Some(granted) = &mut self.granted {
                    output.lines().for_each(|line| granted.sink.log(line));
                    if granted.files.has_changed() {
                        granted.sink.files_changed();
                    }
                }
                return Ok(value);
            }
            Err(error) if error.is::<Stop>() => return Err(Failure::Stopped(Stop)),
            Err(error) => error,
        };
        let crash = match error.downcast_ref() {
            Some(ResourceTableError::Full) => {
                Crash::Misuse("over 256 files, requests, programs and connections are open")
            }
            _ => error.downcast_ref().copied().unwrap_or(Crash::Trap),
        };
        let detail = if output.is_empty() { error.root_cause().to_string() } else { output };
        // These build up over the whole call, so setting aside the item at which they struck would not help.
        let item = self.item.filter(|_| !matches!(crash, Crash::Overtime | Crash::Flood | Crash::Full));
        Err(Failure::Crashed { crash, item, detail })
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        // A component may have several memories, so they are summed.
        self.memory_used = self.memory_used.saturating_add(bytes);
        if self.memory_used > self.limits.memory_bytes { Err(Crash::Memory.into()) } else { Ok(true) }
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    /// Each memory reserves gigabytes of address space, however little it uses.
    fn memories(&self) -> usize {
        16
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.resources }
    }
}
