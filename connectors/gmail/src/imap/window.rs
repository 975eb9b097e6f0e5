//! Servers that show only a folder's newest messages, and count only those. What lies before that window is not gone.
//!
//! IMAP has no word for a window, so it is told by its signs. A wrong suspicion only delays the deletion of a folder's
//! oldest mail, and ends when the folder's size changes.

use autorag_sdk::{Result, report, state};
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use crate::config::Config;

const KEY: &str = "window";
/// No server's window is smaller, and very small folders often lose their oldest message and gain another.
const MIN_SIZE: u32 = 25;
/// By default these show the last 30 days, which leaves no sign.
const LIMITED_BY_AGE: [&str; 4] = [".163.com", ".126.com", ".yeah.net", ".qq.com"];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Window {
    pub first_uid: u32,
    size: u32,
    /// How often it has been seen to move.
    moves: u32,
}

/// What the server says of a folder now.
pub struct View {
    pub size: u32,
    pub first_uid: Option<u32>,
    /// The folder's size by `STATUS`, which some servers do not cap.
    pub counted: Option<u32>,
    /// The same of the account's largest folder.
    pub largest: u32,
    /// The server's `MESSAGELIMIT`, unless it has promised to show all.
    pub limit: Option<u32>,
}

impl Window {
    pub fn load() -> Result<Option<Self>> {
        state::get(KEY)
    }

    pub fn save(window: Option<Self>) -> Result<()> {
        match window {
            Some(window) => state::set(KEY, &window)?,
            None => state::remove(KEY),
        }
        Ok(())
    }

    pub fn was_seen_in(partition: &str) -> bool {
        matches!(state::of::<Self>(partition, KEY), Ok(Some(_)))
    }

    /// The window that the folder may have now. `ledger` and `earlier` are as the last sync left them.
    pub fn detect(config: &Config, view: &View, ledger: &Ledger, earlier: Option<Self>) -> Option<Self> {
        let (size, first_uid) = (view.size, view.first_uid.unwrap_or(u32::MAX));
        if first_uid == 1 {
            return None;
        }
        let is_limited_by_age = LIMITED_BY_AGE.iter().any(|domain| host(config).ends_with(domain));
        if config.whole_folders.is_some() || is_limited_by_age {
            return Some(Self { first_uid, size, moves: 0 }).filter(|_| config.whole_folders != Some(true));
        }

        let counted = view.counted.unwrap_or(size);
        // A limit holds for the whole account, so a larger folder rules it out.
        let is_possible = size >= MIN_SIZE && (counted > size || view.largest <= size || is_near(view.largest, size));
        let is_cap =
            view.limit == Some(size) || is_possible && (is_round(size) || counted > size && !is_near(counted, size));

        let shown_before = ledger.entries().range(earlier.map_or(0, |earlier| earlier.first_uid)..);
        let size_before = shown_before.clone().count() as u32;
        let has_moved = shown_before.map(|(uid, _)| *uid).next().is_some_and(|first_before| {
            let was_pushed_out = first_uid > first_before && size >= size_before;
            let was_refilled = first_uid < first_before && size == size_before;
            is_possible && (was_pushed_out || was_refilled)
        });

        // With two signs the window is certain, so a slightly different count must not delete all the older mail.
        let lasting = earlier.filter(|earlier| match earlier.moves {
            0 => false,
            1 if !is_round(earlier.size) => size == earlier.size,
            _ => is_near(size, earlier.size),
        });
        let window = lasting.unwrap_or(Self { first_uid, size, moves: 0 });
        let window = Self { first_uid, moves: window.moves.saturating_add(has_moved.into()), ..window };
        Some(window).filter(|window| is_cap || window.moves > 0)
    }
}

/// The sizes that people choose for a limit. Daum's is 400, Naver's up to 5,000 and Yahoo's 10,000.
fn is_round(size: u32) -> bool {
    size.is_multiple_of(if size < 1000 { 50 } else { 500 }) || size >= 1024 && size.is_power_of_two()
}

pub fn is_near(size: u32, other: u32) -> bool {
    size.abs_diff(other) <= other / 20
}

fn host(config: &Config) -> String {
    config.host.as_deref().unwrap_or_default().to_ascii_lowercase()
}

/// Counts a folder with a window, under the hint that says what to change at its provider.
pub fn report(config: &Config, is_gmail: bool) {
    let is_at = |domains: &[&str]| domains.iter().any(|domain| host(config).ends_with(domain));
    if is_gmail {
        report::part_unread("window-gmail", 1);
    } else if is_at(&[".yahoo.com", ".aol.com"]) {
        report::part_unread("window-yahoo", 1);
    } else if is_at(&[".naver.com"]) {
        report::part_unread("window-naver", 1);
    } else if is_at(&[".daum.net"]) {
        report::part_unread("window-daum", 1);
    } else if is_at(&LIMITED_BY_AGE) {
        report::part_unread("window-days", 1);
    } else {
        report::part_unread("window", 1);
    }
}
