//! Each caller's share of the server: its requests in flight, its running calls and its unread answers.
//!
//! A caller that wants more waits behind its own requests, and never in front of another's.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::problem::{Problem, ProblemCode};
use crate::workers::CORES;

/// Half of what the process answers at once. A question mostly waits for a model, so it takes no other call's turn.
const QUESTIONS: usize = 2;

/// A larger answer counts as this much, so it is written alone.
const UNREAD_BYTES: u32 = 32 << 20;

/// An answer up to this size never waits. The limit on requests bounds their memory.
const SMALL_ANSWER_BYTES: u32 = 128 << 10;

/// The shares of the callers that have something in flight.
pub(super) struct Shares {
    max_requests: usize,
    by_caller: Mutex<HashMap<String, Weak<Share>>>,
}

struct Share {
    requests: Arc<Semaphore>,
    calls: Arc<Semaphore>,
    questions: Arc<Semaphore>,
    unread_bytes: Arc<Semaphore>,
}

/// One request, from its head until its answer is written.
pub(super) struct InFlight {
    share: Arc<Share>,
    _request: OwnedSemaphorePermit,
    unread_bytes: Option<OwnedSemaphorePermit>,
}

/// The right to run one call. The work itself holds it, so hanging up does not free it for the next.
#[derive(Clone)]
pub(crate) struct Turn {
    _held: Arc<(Arc<Share>, Option<OwnedSemaphorePermit>)>,
}

impl Shares {
    pub(super) fn new(max_requests: usize) -> Self {
        Self { max_requests, by_caller: Mutex::default() }
    }

    pub(super) fn admit(&self, caller: &str) -> Result<InFlight, Problem> {
        let share = self.of(caller);
        let request = Arc::clone(&share.requests).try_acquire_owned().map_err(|_| {
            let advice = format!("this caller has {} requests in flight; wait for their answers", self.max_requests);
            ProblemCode::RateLimited.because(advice).retry_after(std::time::Duration::ZERO)
        })?;
        Ok(InFlight { share, _request: request, unread_bytes: None })
    }

    fn of(&self, caller: &str) -> Arc<Share> {
        let mut by_caller = self.by_caller.lock();
        if let Some(share) = by_caller.get(caller).and_then(Weak::upgrade) {
            return share;
        }
        // Rather than grow, forget those who have nothing in flight.
        if by_caller.len() == by_caller.capacity() {
            by_caller.retain(|_, share| share.strong_count() > 0);
        }
        let permits = |count| Arc::new(Semaphore::new(count));
        let share = Arc::new(Share {
            requests: permits(self.max_requests),
            // At least two, so that one slow call does not hold up all of its caller's others.
            calls: permits((*CORES / 2).max(2)),
            questions: permits(QUESTIONS),
            unread_bytes: permits(UNREAD_BYTES as usize),
        });
        by_caller.insert(caller.to_owned(), Arc::downgrade(&share));
        share
    }
}

impl InFlight {
    pub(super) async fn turn_to_call(&self) -> Turn {
        self.turn(&self.share.calls).await
    }

    pub(super) async fn turn_to_ask(&self) -> Turn {
        self.turn(&self.share.questions).await
    }

    async fn turn(&self, turns: &Arc<Semaphore>) -> Turn {
        Turn { _held: Arc::new((Arc::clone(&self.share), Arc::clone(turns).acquire_owned().await.ok())) }
    }

    /// Waits until the caller has read enough of its earlier answers. Keep the turn meanwhile, so that no more pile up.
    pub(super) async fn make_room(&mut self, answer_bytes: u64) {
        let bytes = answer_bytes.min(UNREAD_BYTES.into()) as u32;
        if bytes > SMALL_ANSWER_BYTES {
            self.unread_bytes = Arc::clone(&self.share.unread_bytes).acquire_many_owned(bytes).await.ok();
        }
    }
}

#[test]
fn a_caller_waits_only_behind_itself() {
    fn now<T>(future: impl Future<Output = T>) -> Option<T> {
        match std::pin::pin!(future).poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
            std::task::Poll::Ready(value) => Some(value),
            std::task::Poll::Pending => None,
        }
    }
    let shares = Shares::new(2);
    let [mut first, mut second, mut other] = ["ava", "ava", "ben"].map(|caller| shares.admit(caller).unwrap());
    assert!(shares.admit("ava").is_err());

    let turns: Vec<Turn> = std::iter::from_fn(|| now(first.turn_to_call())).collect();
    assert!(now(second.turn_to_call()).is_none());
    assert!(now(second.turn_to_ask()).is_some() && now(other.turn_to_call()).is_some());

    assert!(now(first.make_room(1 << 40)).is_some() && now(second.make_room(1 << 20)).is_none());
    assert!(now(second.make_room(1000)).is_some() && now(other.make_room(1 << 20)).is_some());

    // Work that outlives its request still counts.
    drop((first, second));
    let again = shares.admit("ava").unwrap();
    assert!(now(again.turn_to_call()).is_none());
    drop(turns);
    assert!(now(again.turn_to_call()).is_some());
}
