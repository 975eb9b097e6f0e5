//! The README's three promises, under default settings and in ordinary use.

mod archives;
mod callers;
mod deletion;
mod denials;
mod mailboxes;
mod ownership;
mod receipts;
mod secrets;
