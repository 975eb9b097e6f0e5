//! Takes one caller's request through its share of the server, for as long as its token is good.
//!
//! Work stops by being dropped: hyper drops the request's future when the client hangs up, and this module when the
//! token goes. A call that waits then never starts, and one that runs sees its cancellation.

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use axum::{
    body::{Body, Bytes, HttpBody, to_bytes},
    extract::Request,
    middleware::Next,
    response::Response,
};
use hyper::body::{Frame, SizeHint};
use serde_json::Value;
use tokio::sync::oneshot;

use super::{
    connection_table::{Busy, Connection},
    problem::{Problem, ProblemCode},
    shares::InFlight,
};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// How often the token of a request in flight is looked up again.
const RECHECK_INTERVAL: Duration = Duration::from_millis(500);

/// A call that has waited for longer than this has its token looked up again before it starts.
const SHORT_WAIT: Duration = Duration::from_millis(10);

pub(super) struct Exchange<F> {
    pub connection: Arc<Connection>,
    pub in_flight: InFlight,
    pub max_body_bytes: usize,
    /// Fails once the request's token no longer stands for its caller.
    pub recheck: F,
}

impl<F: Fn() -> Result<(), Problem> + Send + Sync + 'static> Exchange<F> {
    pub(super) async fn answer(self, request: Request, next: Next) -> Result<Response, Problem> {
        let Self { connection, mut in_flight, max_body_bytes, recheck } = self;
        let (busy, began) = (connection.busy(), Instant::now());
        let respond = async {
            let (mut head, body) = request.into_parts();
            let body = read_body(body, max_body_bytes).await?;
            let turn = if is_question(head.uri.path(), &body) {
                in_flight.turn_to_ask().await
            } else {
                in_flight.turn_to_call().await
            };
            if began.elapsed() > SHORT_WAIT {
                recheck()?;
            }
            head.extensions.insert(turn.clone());
            let response = next.run(Request::from_parts(head, Body::from(body))).await;
            in_flight.make_room(response.body().size_hint().lower()).await;
            drop(turn);
            Ok::<_, Problem>(response)
        };
        let response = tokio::select! {
            response = respond => response?,
            refusal = until_refused(&recheck) => return Err(refusal),
        };

        // The status is on its way, so all that can be done about a token that goes now is to hang up.
        let (written, is_written) = oneshot::channel();
        tokio::spawn(async move {
            tokio::select! {
                _ = is_written => {}
                _ = until_refused(&recheck) => connection.close(),
            }
        });
        let unwritten = Arc::new(Unwritten { _in_flight: in_flight, _busy: busy, _written: written });
        Ok(response.map(|body| Body::new(Answer { body, unwritten })))
    }
}

async fn read_body(body: Body, limit: usize) -> Result<Bytes, Problem> {
    tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, limit))
        .await
        .map_err(|_| ProblemCode::RequestTimeout.because("the body did not arrive in time"))?
        .map_err(|_| {
            ProblemCode::BodyTooLarge
                .because(format!("the body is cut off or over {limit} bytes (server.maxBodyBytes)"))
        })
}

fn is_question(path: &str, body: &[u8]) -> bool {
    let calls_ask = || serde_json::from_slice::<Value>(body).is_ok_and(|call| call["params"]["name"] == "ask");
    path == "/v1/ask" || (path.starts_with("/mcp") && calls_ask())
}

async fn until_refused(recheck: &impl Fn() -> Result<(), Problem>) -> Problem {
    loop {
        tokio::time::sleep(RECHECK_INTERVAL).await;
        if let Err(refusal) = recheck() {
            return refusal;
        }
    }
}

/// What a request holds until the last byte of its answer has gone to the system.
struct Unwritten {
    _in_flight: InFlight,
    _busy: Busy,
    _written: oneshot::Sender<()>,
}

struct Answer {
    body: Body,
    unwritten: Arc<Unwritten>,
}

/// hyper drops a body as soon as it has taken its pieces, and each piece only when that is written.
struct Piece {
    bytes: Bytes,
    _unwritten: Arc<Unwritten>,
}

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl HttpBody for Answer {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        let hold = |bytes| Bytes::from_owner(Piece { bytes, _unwritten: Arc::clone(&self.unwritten) });
        polled.map_ok(|frame| frame.map_data(hold))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
