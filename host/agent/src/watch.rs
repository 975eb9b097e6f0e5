//! Following a question while it is answered, and cancelling it.

use std::fmt;

use autorag_model::text::one_line;

/// What `ask` is doing.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// The orchestrator is planning.
    Planning,
    /// An explorer has begun this assignment.
    Exploring(&'a str),
    /// An explorer is using this tool.
    Using(&'a str),
    /// The orchestrator is weighing the findings.
    Answering,
}

/// Whoever waits for an answer.
#[derive(Clone, Copy)]
pub struct Watch<'a> {
    /// Is told of each step.
    pub on_progress: &'a (dyn Fn(Progress<'_>) + Sync),
    /// Once this is true, calls of models are broken off and no more are made.
    pub is_cancelled: &'a (dyn Fn() -> bool + Sync),
}

impl Default for Watch<'_> {
    fn default() -> Self {
        Self { on_progress: &|_| {}, is_cancelled: &|| false }
    }
}

impl fmt::Display for Progress<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Planning => write!(formatter, "planning"),
            Self::Exploring(assignment) => write!(formatter, "exploring: {:.60}", one_line(assignment)),
            Self::Using(tool) => write!(formatter, "using {tool}"),
            Self::Answering => write!(formatter, "weighing the findings"),
        }
    }
}
