//! A numbered, cited block of passages for a prompt. It needs no language model.

mod block;
mod policy;

use autorag_model::{
    config::{Citations, ContextConfig, Policy},
    diagnostic::{Code, Diagnostic, Severity},
    error::Error,
    query::as_words,
    text::counted,
};
use autorag_search::SearchRequest;
pub use policy::Reason;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::block::Passage;
use crate::{
    reader::Reader,
    summary::DocumentSummary,
    text::{line_at, line_span},
    tokens::estimate,
};

/// A message may hold a long paste, of which so many bytes at each end are searched for.
const SEARCHED_END_BYTES: usize = 2048;
const MAX_TOP_K: usize = 100;

/// What to make a block for. What is left out is as the config's `context` says.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ContextRequest {
    /// The user's message, or a query.
    pub query: String,
    /// The most tokens in the block. The default is 4000.
    #[schemars(range(min = 1))]
    pub max_tokens: Option<usize>,
    /// How many documents to draw on. The default is 5.
    #[schemars(range(min = 1))]
    pub top_k: Option<usize>,
    /// Only this scope and what lies below it, or a glob over scopes.
    pub scope: Option<String>,
    /// append numbers the passages and lists their sources, hidden only numbers them, and none does neither.
    pub citations: Option<Citations>,
    /// auto retrieves only if the message asks for something.
    pub policy: Option<Policy>,
    /// Retrieve whatever the policy says.
    #[serde(default)]
    pub force: bool,
    /// Retrieve nothing whatever the policy says.
    #[serde(default)]
    pub skip: bool,
}

/// A block for a prompt.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ContextBlock {
    /// Whether a search was made.
    pub retrieved: bool,
    /// Why, or why not.
    pub reason: Reason,
    /// The text for the prompt. It is empty if nothing was searched for or found.
    pub context: String,
    /// Where each passage is from, unless `citations` is `none`.
    pub citations: Vec<Citation>,
    /// An estimate of the tokens in `context`, which errs on the high side.
    pub tokens: usize,
    /// What `feedback` takes, with the passages' numbers.
    pub session_id: Option<String>,
    /// Why passages may be missing.
    pub diagnostics: Vec<Diagnostic>,
    /// The sources that it shows, whatever `citations` is, for an audit log.
    #[serde(skip)]
    pub sources: Vec<String>,
}

/// Where a passage is from.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Citation {
    /// The passage's number in the block.
    pub number: usize,
    /// Its document.
    #[serde(flatten)]
    pub document: DocumentSummary,
    /// Its first and last line in the document.
    pub lines: [usize; 2],
}

impl ContextRequest {
    /// A request with all defaults.
    pub fn new(query: impl Into<String>) -> Self {
        Self { query: query.into(), ..Self::default() }
    }

    fn decide(&self, config: &ContextConfig) -> Result<Reason, Error> {
        Ok(match (self.force, self.skip, self.policy.unwrap_or(config.policy)) {
            (true, true, _) => return Err(Error::argument("skip", "give either force or skip")),
            (true, ..) => Reason::Forced,
            (_, true, _) => Reason::Skipped,
            (.., Policy::Always) => Reason::Always,
            (.., Policy::Never) => Reason::Never,
            _ => policy::decide(&self.query, config),
        })
    }
}

impl Reader {
    /// A block of the best passages for a message, if it asks for any. `config` gives the defaults.
    pub fn context(&self, request: &ContextRequest, config: &ContextConfig) -> Result<ContextBlock, Error> {
        let max_tokens = request.max_tokens.unwrap_or(config.max_tokens);
        if request.top_k.is_some_and(|top_k| !(1..=MAX_TOP_K).contains(&top_k)) {
            return Err(Error::argument("topK", format!("give a number from 1 to {MAX_TOP_K}")));
        }
        let top_k = self.caller().top_k(self.config(), request.top_k, config.top_k)?;
        let reason = request.decide(config)?;
        let mut block = ContextBlock {
            retrieved: reason.retrieves(),
            reason,
            context: String::new(),
            citations: Vec::new(),
            tokens: 0,
            session_id: None,
            diagnostics: Vec::new(),
            sources: Vec::new(),
        };
        if !block.retrieved {
            return Ok(block);
        }

        let mut search = SearchRequest::new(as_words(&policy::ends(&request.query, SEARCHED_END_BYTES)));
        (search.top_k, search.scope, search.remember) = (Some(top_k), request.scope.clone(), false);
        let found = self.search(&search)?;
        let mut warn =
            |message: String| block.diagnostics.push(Diagnostic::new(Code::QueryWarning, Severity::Warning, message));
        if request.query.len() > 2 * SEARCHED_END_BYTES {
            warn(format!("only the first and last {SEARCHED_END_BYTES} bytes of the message were searched for"));
        }
        let (mut passages, mut diagnostics) = (Vec::new(), found.diagnostics);
        for hit in found.results {
            match self.open(&hit.source) {
                Ok(opened) => passages.extend(opened.map(|(document, chunk)| Passage {
                    shown: document.chunk(chunk),
                    hit,
                    document,
                    chunk,
                })),
                Err(diagnostic) => diagnostics.push(diagnostic),
            }
        }
        let (style, offered) = (request.citations.unwrap_or(config.citations), passages.len());
        let context = block::fill(&mut passages, style, max_tokens);
        if passages.len() < offered {
            warn(format!(
                "{} did not fit into {max_tokens} tokens; raise maxTokens or lower topK",
                counted((offered - passages.len()) as u64, "hit")
            ));
        }

        (block.tokens, block.context) = (estimate(&context), context);
        block.diagnostics.extend(diagnostics);
        block.session_id = self.open_session(&search.query, passages.iter().map(|passage| (&passage.hit).into()));
        block.sources = passages.iter().map(|passage| passage.hit.source.clone()).collect();
        let cite = |(number, Passage { hit, document, shown, .. }): (usize, Passage<'_>)| Citation {
            number,
            document: DocumentSummary::of_hit(hit),
            lines: line_span(line_at(&document.text, shown.start), &document.text[shown]),
        };
        block.citations.extend((1..).zip(passages).filter(|_| style != Citations::None).map(cite));
        Ok(block)
    }
}
