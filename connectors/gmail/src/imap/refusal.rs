//! What a server's refusal means, by its response code (RFC 5530) or by the words of a server that gives none.

use autorag_sdk::{Error, ErrorKind};

/// The error for a refused login or command, if every other command would be refused too.
pub fn lasting(refusal: &str) -> Option<Error> {
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| refusal.to_ascii_uppercase().contains(phrase));
    Some(if has(&["TOO MANY SIMULTANEOUS CONNECTIONS"]) {
        Error::new(ErrorKind::RateLimited, refusal).reason("connections")
    } else if has(&["[THROTTLED]", "[OVERQUOTA]", "[LIMIT]", "IS THROTTLED", "BANDWIDTH LIMITS"]) {
        Error::new(ErrorKind::RateLimited, refusal).reason("throttled")
    } else if has(&["AUTHENTICATED BUT NOT CONNECTED"]) {
        Error::new(ErrorKind::Auth, refusal).reason("not-connected")
    } else if has(&["[UNAVAILABLE]", "[INUSE]"]) {
        Error::new(ErrorKind::Unavailable, refusal).reason("refused")
    } else {
        return None;
    })
}
