//! The formats of Hancom's word processor.
//!
//! Their stored title is not used: the program copies it from the first line at the first save and then keeps it, so
//! it is mostly that of some template.

pub mod hwp;
pub mod hwpx;

/// How an HWP 3 file begins, and the `FileHeader` stream of an HWP 5 file.
pub const SIGNATURE: &[u8] = b"HWP Document File";
