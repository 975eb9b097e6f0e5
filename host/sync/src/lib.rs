//! Everything that writes to the stores: refreshes and their schedules, extraction, embedding and maintenance.
//!
//! It knows nothing of callers or their grants.

mod auth;
mod catalog;
mod embed;
mod extract;
mod indexer;
mod maintenance;
mod original;
mod refresh;
mod scans;
mod schedule;
mod scheduler_lock;
mod workers;

pub use auth::Account;
pub use embed::{EmbedOptions, EmbedReceipt};
pub use indexer::Indexer;
pub use maintenance::{
    ImportOptions, IndexAction, IndexReport, Maintenance, PurgeOptions, Replaced, StoreOutcome, StoreReport,
};
pub use refresh::{InstanceReceipt, Observer, Progress, Receipt, RefreshOptions, RunRecord, Silent, StopSignal};
pub use scans::{OcrOptions, OcrReceipt};
pub use schedule::{Activity, RunProgress, RunState, Scheduler};
