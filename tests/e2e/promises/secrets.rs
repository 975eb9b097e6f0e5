//! Keys and credential files are left out.
