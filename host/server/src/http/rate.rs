//! The limit on each token's rate of requests.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// A token that has been quiet may spend this much of its allowance at once.
const BURST: Duration = Duration::from_secs(5);

/// For each token, the instant up to which it has spent its allowance. Only valid tokens get here, so it stays small.
#[derive(Default)]
pub(super) struct RateLimiter(Mutex<HashMap<String, Instant>>);

impl RateLimiter {
    /// Counts one request, or answers how long to wait. The rate is given each time, as the config may change it.
    pub(super) fn admit(&self, token: &str, per_second: u32, now: Instant) -> Result<(), Duration> {
        let Some(cost) = Duration::from_secs(1).checked_div(per_second) else { return Ok(()) };
        let mut spent = self.0.lock();
        let until = spent.entry(token.to_owned()).or_insert(now);
        let next = (*until).max(now) + cost;
        if next > now + BURST {
            return Err(next - (now + BURST));
        }
        *until = next;
        Ok(())
    }
}

#[test]
fn a_burst_passes_and_then_the_rate() {
    let (limiter, start) = (RateLimiter::default(), Instant::now());
    let passing = |token, millis| {
        (0..1000).filter(|_| limiter.admit(token, 10, start + Duration::from_millis(millis)).is_ok()).count()
    };
    assert_eq!([passing("a", 0), passing("a", 99), passing("a", 1000), passing("a", 60_000)], [50, 0, 10, 50]);
    assert_eq!(limiter.admit("a", 10, start + Duration::from_secs(60)), Err(Duration::from_millis(100)));
    assert_eq!(passing("b", 0), 50);
    assert_eq!(limiter.admit("a", 0, start), Ok(()));
}
