//! A config's instances and their stores: what search and sync both start from. It starts no WASM.

mod file_count;
mod history;
mod instance;
mod last_refresh;
mod members;
mod owner;
mod ownership;
mod people;
mod provider;
mod stored;
mod warnings;
mod workspace;

pub use autorag_store::{Records, StoreError};
pub use file_count::FileCount;
pub use history::{Due, History, Trigger};
pub use instance::{Instance, PERSONAL_TAG, folder_name, store_of};
pub use last_refresh::{Continuation, IdleRefresh, LastRefresh};
pub use members::{Confirmation, Members, hash_of};
pub use owner::{is_same_file, owner_of};
pub use ownership::{builtin_paths, companion_key};
pub use people::Login;
pub use provider::{Provider, UNSUPPORTED_ADVICE};
pub use stored::StoredInstance;
pub use workspace::{Workspace, stores_of};
