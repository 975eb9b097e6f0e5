//! Receipts and status say what is so.
