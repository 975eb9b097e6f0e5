//! SIGTERM and Ctrl-C. The first asks for a stop at a checkpoint, and a second ends the process at once.

use std::{
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use autorag_engine::StopSignal;
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag,
};

static RECEIVED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
static STOPPER: StopSignal = StopSignal::new();

/// From now on a signal is left to [`stopper`] and [`wait`].
pub fn listen() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        for signal in [SIGINT, SIGTERM] {
            // Without a handler the signal ends the process, which a store survives.
            let _ = flag::register_conditional_default(signal, Arc::clone(&RECEIVED))
                .and_then(|_| flag::register(signal, Arc::clone(&RECEIVED)));
        }
    });
}

/// Says whether a signal has come.
pub fn stopper() -> &'static StopSignal {
    if RECEIVED.load(Relaxed) {
        STOPPER.stop();
    }
    &STOPPER
}

/// Blocks until a signal has come.
pub fn wait() {
    while !stopper().is_stopping() {
        std::thread::sleep(Duration::from_millis(100));
    }
}
