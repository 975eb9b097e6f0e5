//! What is the same for every chat service: messages become documents, with scopes that follow a rename.
//!
//! A thread is one document. Other messages are grouped into *conversations*, so that a hit has its context.
//! **No conversation crosses midnight UTC**, and how a day is cut depends on that day's messages alone. So any run of
//! whole days gives the same documents, in whatever order and however often it is read, and can be swept by a listing
//! over just those days.
//!
//! # From an API
//!
//! ```no_run
//! # use autorag_chat::{Channel, Message, day_start, put_changed};
//! # use autorag_sdk::{Result, SyncRun, TimeRange, Timestamp};
//! # fn fetch_since(_: Timestamp) -> Result<Vec<Message>> { Ok(Vec::new()) }
//! # fn sync(run: &mut SyncRun, last_sync: Timestamp) -> Result<()> {
//! let mut channel = Channel::new("channels", "C024BE91L", "general")
//!     .decorate(|document, first| document.url(format!("https://chat.example/C024BE91L/{}", first.id)));
//! channel.follow_renames(run)?;
//!
//! let start = day_start(last_sync);
//! run.begin_listing(TimeRange::since(start));
//! put_changed(run, channel.documents(fetch_since(start)?));
//! run.end_listing();
//! # Ok(()) }
//! ```
//!
//! To deliver a long history as it is read, hand over only the days that are read whole, and checkpoint that bound.
//! Going back in time those are the messages from [`day_end`] of the oldest one seen; going forward, the ones before
//! [`day_start`] of the newest.
//!
//! For the text of attached files, make [`Channel::drafts`] and hand them to a [`Delivery`].
//!
//! # From exports
//!
//! [`ExportHistory`] merges them by message id, and loses nothing when one is replaced by a shorter one.

mod channel;
mod conversation;
mod export;
mod files;
mod message;
mod render;
#[cfg(test)]
mod tests;

pub use channel::Channel;
pub use conversation::{day_end, day_start};
pub use export::ExportHistory;
pub use files::{Delivery, Draft, File};
pub use message::Message;
pub use render::put_changed;
