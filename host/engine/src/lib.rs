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

mod engine;
mod last_used;
mod live;
mod schema;
pub mod setup;

pub use autorag_agent::{Citation, ContextBlock, ContextRequest, Reader, Reason, ask, tools};
pub use autorag_model::{
    error::{Error, ErrorKind},
    query::Sort,
    text::sha256,
    {self as model},
};
pub use autorag_sandbox as sandbox;
pub use autorag_search::{
    Adjustment, AlsoIn, Bearer, Caller, Channel, Conversation, CountBy, CountRequest, CountResponse, Explanation,
    FacetValue, Facets, Feedback, FeedbackReceipt, Group, Hit, InstanceStatus, LocatedText, MatchedBy, OriginalOf,
    Right, Role, ScopeCount, Scoring, SearchRequest, SearchResponse, Status, ThreadRequest, UnreadFile, Verdict,
    Verdicts,
};
pub use autorag_semantic::{EmbedEvent, EmbedWatcher};
pub use autorag_sync::*;
pub use autorag_workspace::{FileCount, Login, Records, StoreError, Trigger};
pub use engine::Engine;
pub use last_used::workspaces_of_broken_config;
pub use live::Live;
