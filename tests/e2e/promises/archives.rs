//! Feeds and chat are the only copy: no edit deletes them, and a purge is for good.
