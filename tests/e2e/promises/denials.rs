//! A denial holds below its scope, through a move, and while a source is half read.
