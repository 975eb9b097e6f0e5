//! When the next request to an origin may go: its pace and its rate limits.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use parking_lot::Mutex;
use url::{Position, Url};

use super::{MAX_IN_FLIGHT, Response, rules::Rule};

/// Longer than any wait that is sat out, and short enough to add to an `Instant`.
const FOR_EVER: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy)]
pub(super) struct Pause {
    pub until: Instant,
}

impl Pause {
    pub(super) fn remaining(self) -> Duration {
        self.until.saturating_duration_since(Instant::now())
    }
}

#[derive(Default)]
pub(super) struct Pacer {
    /// By origin, or by origin and path for a quota that belongs to one route.
    paused_until: Mutex<HashMap<String, Instant>>,
    next_turn: Mutex<HashMap<String, Instant>>,
    /// By the same keys.
    lines: Mutex<HashMap<String, Line>>,
}

/// After a refusal, requests go one at a time and in the order they came. Were they all to return when the pause ends,
/// a service that allows one a minute would refuse the rest, and the unlucky ones until they ran out of tries.
#[derive(Default)]
struct Line {
    front: Arc<tokio::sync::Mutex<()>>,
    /// The answers since the last refusal. Enough of them end the line.
    accepted: usize,
}

fn origin(url: &Url) -> &str {
    &url[..Position::BeforePath]
}

fn route(url: &Url) -> &str {
    &url[..Position::AfterPath]
}

impl Pacer {
    /// The pause that holds back a request to `url` now.
    pub(super) fn pause(&self, url: &Url) -> Option<Pause> {
        let paused = self.paused_until.lock();
        let until = paused.get(origin(url)).max(paused.get(route(url)));
        until.filter(|until| **until > Instant::now()).map(|until| Pause { until: *until })
    }

    /// What a request to `url` must hold while it is sent, if the service has lately refused one.
    pub(super) fn line(&self, url: &Url) -> Option<Arc<tokio::sync::Mutex<()>>> {
        let lines = self.lines.lock();
        lines.get(origin(url)).or(lines.get(route(url))).map(|line| Arc::clone(&line.front))
    }

    /// Takes the origin's next turn, and answers how far off it is.
    pub(super) fn reserve(&self, url: &Url, gap: Duration) -> Duration {
        let now = Instant::now();
        let mut turns = self.next_turn.lock();
        let next = turns.entry(origin(url).to_owned()).or_insert(now);
        let turn = now.max(*next);
        *next = turn + gap;
        turn - now
    }

    pub(super) fn pause_origin(&self, url: &Url, duration: Duration) {
        self.hold(origin(url), duration);
    }

    /// Obeys the answer's rate-limit headers, and says whether it is a refusal to be sent again.
    /// One that names no time is followed by a pause of `otherwise`.
    pub(super) fn observe(&self, rule: &Rule, url: &Url, response: &Response, otherwise: Duration) -> bool {
        let retry_after = retry_after(response);
        let reset = quota_reset(response);
        let is_refusal = match response.status {
            429 => !rule.own_backoff || retry_after.or(reset).is_some(),
            403 => retry_after.or(reset).is_some(),
            503 | 529 => retry_after.is_some(),
            _ => false,
        };
        let pause = if is_refusal { retry_after.or(reset).or(Some(otherwise)) } else { reset };
        let is_one_route = rule.limits_per_path
            || (response.header("x-ratelimit-bucket").is_some() && response.header("x-ratelimit-global").is_none());
        let key = if is_one_route { route(url) } else { origin(url) };
        pause.inspect(|pause| self.hold(key, *pause));
        if is_refusal {
            self.lines.lock().entry(key.to_owned()).or_default().accepted = 0;
        } else {
            self.note_acceptance(url);
        }
        is_refusal
    }

    fn note_acceptance(&self, url: &Url) {
        self.lines.lock().retain(|key, line| {
            line.accepted += usize::from(key == origin(url) || key == route(url));
            line.accepted < MAX_IN_FLIGHT
        });
    }

    fn hold(&self, key: &str, duration: Duration) {
        let now = Instant::now();
        let mut paused = self.paused_until.lock();
        paused.retain(|_, until| *until > now);
        let until = paused.entry(key.to_owned()).or_insert(now);
        *until = (*until).max(now + duration.min(FOR_EVER));
    }
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

/// How far off an instant is by the server's own clock, which ours may not agree with.
fn time_until(instant: SystemTime, response: &Response) -> Duration {
    let now = response.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
    instant.duration_since(now.unwrap_or_else(SystemTime::now)).unwrap_or_default()
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = response.header("retry-after")?;
    seconds(value).or_else(|| Some(time_until(httpdate::parse_http_date(value).ok()?, response)))
}

/// How long until the quota is back, if it is spent.
fn quota_reset(response: &Response) -> Option<Duration> {
    let header = |name: &str| {
        ["x-ratelimit-", "ratelimit-"].iter().find_map(|prefix| response.header(&format!("{prefix}{name}")))
    };
    header("remaining").and_then(seconds).filter(Duration::is_zero)?;
    header("reset-after").and_then(seconds).or_else(|| {
        // Some services count from now and some from 1970. The second is added because `Date` is rounded down.
        match header("reset").and_then(seconds)? {
            reset if reset < FOR_EVER => Some(reset),
            reset => Some(time_until(SystemTime::UNIX_EPOCH.checked_add(reset)?, response) + Duration::from_secs(1)),
        }
    })
}
