//! Mail that moves, or changes while it is read, is neither lost nor exposed.
