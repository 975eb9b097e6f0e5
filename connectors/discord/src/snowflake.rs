//! Discord's ids, which are also its clock.

use std::{fmt, str::FromStr};

use autorag_sdk::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const EPOCH_MILLIS: i64 = 1_420_070_400_000;

/// An id. It travels as a string of any length and is compared as a number, which orders ids by age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Snowflake(pub u64);

impl Snowflake {
    /// When the thing was created.
    pub fn time(self) -> Timestamp {
        Timestamp::from_millis((self.0 >> 22) as i64 + EPOCH_MILLIS)
    }

    /// The lowest id of anything created at this time.
    pub fn first_at(time: Timestamp) -> Self {
        Self(((time.millis() - EPOCH_MILLIS).max(0) as u64) << 22)
    }

    /// The `after` that makes a page start with this id.
    pub fn just_before(self) -> Self {
        Self(self.0.saturating_sub(1))
    }
}

impl fmt::Display for Snowflake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl FromStr for Snowflake {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

impl Serialize for Snowflake {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Snowflake {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Digits)
    }
}

struct Digits;

impl de::Visitor<'_> for Digits {
    type Value = Snowflake;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a Discord id, which is a string of digits")
    }

    fn visit_u64<E>(self, id: u64) -> Result<Snowflake, E> {
        Ok(Snowflake(id))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Snowflake, E> {
        text.parse().map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
    }
}
