//! The limit on open files and sockets.

use std::{fmt::Debug, io};

const WANTED: u64 = 65_536;

/// The lowest default among the systems, for when the limit cannot be read or raised.
const ASSUMED: u64 = 256;

/// The codes for a process, and for a system, that has no descriptor left.
const NONE_LEFT: [i32; 2] = if cfg!(windows) { [4, 10024] } else { [24, 23] };

/// Raises the soft limit as far as is useful and allowed, and answers with it.
pub fn raise_descriptor_limit() -> usize {
    rlimit::increase_nofile_limit(WANTED).unwrap_or(ASSUMED).min(WANTED) as usize
}

/// Whether an error comes from a lack of descriptors. Libraries often keep only the system's text, so that is compared.
pub fn is_lack_of_descriptors(error: &dyn Debug) -> bool {
    let text = format!("{error:?}");
    NONE_LEFT.into_iter().any(|code| {
        let known = io::Error::from_raw_os_error(code).to_string();
        text.contains(known.split_once(" (").map_or(&*known, |(message, _)| message))
    })
}

#[test]
fn a_lack_of_descriptors_is_known_however_it_is_wrapped() {
    let lack = io::Error::from_raw_os_error(NONE_LEFT[0]);
    assert!(is_lack_of_descriptors(&lack) && is_lack_of_descriptors(&io::Error::other(lack.to_string())));
    assert!(!is_lack_of_descriptors(&io::Error::from_raw_os_error(2)));
}
