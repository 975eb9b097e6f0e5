//! Stands between a connector and the world: it lists requests, answers them from fixtures, and makes them fail.
//! Each capability has a module of its own beside this one.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use autorag_engine::{
    model::sync::{ErrorKind, Reason, SourceError},
    sandbox::{
        command::Runner,
        http::{Request as HttpRequest, Response},
    },
};
use parking_lot::{Mutex, MutexGuard};

use super::{Observations, Request, TrialOptions, imap_client::Client};
use crate::{Scenario, State, cassette::Exchange, transcript::Transcripts};

/// Nothing waits in a replay, so a connector that never gives up would never end.
const MAX_REQUESTS: usize = 20_000;

/// How a request is made to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Status(u16),
    Cut,
}

impl Fault {
    pub(crate) const ALL: [Self; 4] = [Self::Status(429), Self::Status(500), Self::Status(401), Self::Cut];

    pub(super) fn answer(self) -> Result<Response, SourceError> {
        let Self::Status(status) = self else {
            return Err(SourceError::new(ErrorKind::Unavailable, Reason::Network, "the connection was cut"));
        };
        let headers = (status == 429).then(|| ("retry-after".to_owned(), "1".to_owned()));
        Ok(Response { status, headers: headers.into_iter().collect(), body: b"{}".to_vec(), ..Response::default() })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(formatter, "a {status}"),
            Self::Cut => formatter.write_str("a cut connection"),
        }
    }
}

/// Both states' exchanges, which all of a harness's refreshes share.
pub(crate) struct Library {
    exchanges: [Mutex<Vec<Exchange>>; 2],
    transcripts: [Mutex<Transcripts>; 2],
    recording: Option<State>,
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

    pub(super) fn keep(&self, state: State, exchange: Exchange) {
        self.exchanges[state as usize].lock().push(exchange);
    }

    pub(super) fn find(&self, state: State, request: &HttpRequest) -> Option<Response> {
        if self.recording == Some(state) {
            let recorded = self.exchanges[state as usize].lock();
            return recorded.iter().find(|exchange| exchange.is_recording_of(request)).map(Exchange::response);
        }
        // `after` need list only what has changed.
        let answer =
            |state: State| Exchange::best(&self.exchanges[state as usize].lock(), request).map(Exchange::response);
        answer(state).or_else(|| answer(State::Before))
    }
}

/// What the stand-ins of one refresh share.
#[derive(Clone)]
pub(super) struct Replayer {
    /// Without one, every request goes to the real source.
    pub library: Option<Arc<Library>>,
    pub take: TrialOptions,
    pub observations: Arc<Mutex<Observations>>,
}

impl Replayer {
    /// Whether the real source must not be reached.
    pub(super) fn is_replay(&self) -> bool {
        self.library.as_ref().is_some_and(|library| library.recording != Some(self.take.state))
    }

    /// A recording's later refreshes ask nearly all of their library, so they keep only the pauses that a service demands.
    pub(super) fn must_wait(&self) -> bool {
        let was_refused =
            || self.observations.lock().requests.last().is_some_and(|last| !last.answer.starts_with(['2', '3']));
        self.take.is_paced || (!self.is_replay() && self.take.fault.is_none() && was_refused())
    }

    /// Called before each request. It answers with the fault that this one is to meet.
    pub(super) fn fault_at(&self, request: &str) -> Option<Fault> {
        let mut observations = self.observations.lock();
        if self.library.is_some() && observations.requests.len() >= MAX_REQUESTS {
            observations.log.push(format!("it made {MAX_REQUESTS} requests and was stopped"));
            // The connector could go on after any error. The end of this task traps it.
            std::panic::resume_unwind(Box::new(()));
        }
        let (_, fault) = self.take.fault.as_ref().filter(|(failing, _)| failing == request)?;
        observations.fault_hits += 1;
        Some(*fault)
    }

    /// The same for a program or an IMAP command, where there is often another way to learn the same.
    pub(super) fn avoidable_fault_at(&self, request: &str) -> Option<Fault> {
        self.fault_at(request).inspect(|_| self.observations.lock().is_fault_avoidable = true)
    }

    /// Notes a request that the fixtures lack, and answers with what the connector is told.
    pub(super) fn unanswered(&self, request: &str) -> SourceError {
        self.observations.lock().unanswered.insert(format!("{}: {request}", self.take.state.name()));
        SourceError { kind: ErrorKind::Other, reason: None, detail: format!("no fixture answers {request}") }
    }

    /// Lists a request with its answer. The `failures` check makes each one that is listed fail.
    pub(super) fn list<T>(
        &self,
        request: String,
        outcome: &Result<T, SourceError>,
        summary: impl FnOnce(&T) -> String,
    ) {
        let answer = outcome.as_ref().map_or_else(ToString::to_string, summary);
        self.observations.lock().requests.push(Request { request, answer });
    }
}
