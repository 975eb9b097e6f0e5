//! The tools that an agent is given, whatever carries the calls.
//!
//! A [`Tool`] takes JSON and answers with text for a model and JSON for a program. Each tool is also a typed function
//! of [`Reader`]. None takes an argument that could widen a grant, every answer has a bounded size, and only
//! `record_feedback` writes.

pub(crate) mod arguments;
mod chunks;
mod count;
mod datasources;
mod definitions;
mod document;
mod find;
mod findings;
mod grep;
mod instructions;
mod outline;
mod search;
mod thread;

use autorag_model::{
    error::{Error, ErrorKind},
    text::clip,
};
pub use autorag_search::Datasource;
use autorag_search::{CountRequest, SearchRequest, ThreadRequest};
pub use chunks::{AdjacentChunks, Chunk, GetAdjacentChunks};
pub use datasources::{DatasourceList, ListDatasources, LoadDatasourceSkill, Skill};
pub use definitions::{Definition, FindDefinition};
pub use document::{DocumentPage, GetDocument, LocatedLine};
pub use find::{DocumentList, FindDocuments};
pub use findings::{DocumentFindings, Findings};
pub use grep::{Grep, MatchingLine};
pub use instructions::instructions;
pub use outline::DefinitionKind;
use schemars::JsonSchema;
pub use search::{SearchResult, SearchResults};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
pub use thread::{Message, ThreadPage};

pub use crate::summary::DocumentSummary;
use crate::{
    reader::Reader,
    text::{Text, reveal_hidden_characters},
    watch::Watch,
};

/// The tools that search and read, which every caller and every explorer has.
pub static READING: &[Tool] = &[
    Tool::of::<SearchRequest>(),
    Tool::of::<GetDocument>(),
    Tool::of::<GetAdjacentChunks>(),
    Tool::of::<Grep>(),
    Tool::of::<FindDocuments>(),
    Tool::of::<FindDefinition>(),
    Tool::of::<ListDatasources>(),
    Tool::of::<LoadDatasourceSkill>(),
    Tool::of::<ThreadRequest>(),
    Tool::of::<CountRequest>(),
];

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
    is_offered: fn(&Reader) -> bool,
    input_schema: fn() -> Map<String, Value>,
    output_schema: fn() -> Map<String, Value>,
    call: Run,
}

type Run = fn(&Reader, Map<String, Value>, Watch<'_>) -> Result<Reply, Error>;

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

/// A tool's arguments.
pub(crate) trait Request: DeserializeOwned + JsonSchema {
    const NAME: &'static str;
    const DESCRIPTION: &'static str;
    const READ_ONLY: bool = true;
    type Answer: Answer;

    fn is_offered(_reader: &Reader) -> bool {
        true
    }

    fn run(&self, reader: &Reader) -> Result<Self::Answer, Error>;

    /// Only a slow tool has a use for `watch`.
    fn run_watched(&self, reader: &Reader, _watch: Watch<'_>) -> Result<Self::Answer, Error> {
        self.run(reader)
    }
}

pub(crate) trait Answer: Serialize + JsonSchema {
    fn write(&self, text: &mut Text);

    fn is_unfinished(&self) -> bool {
        false
    }
}

#[derive(Serialize, JsonSchema)]
struct WithNotice<A> {
    /// What the caller should know of this answer.
    notices: Vec<String>,
    #[serde(flatten)]
    answer: A,
}

impl Tool {
    pub(crate) const fn of<R: Request>() -> Self {
        Self {
            name: R::NAME,
            description: R::DESCRIPTION,
            read_only: R::READ_ONLY,
            is_offered: R::is_offered,
            input_schema: arguments::input_schema::<R>,
            output_schema: arguments::output_schema::<WithNotice<R::Answer>>,
            call: call::<R>,
        }
    }

    /// Whether this caller may use it.
    pub fn is_offered(&self, reader: &Reader) -> bool {
        (self.is_offered)(reader)
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> Map<String, Value> {
        (self.input_schema)()
    }

    /// The JSON Schema of [`Reply::json`]: its fields and their types, without what is inside those.
    pub fn output_schema(&self) -> Map<String, Value> {
        (self.output_schema)()
    }

    /// Runs it, and notes in the audit log what it shows. Arguments that it does not take are ignored, with a notice.
    pub fn call(&self, reader: &Reader, arguments: Map<String, Value>) -> Result<Reply, Error> {
        self.call_watched(reader, arguments, Watch::default())
    }

    /// [`Tool::call`], for a caller who follows its progress or may cancel it.
    pub fn call_watched(
        &self,
        reader: &Reader,
        arguments: Map<String, Value>,
        watch: Watch<'_>,
    ) -> Result<Reply, Error> {
        let audit = |sources: &[String]| reader.caller().audit(reader.config(), self.name, sources);
        if !self.read_only {
            audit(&[])?;
        }
        let reply = self.call_unaudited(reader, arguments, watch);
        if self.read_only {
            audit(reply.as_ref().map_or(&[], |reply| &reply.sources))?;
        }
        reply
    }

    /// For an explorer, whose question is audited as a whole.
    pub(crate) fn call_unaudited(
        &self,
        reader: &Reader,
        arguments: Map<String, Value>,
        watch: Watch<'_>,
    ) -> Result<Reply, Error> {
        if !self.is_offered(reader) {
            return Err(ErrorKind::Forbidden.because("the config does not offer this tool to this caller"));
        }
        // The message may quote an argument of any length.
        (self.call)(reader, arguments, watch).map_err(|error| error.kind.because(clip(&error.message, 500)))
    }
}

fn call<R: Request>(reader: &Reader, arguments: Map<String, Value>, watch: Watch<'_>) -> Result<Reply, Error> {
    let (request, ignored) = arguments::read::<R>(arguments)?;
    let answer = request.run_watched(reader, watch)?;
    let mut text = Text::default();
    answer.write(&mut text);
    ignored.into_iter().for_each(|notice| text.notice(notice));
    let is_unfinished = answer.is_unfinished();
    let mut json = serde_json::json!(WithNotice { notices: text.notices(), answer });
    reveal_hidden_characters(&mut json);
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
