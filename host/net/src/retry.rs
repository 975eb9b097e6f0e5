//! Trying again, with exponential backoff.

use std::time::{Duration, Instant};

/// How often a wait asks whether it has been cancelled.
pub(crate) const TICK: Duration = Duration::from_millis(100);
const MAX_DOUBLINGS: u32 = 7;
/// The most of a `Retry-After` that is honoured when there is no deadline.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// The wait after so many failures. It doubles from `first`, with jitter so that parallel requests do not return together.
pub fn backoff(first: Duration, failures: u32) -> Duration {
    (first * (1 << failures.min(MAX_DOUBLINGS))).mul_f64(0.5 + fastrand::f64() / 2.0)
}

/// An error that may go away by itself.
pub trait Transient {
    /// Whether the same request may succeed later.
    fn is_transient(&self) -> bool;

    /// The wait that the server asked for.
    fn retry_after(&self) -> Option<Duration> {
        None
    }
}

/// The attempts at one request.
pub struct Retry<'a> {
    first_wait: Duration,
    max_retries: u32,
    deadline: Option<Instant>,
    is_cancelled: &'a dyn Fn() -> bool,
    failures: u32,
}

impl<'a> Retry<'a> {
    /// Retries without end, after about `first_wait` the first time.
    pub fn new(first_wait: Duration) -> Self {
        Self { first_wait, max_retries: u32::MAX, deadline: None, is_cancelled: &|| false, failures: 0 }
    }

    /// Gives up after so many retries.
    pub fn at_most(self, max_retries: u32) -> Self {
        Self { max_retries, ..self }
    }

    /// Gives up when a wait would pass this instant.
    pub fn until(self, deadline: Instant) -> Self {
        Self { deadline: Some(deadline), ..self }
    }

    /// Gives up, also in the middle of a wait, once this is true.
    pub fn unless(self, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Self { is_cancelled, ..self }
    }

    /// Makes attempts until one succeeds, and otherwise returns the last error.
    pub fn run<T, E: Transient>(mut self, mut attempt: impl FnMut() -> Result<T, E>) -> Result<T, E> {
        loop {
            match attempt() {
                Ok(answer) => return Ok(answer),
                Err(error) => self.wait_after(error)?,
            }
        }
    }

    /// Waits if another attempt is worth making, and otherwise returns the error.
    pub fn wait_after<E: Transient>(&mut self, error: E) -> Result<(), E> {
        let wait = error.retry_after().unwrap_or_else(|| backoff(self.first_wait, self.failures));
        let wait = match self.deadline {
            Some(deadline) if wait >= deadline.saturating_duration_since(Instant::now()) => return Err(error),
            Some(_) => wait,
            None => wait.min(LONGEST_WAIT),
        };
        if !error.is_transient() || self.failures >= self.max_retries {
            return Err(error);
        }
        self.failures += 1;
        let end = Instant::now() + wait;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            if (self.is_cancelled)() {
                return Err(error);
            }
            std::thread::sleep(left.min(TICK));
        }
        Ok(())
    }
}

#[test]
fn only_transient_errors_are_retried_and_only_within_the_limits() {
    #[derive(Clone, Copy)]
    struct Failure(bool, Option<Duration>);
    impl Transient for Failure {
        fn is_transient(&self) -> bool {
            self.0
        }
        fn retry_after(&self) -> Option<Duration> {
            self.1
        }
    }
    let attempts = |retry: Retry<'_>, failure: Failure| {
        let mut count = 0;
        let outcome = retry.at_most(3).run(|| {
            count += 1;
            Err::<(), _>(failure)
        });
        assert!(outcome.is_err());
        count
    };
    let (retry, hour) = (|| Retry::new(Duration::ZERO), Duration::from_secs(3600));
    assert_eq!(attempts(retry(), Failure(true, None)), 4);
    assert_eq!(attempts(retry(), Failure(false, None)), 1);
    assert_eq!(attempts(retry().until(Instant::now() + hour), Failure(true, Some(Duration::MAX))), 1);
    assert_eq!(attempts(retry().unless(&|| true), Failure(true, Some(hour))), 1);
}

#[test]
fn backoff_doubles_with_jitter() {
    for (failures, longest) in [(0, 500), (3, 4000), (30, 64_000)] {
        let pauses: std::collections::BTreeSet<u128> =
            (0..50).map(|_| backoff(Duration::from_millis(500), failures).as_millis()).collect();
        assert!(pauses.len() > 10 && pauses.iter().all(|pause| (longest / 2..=longest).contains(pause)));
    }
}
