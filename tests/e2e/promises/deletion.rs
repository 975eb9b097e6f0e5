//! No mishap deletes a document, and a purged one stays out.
