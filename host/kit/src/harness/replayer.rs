//! Stands between a connector and the world: it lists requests, answers them from fixtures, and makes them fail.
//! Each capability has a module of its own beside this one.

use std::{fmt, sync::Arc};

use autorag_engine::{
    model::sync::{ErrorKind, Reason, SourceError},
    sandbox::http::Response,
};
use parking_lot::Mutex;

use super::{Library, Observations, Request, TrialOptions};
use crate::State;

/// Nothing waits in a replay, so a connector that never gives up would never end.
const MAX_REQUESTS: usize = 20_000;

/// How a request is made to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Status(u16),
    Cut,
}

impl Fault {
    /// What can happen to any request, program or IMAP command.
    pub(crate) const OUTAGES: [Self; 4] = [Self::Status(429), Self::Status(500), Self::Status(401), Self::Cut];

    /// What a service also answers over HTTP when all is well, about something that is closed or deleted.
    pub(crate) const REFUSALS: [Self; 2] = [Self::Status(403), Self::NOT_FOUND];

    pub(crate) const NOT_FOUND: Self = Self::Status(404);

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

/// What the stand-ins of one refresh share.
#[derive(Clone)]
pub(super) struct Replayer {
    /// Without one, every request goes to the real source.
    pub library: Option<Arc<Library>>,
    pub take: TrialOptions,
    pub observations: Arc<Mutex<Observations>>,
}

impl Replayer {
    /// The state that the source is in now.
    pub(super) fn state(&self) -> State {
        if self.observations.lock().has_source_changed { State::After } else { self.take.state }
    }

    /// Whether the real source must not be reached.
    pub(super) fn is_replay(&self) -> bool {
        self.library.as_ref().is_some_and(|library| library.recording != Some(self.state()))
    }

    /// What `find` finds for a request in the present state. The source may change just before.
    pub(super) fn look_up<T: PartialEq>(&self, request: &str, find: impl Fn(State) -> Option<T>) -> Option<T> {
        self.observations.lock().has_source_changed |= self.take.change_at.as_deref() == Some(request);
        let state = self.state();
        let found = find(state);
        if state == State::Before && find(State::After) != found {
            self.observations.lock().changing_requests.push(request.to_owned());
        }
        found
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
        let checkpoints = observations.checkpoints;
        observations.checkpoints_at_fault.get_or_insert(checkpoints);
        Some(*fault)
    }

    /// The same for a program or an IMAP command, where there is often another way to learn the same.
    pub(super) fn avoidable_fault_at(&self, request: &str) -> Option<Fault> {
        self.fault_at(request).inspect(|_| self.observations.lock().is_fault_avoidable = true)
    }

    /// Notes a request that the fixtures lack, and answers with what the connector is told.
    pub(super) fn unanswered(&self, request: &str) -> SourceError {
        let state = self.state();
        self.observations.lock().unanswered.insert(format!("{}: {request}", state.name()));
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
