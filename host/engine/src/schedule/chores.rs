//! Work that follows a refresh and must not hold up the next, done for one instance at a time.

use std::{collections::VecDeque, sync::Arc};

use autorag_model::scope::InstanceKey;

use super::Shared;
use crate::Engine;

pub(super) type Chore = Arc<dyn Fn(&Engine, &InstanceKey, &dyn Fn() -> bool) + Send + Sync>;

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
