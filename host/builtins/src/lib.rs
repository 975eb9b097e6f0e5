//! The built-in connectors and extractors, which `build.rs` compiles to WASM.

use autorag_model::builtins::{Builtin, Builtins};

include!(concat!(env!("OUT_DIR"), "/components.rs"));

/// All of them.
pub static BUILTINS: Builtins = Builtins { connectors: &CONNECTORS, extractors: &EXTRACTORS, interpreter: INTERPRETER };
