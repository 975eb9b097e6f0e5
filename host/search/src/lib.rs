//! Answering one caller: retrieval, then the access filter, then the merger.
//!
//! A [`View`] is the only way to a document, and shows only what its [`Caller`] may see. A query starts no WASM and takes
//! no lock. All that it writes is its session, and it can do without that.

mod audit;
mod caller;
mod cancellation;
mod counts;
mod cursor;
mod datasources;
mod explain;
mod explain_person;
mod feedback;
mod freshness;
pub mod grep;
mod hit;
mod keywords;
mod locate;
mod memory;
mod merger;
mod open;
mod original;
mod person;
mod ranking;
mod readiness;
mod request;
mod scan;
mod search;
mod semantic;
mod status;
mod suggestion;
mod target;
mod threads;
mod view;
mod visible;

pub use caller::{Bearer, Caller, Channel, Right, Role};
pub use cancellation::Deadline;
pub use counts::{CountBy, CountRequest, CountResponse, FacetValue, Facets};
pub use datasources::Datasource;
pub use explain::{Explanation, explain};
pub use feedback::{Feedback, FeedbackReceipt, Verdict, Verdicts};
pub use hit::{AlsoIn, Hit, LocatedText, MatchedBy, Scoring, UnreadFile};
pub use memory::{Adjustment, Shown, forget};
pub use original::OriginalOf;
pub use readiness::check_readiness;
pub use request::{Group, SearchRequest, own_scope};
pub use scan::{Position, Scan, Scanned};
pub use search::SearchResponse;
pub use status::{InstanceStatus, ScopeCount, Status, status};
pub use threads::{Conversation, ThreadRequest};
pub use view::View;
pub use visible::Visible;
