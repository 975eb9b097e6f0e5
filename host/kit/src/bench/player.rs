//! Stands between a connector and the network: it lists requests, answers them from fixtures, and makes them fail.

use std::{fmt, sync::Arc, time::Duration};

use autorag_engine::{
    model::sync::{ErrorKind, Reason, SourceError},
    sandbox::{
        Surroundings,
        http::{Hop, Pending, Response, Transport},
    },
};
use parking_lot::Mutex;

use super::{Request, Take, Watched};
use crate::{
    Scenario, State,
    tape::{Exchange, describe},
};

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

    fn answer(self) -> Result<Response, SourceError> {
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

/// Both states' exchanges, which all of a bench's refreshes share.
pub(crate) struct Library {
    exchanges: [Mutex<Vec<Exchange>>; 2],
    recording: Option<State>,
}

impl Library {
    pub(super) fn new(scenario: &Scenario, recording: Option<State>) -> Self {
        let after = scenario.after.as_ref().map(|after| after.exchanges.clone()).unwrap_or_default();
        Self { exchanges: [scenario.before.exchanges.clone(), after].map(Mutex::new), recording }
    }

    pub(crate) fn exchanges(&self, state: State) -> Vec<Exchange> {
        self.exchanges[state as usize].lock().clone()
    }

    fn find(&self, state: State, hop: Hop<'_>) -> Option<Response> {
        if self.recording == Some(state) {
            let recorded = self.exchanges[state as usize].lock();
            return recorded.iter().find(|exchange| exchange.is_recording_of(hop.request)).map(Exchange::response);
        }
        // `after` need list only what has changed.
        let answer = |state: State| Exchange::best(&self.exchanges[state as usize].lock(), hop.request).map(Exchange::response);
        answer(state).or_else(|| answer(State::Before))
    }
}

pub(super) struct Player {
    network: Arc<dyn Transport>,
    /// Without one, every request goes to the network.
    library: Option<Arc<Library>>,
    take: Take,
    watched: Arc<Mutex<Watched>>,
}

impl Player {
    pub(super) fn install(surroundings: &mut Surroundings, library: Option<Arc<Library>>, take: Take, watched: &Arc<Mutex<Watched>>) {
        surroundings.is_replay = library.as_ref().is_some_and(|library| library.recording != Some(take.state));
        let watched = Arc::clone(watched);
        surroundings.transport = Some(Arc::new(move |network| {
            Arc::new(Self { network, library: library.clone(), take: take.clone(), watched: Arc::clone(&watched) })
        }));
    }

    fn is_live(&self) -> bool {
        self.library.as_ref().is_none_or(|library| library.recording == Some(self.take.state) && self.take.fault.is_none())
    }

    async fn answer(&self, hop: Hop<'_>, request: &str) -> Result<Response, SourceError> {
        let Some(library) = &self.library else { return self.network.send(hop).await };
        if let Some((_, fault)) = self.take.fault.as_ref().filter(|(failing, _)| failing == request) {
            self.watched.lock().fault_hits += 1;
            return fault.answer();
        }
        if let Some(response) = library.find(self.take.state, hop) {
            return Ok(response);
        }
        if library.recording != Some(self.take.state) {
            self.watched.lock().unanswered.insert(format!("{}: {request}", self.take.state.name()));
            return Err(SourceError { kind: ErrorKind::Other, reason: None, detail: format!("no fixture answers {request}") });
        }
        let response = self.network.send(hop).await?;
        // The host will ask again, and that answer is the one to keep.
        if response.status == 429 || response.status >= 500 {
            return Ok(response);
        }
        let exchange = Exchange::record(hop.request, &response);
        library.exchanges[self.take.state as usize].lock().push(exchange.clone());
        Ok(exchange.response())
    }
}

impl Transport for Player {
    fn send<'a>(&'a self, hop: Hop<'a>) -> Pending<'a, Result<Response, SourceError>> {
        Box::pin(async move {
            if self.library.is_some() && self.watched.lock().requests.len() >= MAX_REQUESTS {
                self.watched.lock().log.push(format!("it made {MAX_REQUESTS} requests and was stopped"));
                // The connector could go on after any error. The end of this task traps it.
                std::panic::resume_unwind(Box::new(()));
            }
            let request = describe(hop.request);
            let outcome = self.answer(hop, &request).await;
            let answer = outcome.as_ref().map_or_else(ToString::to_string, |response| response.status.to_string());
            self.watched.lock().requests.push(Request { request, answer });
            outcome
        })
    }

    fn sleep(&self, duration: Duration) -> Pending<'_, ()> {
        // A recording asks most requests of its own library, so it keeps only the pauses that a service demands.
        let is_demanded = self.library.is_none() || self.watched.lock().requests.last().is_some_and(|last| !last.answer.starts_with(['2', '3']));
        if self.is_live() && is_demanded { self.network.sleep(duration) } else { Box::pin(async {}) }
    }
}
