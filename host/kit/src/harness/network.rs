//! HTTP in the harness.

use std::{sync::Arc, time::Duration};

use autorag_engine::{
    model::sync::SourceError,
    sandbox::http::{Hop, Pending, Response, Transport},
};

use super::replayer::Replayer;
use crate::cassette::{Exchange, describe};

pub(super) struct Network {
    pub real: Arc<dyn Transport>,
    pub replayer: Replayer,
}

impl Network {
    async fn answer(&self, hop: Hop<'_>, request: &str) -> Result<Response, SourceError> {
        let (replayer, state) = (&self.replayer, self.replayer.take.state);
        let Some(library) = &replayer.library else { return self.real.send(hop).await };
        if let Some(fault) = replayer.fault_at(request) {
            return fault.answer();
        }
        if let Some(response) = library.find(state, hop.request) {
            return Ok(response);
        }
        if replayer.is_replay() {
            return Err(replayer.unanswered(request));
        }
        let response = self.real.send(hop).await?;
        // The host will ask again, and that answer is the one to keep.
        if response.status == 429 || response.status >= 500 {
            return Ok(response);
        }
        let exchange = Exchange::record(hop.request, &response);
        library.keep(state, exchange.clone());
        Ok(exchange.response())
    }
}

impl Transport for Network {
    fn send<'a>(&'a self, hop: Hop<'a>) -> Pending<'a, Result<Response, SourceError>> {
        Box::pin(async move {
            let request = describe(hop.request);
            let outcome = self.answer(hop, &request).await;
            self.replayer.list(request, &outcome, |response| response.status.to_string());
            outcome
        })
    }

    fn sleep(&self, duration: Duration) -> Pending<'_, ()> {
        if self.replayer.must_wait() { self.real.sleep(duration) } else { Box::pin(async {}) }
    }
}
