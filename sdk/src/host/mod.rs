//! The calls into the host: the real one inside a component, an in-memory one in a native build.

#[cfg(target_family = "wasm")]
pub mod wasm;

#[cfg(not(target_family = "wasm"))]
pub(crate) use crate::testing::calls::*;
#[cfg(target_family = "wasm")]
pub(crate) use wasm::*;
