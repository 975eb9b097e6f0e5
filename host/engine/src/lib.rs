//! autorag-host as a library: refresh the datasources of a config, and search them as one caller.
//!
//! ```no_run
//! use autorag_engine::{Engine, RefreshOptions, SearchRequest, Silent, setup};
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = Engine::new(setup::load(Some("config.json".as_ref()))?)?;
//! let receipt = engine.refresh(&RefreshOptions::default(), std::sync::Arc::new(Silent))?;
//! assert!(receipt.ok);
//! for hit in engine.reader(None)?.search(&SearchRequest::new("roof inspection"))?.results {
//!     println!("{} {}", hit.source, hit.title);
//! }
//! # Ok(()) }
//! ```
//!
//! Every call blocks. From async code, use your runtime's `spawn_blocking`.

pub mod ask;
mod auth;
mod catalog;
mod context;
mod engine;
mod explain;
mod extract;
mod freshness;
mod grants;
mod instance;
mod live;
mod maintenance;
mod memory;
mod ownership;
mod query;
mod refresh;
mod schedule;
mod semantic;
pub mod setup;
mod status;
pub mod tools;
mod workspace;

pub use auth::Account;
pub use autorag_model as model;
pub use autorag_sandbox as sandbox;
pub use catalog::{Builtin, builtins, find_builtin, sha256};
pub use context::{Citation, ContextBlock, ContextRequest, Reason};
pub use engine::Engine;
pub use explain::Explanation;
pub use live::Live;
pub use maintenance::{ImportOptions, IndexAction, IndexReport, PurgeOptions, Replaced, StoreOutcome, StoreReport};
pub use memory::{Adjustment, Feedback, FeedbackReceipt, Verdict, Verdicts};
pub use query::{AlsoIn, Hit, Reader, Scoring, SearchRequest, SearchResponse};
pub use refresh::{
    FileCount, InstanceReceipt, Observer, Progress, Receipt, RefreshOptions, RunRecord, Silent, Stopper, Trigger,
};
pub use schedule::{Activity, Listener, RunProgress, RunState, Scheduler};
pub use semantic::{EmbedEvent, EmbedOptions, EmbedReceipt, EmbedWatcher};
pub use status::{InstanceStatus, ScopeCount, SemanticSearch, Status};
pub use workspace::workspaces_of_broken_config;
