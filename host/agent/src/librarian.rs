//! `get_context`, `ask` and `record_feedback`. An explorer is offered none of them.

use autorag_model::{config::Policy, error::Error};
use autorag_search::{Feedback, FeedbackReceipt, Right};

use crate::{
    ask,
    ask::AskRequest,
    context::{ContextBlock, ContextRequest},
    reader::Reader,
    text::Text,
    tools::{Answer, READING, Request, Tool},
    watch::Watch,
};

static LIBRARIAN: &[Tool] = &[Tool::of::<ContextRequest>(), Tool::of::<AskRequest>(), Tool::of::<Feedback>()];

/// What fits into one answer, beside its citations.
const MAX_CONTEXT_TOKENS: usize = 10_000;

impl Request for ContextRequest {
    const NAME: &'static str = "get_context";
    const DESCRIPTION: &'static str = "Get the best passages for a question as one numbered block, with the text \
        round each match, within a budget of at most 10000 tokens. It saves reading each search result.";
    type Answer = ContextBlock;

    fn run(&self, reader: &Reader) -> Result<ContextBlock, Error> {
        let config = &reader.config().context;
        let max_tokens = Some(self.max_tokens.unwrap_or(config.max_tokens).min(MAX_CONTEXT_TOKENS));
        // An agent that calls this has decided to retrieve.
        let request = Self { max_tokens, policy: self.policy.or(Some(Policy::Always)), ..self.clone() };
        reader.context(&request, config)
    }
}

impl Answer for ContextBlock {
    fn write(&self, text: &mut Text) {
        text.heading(if self.context.is_empty() { "No context." } else { "Context:" });
        self.context.lines().skip(2).for_each(|line| text.line("  ", line));
        self.sources.iter().for_each(|source| text.cite(source));
        text.diagnostics(&self.diagnostics);
        text.session(self.session_id.as_deref());
    }
}

impl Request for AskRequest {
    const NAME: &'static str = "ask";
    const DESCRIPTION: &'static str = "Have another model search and read for you, and get an answer whose quotations \
        are checked against the documents. It is slow and spends the operator's tokens, so search for simple things.";
    type Answer = ask::Answer;

    fn is_offered(reader: &Reader) -> bool {
        reader.config().agents.orchestrator.is_some() && reader.caller().may(reader.config(), Right::Ask)
    }

    fn run(&self, reader: &Reader) -> Result<ask::Answer, Error> {
        self.run_watched(reader, Watch::default())
    }

    fn run_watched(&self, reader: &Reader, watch: Watch<'_>) -> Result<ask::Answer, Error> {
        reader.ask_watched(self, watch)
    }
}

impl Answer for ask::Answer {
    fn is_unfinished(&self) -> bool {
        !self.ok
    }

    fn write(&self, text: &mut Text) {
        // The model has read untrusted text, so its words are untrusted too.
        text.heading("Answer:");
        text.lines(1, '|', &self.answer);
        for result in &self.results {
            text.item(format_args!("[{}]", result.number));
            text.field("summary", &result.summary);
            for evidence in &result.evidence {
                evidence.document.write(text, "", "");
                text.field("excerpt", &evidence.excerpt);
            }
        }
        self.sources.iter().for_each(|source| text.cite(source));
        text.diagnostics(&self.diagnostics);
        text.session(self.session_id.as_deref());
    }
}

impl Request for Feedback {
    const NAME: &'static str = "record_feedback";
    const DESCRIPTION: &'static str = "Say which numbered results of a search, a context or an answer helped and which \
        did not. Later searches that are like it are ranked accordingly.";
    const READ_ONLY: bool = false;
    type Answer = FeedbackReceipt;

    fn is_offered(reader: &Reader) -> bool {
        reader.config().memory && reader.caller().may(reader.config(), Right::Feedback)
    }

    fn run(&self, reader: &Reader) -> Result<FeedbackReceipt, Error> {
        reader.record_feedback(self)
    }
}

impl Answer for FeedbackReceipt {
    fn write(&self, text: &mut Text) {
        text.heading(format!("Verdicts recorded: {}.", self.applied));
        if self.skipped > 0 {
            text.notice(format!("Skipped: {}, whose documents have gone or cannot be read.", self.skipped));
        }
        if self.forgotten > 0 {
            text.notice(format!("The memory is full, so the oldest {} made room.", self.forgotten));
        }
        text.diagnostics(&self.diagnostics);
    }
}

impl Tool {
    /// The tool with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|tool| tool.name == name)
    }

    /// Every tool, whether or not a caller may use it.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        READING.iter().chain(LIBRARIAN)
    }
}
