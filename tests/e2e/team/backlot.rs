//! Against services that other people wrote.
