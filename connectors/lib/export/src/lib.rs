//! What connectors of an app's own chat exports share, so that each is little more than its parser.
//!
//! A plan [`find`]s the files, groups them into [`Chat`]s, and has the [`Selection`] make a partition of each. A sync
//! [opens](Chat::open) its chat and [reads](Chat::read_changed) the files that have changed. [`transcript`] does all
//! of that for text exports, which have no ids.
//!
//! The manifest needs hints for `no-export`, `not-an-export`, `unknown-chat`, `bad-zip`, and what a [`SkipCounts`] counts.

mod chat;
mod files;
mod selection;
pub mod transcript;
mod zone;

pub use chat::{Chat, SkipCounts};
pub use files::{File, NOT_AN_EXPORT, Search, find, is_named_as_text};
pub use selection::{Selection, tidy};
pub use zone::{instant, zone_named};
