//! Slack's `ts`, which is both a message's id and its time.

use std::fmt;

use autorag_sdk::Timestamp;
use serde::{Deserialize, Serialize};

const MICROS: u64 = 1_000_000;

/// Microseconds since 1970. A float would lose the last digits, and with them the message's identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ts(u64);

impl Ts {
    /// Reads `1672950604.204009`.
    pub fn parse(text: &str) -> Option<Self> {
        let (seconds, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let scale = 10_u64.pow(6_usize.checked_sub(fraction.len())? as u32);
        let micros = fraction.parse::<u64>().ok()? * scale;
        seconds.parse::<u64>().ok()?.checked_mul(MICROS)?.checked_add(micros).map(Self)
    }

    /// The first `ts` of a millisecond.
    pub fn at(time: Timestamp) -> Self {
        Self(u64::try_from(time.millis()).unwrap_or_default().saturating_mul(1000))
    }

    /// The smallest `ts` that is later.
    pub fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }

    pub fn time(self) -> Timestamp {
        Timestamp::from_millis((self.0 / 1000) as i64)
    }
}

impl fmt::Display for Ts {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:06}", self.0 / MICROS, self.0 % MICROS)
    }
}
