//! The fixtures that answer a harness's requests, and that a recording adds to.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use autorag_engine::sandbox::{
    command::Runner,
    http::{Request, Response},
};
use parking_lot::{Mutex, MutexGuard};

use super::imap_client::Client;
use crate::{Scenario, State, cassette::Exchange, transcript::Transcripts};

/// An exchange, by its state and its place there.
type ExchangeKey = (State, usize);

/// Both states' exchanges, which all of a harness's refreshes share.
pub(crate) struct Library {
    exchanges: [Mutex<Vec<Exchange>>; 2],
    transcripts: [Mutex<Transcripts>; 2],
    used: Mutex<BTreeSet<ExchangeKey>>,
    /// The state whose requests go to the real source, unless they have been made before.
    pub recording: Option<State>,
    /// What starts a recording's programs, if they are to run elsewhere than in the staged folder.
    pub runner: OnceLock<Arc<dyn Runner>>,
    /// A recording's connection to the real mail server.
    pub(super) imap: Arc<Mutex<Option<Client>>>,
}

impl Library {
    pub(super) fn new(scenario: &Scenario, recording: Option<State>) -> Self {
        let after = scenario.after.as_ref().map(|after| after.exchanges.clone()).unwrap_or_default();
        let transcripts =
            [State::Before, State::After].map(|state| Mutex::new(scenario.fixtures(state).transcripts.clone()));
        Self {
            exchanges: [scenario.before.exchanges.clone(), after].map(Mutex::new),
            transcripts,
            used: Mutex::default(),
            recording,
            runner: OnceLock::new(),
            imap: Arc::default(),
        }
    }

    pub(crate) fn exchanges(&self, state: State) -> Vec<Exchange> {
        self.exchanges[state as usize].lock().clone()
    }

    pub(crate) fn transcripts(&self, state: State) -> MutexGuard<'_, Transcripts> {
        self.transcripts[state as usize].lock()
    }

    /// What `find` finds in a state's transcripts or, unless that state is being recorded, in those of `before`.
    pub(super) fn look_up<T>(&self, state: State, find: impl Fn(&Transcripts) -> Option<T>) -> Option<T> {
        let own = find(&self.transcripts(state));
        if own.is_some() || self.recording == Some(state) { own } else { find(&self.transcripts(State::Before)) }
    }

    pub(super) fn keep(&self, state: State, exchange: Exchange) -> ExchangeKey {
        let mut exchanges = self.exchanges[state as usize].lock();
        exchanges.push(exchange);
        (state, exchanges.len() - 1)
    }

    pub(super) fn find(&self, state: State, request: &Request) -> Option<ExchangeKey> {
        if self.recording == Some(state) {
            let recorded = self.exchanges[state as usize].lock();
            return Some((state, recorded.iter().position(|exchange| exchange.is_recording_of(request))?));
        }
        // `after` need list only what has changed.
        let best = |state: State| Some((state, Exchange::best(&self.exchanges[state as usize].lock(), request)?));
        best(state).or_else(|| best(State::Before))
    }

    /// The answer of an exchange, which is thereby used.
    pub(super) fn answer(&self, key @ (state, place): ExchangeKey) -> Response {
        self.used.lock().insert(key);
        self.exchanges[state as usize].lock()[place].response()
    }

    /// A state's exchanges that have been asked for, and those that have not.
    pub(crate) fn exchanges_by_use(&self, state: State) -> (Vec<Exchange>, Vec<Exchange>) {
        let (mut used, mut unused) = (Vec::new(), Vec::new());
        for (place, exchange) in self.exchanges(state).into_iter().enumerate() {
            let group = if self.used.lock().contains(&(state, place)) { &mut used } else { &mut unused };
            group.push(exchange);
        }
        (used, unused)
    }
}
