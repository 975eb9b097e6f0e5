//! Where one conversation ends and the next begins.

use autorag_sdk::Timestamp;

use crate::Message;

const MINUTE: i64 = 60_000;
const DAY: i64 = 24 * 60 * MINUTE;

/// Pairs of (messages so far, length of the silence that ends the conversation). Longer conversations end after shorter
/// silences. Only earlier messages count, so a new message never moves an existing boundary.
const ENDINGS: [(usize, i64); 3] = [(1, 60 * MINUTE), (30, 5 * MINUTE), (100, 0)];

/// The midnight (UTC) at or before `time`. No conversation crosses it.
pub fn day_start(time: Timestamp) -> Timestamp {
    Timestamp::from_millis(time.millis().saturating_sub(time.millis().rem_euclid(DAY)))
}

/// The first midnight (UTC) after `time`.
pub fn day_end(time: Timestamp) -> Timestamp {
    Timestamp::from_millis(day_start(time).millis().saturating_add(DAY))
}

/// Cuts messages, which are in order, into conversations.
pub(crate) fn split(messages: &[Message]) -> impl Iterator<Item = &[Message]> {
    let mut rest = messages;
    std::iter::from_fn(move || {
        let length = (1..rest.len()).find(|&length| ends(length, rest[length - 1].time, rest[length].time));
        rest.split_off(..length.unwrap_or(rest.len())).filter(|conversation| !conversation.is_empty())
    })
}

/// Whether a conversation of `length` messages ends between two times.
pub(crate) fn ends(length: usize, last: Timestamp, next: Timestamp) -> bool {
    let silence = next.millis().saturating_sub(last.millis());
    day_start(last) != day_start(next) || ENDINGS.iter().any(|&(messages, wait)| length >= messages && silence >= wait)
}
