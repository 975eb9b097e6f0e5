//! The tools that an agent is given, whatever carries the calls.
//!
//! A [`Tool`] takes JSON and answers with text for a model and JSON for a program. Each tool is also a typed function
//! of [`Reader`]. None takes an argument that could widen a grant, every answer has a bounded size, and only
//! `record_feedback` writes.

pub(crate) mod arguments;
mod chunks;
mod datasources;
mod definitions;
mod document;
mod find;
mod findings;
mod grep;
mod instructions;
mod librarian;
mod outline;
mod search;
mod summary;
pub(crate) mod text;

use autorag_model::{
    config::{ConfigError, ProfileRights},
    diagnostic::Diagnostic,
};
pub use chunks::{AdjacentChunks, Chunk, GetAdjacentChunks};
pub use datasources::{Datasource, DatasourceList, ListDatasources, LoadDatasourceSkill, Skill};
pub use definitions::{Definition, FindDefinition};
pub use document::{DocumentPage, GetDocument, LocatedLine};
pub use find::{DocumentList, FindDocuments};
pub use findings::{DocumentFindings, Findings};
pub use grep::{Grep, MatchingLine};
pub use instructions::instructions;
pub use outline::DefinitionKind;
use schemars::JsonSchema;
pub use search::{SearchDocuments, SearchResult, SearchResults};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
pub use summary::DocumentSummary;

use self::text::Text;
use crate::{ContextRequest, Engine, Feedback, Reader, ask::AskRequest};

/// The tools that search and read, which every caller and every explorer has.
pub static READING: &[Tool] = &[
    Tool::of::<SearchDocuments>(),
    Tool::of::<GetDocument>(),
    Tool::of::<GetAdjacentChunks>(),
    Tool::of::<Grep>(),
    Tool::of::<FindDocuments>(),
    Tool::of::<FindDefinition>(),
    Tool::of::<ListDatasources>(),
    Tool::of::<LoadDatasourceSkill>(),
];

static LIBRARIAN: &[Tool] = &[Tool::of::<ContextRequest>(), Tool::of::<AskRequest>(), Tool::of::<Feedback>()];

/// How many bytes of JSON the items of one answer may take. Common agents refuse answers of over 25,000 tokens.
const ANSWER_BYTES: usize = 40_000;

/// One tool.
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// What a model is told of it.
    pub description: &'static str,
    /// Whether it changes nothing.
    pub read_only: bool,
    is_offered: fn(&Context<'_>) -> bool,
    input_schema: fn() -> Map<String, Value>,
    output_schema: fn() -> Map<String, Value>,
    call: fn(&Context<'_>, Map<String, Value>) -> Result<Reply, ToolError>,
}

/// On whose behalf a tool runs.
#[non_exhaustive]
pub struct Context<'a> {
    /// For settings. Whatever is read, is read through `reader`.
    pub engine: &'a Engine,
    /// The caller's view.
    pub reader: &'a Reader,
}

/// A tool's answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// For a model.
    pub text: String,
    /// The same for a program, as [`Tool::output_schema`] describes it.
    pub json: Value,
    /// The sources that it shows, for an audit log or for citations.
    pub sources: Vec<String>,
    /// Whether the tool did not finish its work. The text then says why, and has what there is.
    pub is_unfinished: bool,
}

/// Why a tool has no answer. The text is safe to show to the caller, and says what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// A mistake in the arguments.
    #[error(transparent)]
    Argument(#[from] ConfigError),
    /// The document is absent or denied.
    #[error("no document that this caller may see has that source; copy one from a search result")]
    NotFound,
    /// A store cannot be read.
    #[error("{}", .0.message)]
    Store(Diagnostic),
}

/// A tool's arguments.
trait Request: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const READ_ONLY: bool = true;
    type Answer: Answer;

    fn is_offered(_context: &Context<'_>) -> bool {
        true
    }

    fn run(&self, context: &Context<'_>) -> Result<Self::Answer, ToolError>;
}

trait Answer: Serialize + JsonSchema {
    fn write(&self, text: &mut Text);

    fn is_unfinished(&self) -> bool {
        false
    }
}

#[derive(Serialize, JsonSchema)]
struct Noticed<A> {
    /// What the caller should know of this answer.
    notices: Vec<String>,
    #[serde(flatten)]
    answer: A,
}

impl Tool {
    const fn of<R: Request>() -> Self {
        Self {
            name: R::NAME,
            description: R::DESCRIPTION,
            read_only: R::READ_ONLY,
            is_offered: R::is_offered,
            input_schema: arguments::input_schema::<R>,
            output_schema: arguments::output_schema::<Noticed<R::Answer>>,
            call: call::<R>,
        }
    }

    /// The tool with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|tool| tool.name == name)
    }

    /// Every tool, whether or not a caller may use it.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        READING.iter().chain(LIBRARIAN)
    }

    /// Whether this caller may use it.
    pub fn is_offered(&self, context: &Context<'_>) -> bool {
        (self.is_offered)(context)
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> Map<String, Value> {
        (self.input_schema)()
    }

    /// The JSON Schema of [`Reply::json`].
    pub fn output_schema(&self) -> Map<String, Value> {
        (self.output_schema)()
    }

    /// Runs it. Arguments that it does not take are ignored, and the answer says so.
    pub fn call(&self, context: &Context<'_>, arguments: Map<String, Value>) -> Result<Reply, ToolError> {
        if !self.is_offered(context) {
            return Err(ConfigError::general("the config does not offer this tool to this caller").into());
        }
        (self.call)(context, arguments).map_err(|error| match error {
            // It may quote an argument of any length.
            ToolError::Argument(error) => ConfigError::at(error.key, text::clip(&error.message, 500)).into(),
            other => other,
        })
    }
}

impl<'a> Context<'a> {
    /// The context of the caller whose view `reader` is.
    pub fn new(engine: &'a Engine, reader: &'a Reader) -> Self {
        Self { engine, reader }
    }

    /// `None` for the caller without a profile.
    fn rights(&self) -> Option<&ProfileRights> {
        self.engine.config().rights.get(self.reader.profile()?)
    }
}

fn call<R: Request>(context: &Context<'_>, arguments: Map<String, Value>) -> Result<Reply, ToolError> {
    let (request, ignored) = arguments::read::<R>(arguments)?;
    let answer = request.run(context)?;
    let mut text = Text::default();
    answer.write(&mut text);
    ignored.into_iter().for_each(|notice| text.notice(notice));
    let is_unfinished = answer.is_unfinished();
    let mut json = serde_json::json!(Noticed { notices: text.notices(), answer });
    text::reveal_hidden_characters(&mut json);
    let (text, sources) = text.finish();
    Ok(Reply { text, json, sources, is_unfinished })
}

/// How many of the first items fit into an answer. One always does.
fn fitting<T: Serialize>(items: impl IntoIterator<Item = T>) -> usize {
    let mut bytes = 0;
    let fits = |(index, item): &(usize, T)| {
        bytes += json_size(item);
        *index == 0 || bytes <= ANSWER_BYTES
    };
    items.into_iter().enumerate().take_while(fits).count()
}

fn json_size(item: &impl Serialize) -> usize {
    serde_json::to_vec(item).map_or(0, |json| json.len())
}
