//! The limit on the rate of each caller's requests, and of each stranger's.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv6Addr},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// A caller that has been quiet may spend this much of its allowance at once.
const BURST: Duration = Duration::from_secs(5);

/// For each caller, the instant up to which it has spent its allowance.
#[derive(Default)]
pub(super) struct RateLimiter(Mutex<HashMap<String, Instant>>);

impl RateLimiter {
    /// Counts one request, or answers how long to wait. The rate is given each time, as the config may change it.
    pub(super) fn admit(&self, caller: &str, per_second: u32, now: Instant) -> Result<(), Duration> {
        let Some(cost) = Duration::from_secs(1).checked_div(per_second) else { return Ok(()) };
        let mut spent = self.0.lock();
        // Rather than grow, forget those who have their whole allowance again.
        if spent.len() == spent.capacity() {
            spent.retain(|_, until| *until > now);
        }
        let until = spent.entry(caller.to_owned()).or_insert(now);
        let next = (*until).max(now) + cost;
        if next > now + BURST {
            return Err(next - (now + BURST));
        }
        *until = next;
        Ok(())
    }
}

/// What one stranger has at hand: an IPv4 address, or a /64 of IPv6.
pub(super) fn network_of(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).to_string(),
    }
}

#[test]
fn strangers_are_told_apart_by_network_and_forgotten() {
    let of = |address: &str| network_of(address.parse().unwrap());
    assert_eq!([of("::ffff:192.0.2.1"), of("2001:db8:0:7:1:2:3:4")], ["192.0.2.1", "2001:db8:0:7::"]);
    let (limiter, start) = (RateLimiter::default(), Instant::now());
    (0..10_000).for_each(|at| limiter.admit(&at.to_string(), 10, start + Duration::from_secs(at)).unwrap());
    assert!(limiter.0.lock().len() < 100);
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
