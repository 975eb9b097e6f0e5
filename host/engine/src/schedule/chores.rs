//! Work that follows a refresh and must not hold up the next, done for one instance at a time.

use std::{collections::VecDeque, sync::Arc};

use autorag_model::{diagnostic::Diagnostic, scope::InstanceKey};
use parking_lot::Mutex;

use super::{Listener, Shared};
use crate::{EmbedEvent, EmbedOptions, Engine, Live};

pub(super) type Chore = Arc<dyn Fn(&Engine, &InstanceKey, &(dyn Fn() -> bool + Sync)) + Send + Sync>;

#[derive(Default)]
pub(super) struct Chores {
    pub all: Vec<Chore>,
    queue: VecDeque<InstanceKey>,
    pub is_busy: bool,
}

impl Chores {
    pub(super) fn queue(&mut self, key: &InstanceKey) {
        if !self.all.is_empty() && !self.queue.contains(key) {
            self.queue.push_back(key.clone());
        }
    }
}

/// The chore that gives an instance's new chunks their vectors. A change of the config ends it, so that a withdrawn
/// opt-in or another model takes effect at once.
pub(super) fn embedding(live: Arc<Live>, listener: Arc<dyn Listener>) -> Chore {
    let told: Mutex<Vec<Diagnostic>> = Mutex::default();
    Arc::new(move |_, key, is_stopping| {
        let options = EmbedOptions { only: vec![key.to_string()], background: true };
        while !is_stopping() {
            let engine = live.engine();
            let goes_on = || !is_stopping() && Arc::ptr_eq(&engine, &live.engine());
            let watch = |event: EmbedEvent<'_>| {
                if let EmbedEvent::Detail(detail) = event {
                    listener.log(key, detail);
                }
                goes_on()
            };
            let Ok(Some(receipt)) = engine.embed(&options, &watch) else { return };
            if !goes_on() {
                continue;
            }
            let mut told = told.lock();
            for diagnostic in receipt.diagnostics {
                if !told.contains(&diagnostic) {
                    listener.notice(&diagnostic);
                    told.push(diagnostic);
                }
            }
            return;
        }
    })
}

/// Does the chores as they come, until the scheduler stops.
pub(super) fn work(shared: &Shared) {
    let is_stopping = || shared.stopper.is_stopping();
    let mut state = shared.state.lock();
    while !is_stopping() {
        let Some(key) = state.chores.queue.pop_front() else {
            shared.changed.wait(&mut state);
            continue;
        };
        if !state.members.contains_key(&key) {
            continue;
        }
        let (engine, chores) = (Arc::clone(&state.engine), state.chores.all.clone());
        state.chores.is_busy = true;
        parking_lot::MutexGuard::unlocked(&mut state, || {
            for chore in chores {
                // The panic has been printed, and the other instances still need their turn.
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| chore(&engine, &key, &is_stopping)));
            }
        });
        state.chores.is_busy = false;
        shared.changed.notify_all();
    }
}
