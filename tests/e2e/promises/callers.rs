//! A caller gets its own grant and its own data, and is told the truth about both.
