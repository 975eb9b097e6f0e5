//! The calls into the host: the real one inside a component, an in-memory one in a native build.

#[cfg(all(target_family = "wasm", feature = "connector"))]
pub mod wasm;

#[cfg(not(all(target_family = "wasm", feature = "connector")))]
pub(crate) use crate::testing::calls::*;
#[cfg(all(target_family = "wasm", feature = "connector"))]
pub(crate) use wasm::*;
