//! Each file of a mixed folder belongs to one source.
