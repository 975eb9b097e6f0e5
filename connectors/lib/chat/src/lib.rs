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
//! # use autorag_chat::{Channel, Delivery, File, Ledger, Message, Source, day_start};
//! # use autorag_sdk::{Result, SyncRun, TimeRange, Timestamp};
//! # fn fetch_since(_: Timestamp) -> Result<Vec<Message>> { Ok(Vec::new()) }
//! # fn download(_: &File) -> Result<Vec<u8>> { Ok(Vec::new()) }
//! # fn sync(run: &mut SyncRun, last_sync: Timestamp) -> Result<()> {
//! let mut channel = Channel::new("channels", "C024BE91L", "general")
//!     .decorate(|document, first| document.url(format!("https://chat.example/C024BE91L/{}", first.id)));
//! channel.follow_renames(run)?;
//! let mut delivery = Delivery::new(Ledger::open(run, channel, Source::Api)?, Some(download));
//!
//! let start = day_start(last_sync);
//! run.begin_listing(TimeRange::since(start));
//! let drafts = delivery.ledger.conversations(run, fetch_since(start)?)?;
//! delivery.put_changed(run, drafts)?;
//! run.end_listing();
//! delivery.finish(run)
//! # }
//! ```
//!
//! To deliver a long history as it is read, hand over only the days that are read whole, and checkpoint that bound.
//! Going back in time those are the messages from [`day_end`] of the oldest one seen; going forward, the ones before
//! [`day_start`] of the newest.
//!
//! # From exports
//!
//! [`ExportHistory`] merges them by message id, and loses nothing when one is replaced by a shorter one.
//!
//! # Purges
//!
//! Words are saved only as a document's [`Content`], which a purge deletes. The [`Ledger`] has ids and times, and keeps a
//! purged document's messages from coming back in another.

mod channel;
mod content;
mod conversation;
mod export;
mod files;
mod ledger;
mod message;
mod render;
#[cfg(test)]
mod tests;

pub use channel::Channel;
pub use content::Content;
pub use conversation::{day_end, day_start};
pub use export::{ExportHistory, exports_hold_all_of};
pub use files::{Delivery, Draft, File};
pub use ledger::{Ledger, Source};
pub use message::Message;
use render::put_changed;
