//! Gmail's refusal to serve an account before a time that it names, which can be many hours away.

use std::time::Duration;

use autorag_sdk::{Error, ErrorKind, Result, Timestamp, report, state};

const KEY: &str = "locked-until";
/// No lock lasts longer, so a later time is a mistake.
const MAX_MILLIS: i64 = 24 * 3_600_000;

/// Fails without a request while a lock that a sync has met lasts.
pub fn check(partitions: &[String]) -> Result<()> {
    for partition in partitions {
        if let Some(until) = state::of::<Timestamp>(partition, KEY)?.filter(|until| *until > Timestamp::now()) {
            return Err(locked(until));
        }
    }
    Ok(())
}

/// Names the cause of an error that stands for a lock, and notes the lock for the next checkpoint.
pub fn note(error: Error) -> Error {
    let now = Timestamp::now();
    let Some(until) = autorag_google::retry_time(&error.detail).filter(|until| *until > now) else { return error };
    let until = until.min(Timestamp::from_millis(now.millis() + MAX_MILLIS));
    state::set(KEY, &until).err().unwrap_or_else(|| locked(until))
}

fn locked(until: Timestamp) -> Error {
    report::time_left(Duration::from_millis(until.millis().abs_diff(Timestamp::now().millis())));
    Error::new(ErrorKind::RateLimited, format!("Gmail refuses the account until {until}")).reason("locked")
}
