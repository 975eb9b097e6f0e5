//! Quantised vectors in a memory-mapped file, and the scan that finds the nearest.

mod code;
mod file;
mod index;
#[cfg(test)]
mod tests;

pub use file::{VectorWriter, Vectors};
pub use index::{Coverage, Nearest, VectorIndex};
