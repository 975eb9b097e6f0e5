//! Which config a workspace belongs to, and which workspace a config had.

mod last_used;
mod owner;

pub(crate) use last_used::remember;
pub use last_used::workspaces_of_broken_config;
