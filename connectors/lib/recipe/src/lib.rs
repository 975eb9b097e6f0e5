//! The shape of a recipe, which the host reads and the interpreter runs. `docs/reference/recipes.md` is the reference.
//!
//! The doc comments become the JSON Schema's descriptions.

mod one_or_many;
pub mod syntax;

use std::collections::BTreeMap;

pub use one_or_many::OneOrMany;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// A Jinja template, or a list or map of them. Null stands for none.
pub type Template = Value;

/// A Jinja expression, without braces.
pub type Expression = String;

/// What the host hands the interpreter as its config.
#[derive(Deserialize, JsonSchema)]
pub struct Job {
    /// What to run.
    pub recipe: Recipe,
    /// The line of each template, by its text.
    pub lines: BTreeMap<String, u64>,
    /// Whether any template uses `since`.
    pub is_incremental: bool,
    /// The operator's `connector` object.
    pub settings: Map<String, Value>,
}

/// A REST or GraphQL source for autorag-host.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Recipe {
    /// The skill's name: lower-case letters, digits and `-`.
    pub name: String,
    /// What the source holds and how to search it, written for an agent's prompt.
    pub description: String,
    /// The recipe's own version, in quotes.
    pub version: Option<String>,
    /// Raise it when ids or texts change, to force a full sync.
    pub data_version: Option<u32>,
    /// An instance's default tags. Start with the name, and add `pii` for personal data.
    pub tags: Option<Vec<String>>,
    /// The default cron schedule.
    pub schedule: Option<String>,
    /// The default time between two listings of everything.
    pub reconcile_hours: Option<u32>,
    /// How many partitions are synced at once.
    pub parallelism: Option<u32>,
    /// Hints for the operator, by the key that `fail` takes.
    #[serde(default)]
    pub reasons: BTreeMap<String, String>,
    /// The ways to connect that `add` offers, as in a manifest.
    pub setup: Option<Vec<Value>>,
    /// The first segments of the scopes that people are not told of.
    #[serde(default)]
    pub concealed_scopes: Vec<String>,
    /// How far `since` lies before the last sync. The default is 10.
    pub overlap_minutes: Option<u32>,
    /// Each setting's JSON Schema, which may have `default` and `required: true`.
    #[serde(default)]
    pub settings: BTreeMap<String, Map<String, Value>>,
    /// The credential that the host attaches, as in a manifest: `{scheme: bearer, env: MY_TOKEN}`.
    pub auth: Option<Map<String, Value>>,
    /// What all requests share.
    #[serde(default)]
    pub http: Http,
    /// An expression that is true only if the token was accepted.
    pub login: Option<Expression>,
    /// Requests that templates can call, by name and parameters: `comments(issue)`.
    pub requests: BTreeMap<String, Request>,
    /// Templates that others can call, by name and parameters.
    #[serde(default)]
    pub functions: BTreeMap<String, Template>,
    /// The parts of the source that sync side by side and fail alone.
    pub partitions: Option<Partitions>,
    /// How items become documents: one block for each kind of item.
    pub documents: OneOrMany<Documents>,
    /// Who belongs to the audiences that documents name.
    #[serde(default)]
    pub audiences: OneOrMany<Audiences>,
}

/// What all requests share.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Http {
    /// The default of the setting `baseUrl`.
    pub base: Option<String>,
    /// Headers of every request.
    pub headers: BTreeMap<String, Template>,
    /// The paging of every list that has none of its own.
    pub paging: Option<Paging>,
    /// The default pace.
    pub requests_per_second: Option<f64>,
    /// An expression that is true of an answer that says to slow down.
    pub rate_limited: Option<Expression>,
    /// Routes beside those of the requests, such as `GET /files/**`.
    pub allow: Vec<String>,
    /// Further entries of a manifest's `needs.http`.
    pub others: Vec<Value>,
}

/// A request, which only reads.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    /// The path of a GET, below `baseUrl`.
    pub get: Option<String>,
    /// The path of a POST, below `baseUrl`.
    pub post: Option<String>,
    /// Query parameters. One that is none or empty is left out.
    pub query: BTreeMap<String, Template>,
    /// Headers. One that is none or empty is left out.
    pub headers: BTreeMap<String, Template>,
    /// The JSON body of a POST.
    pub body: BTreeMap<String, Template>,
    /// The GraphQL query of a POST.
    pub graphql: Option<String>,
    /// The query's variables.
    pub variables: BTreeMap<String, Template>,
    /// An expression for the list in `answer`. With it, the call gives the items of all pages.
    pub items: Option<Expression>,
    /// How to get the next page. The default is the `Link` header, or a GraphQL connection's cursor.
    pub paging: Option<Paging>,
    /// Statuses that mean "there is none", and not a failure.
    pub missing: Vec<u16>,
}

/// How to get the next page. Give one of `link`, `cursor`, `offset` and `page`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paging {
    /// An expression for the next page's address.
    pub link: Option<Expression>,
    /// An expression for the next page's cursor.
    pub cursor: Option<Expression>,
    /// The parameter that takes the cursor.
    pub param: Option<String>,
    /// The parameter that takes the number of items so far.
    pub offset: Option<String>,
    /// The parameter that takes the page's number.
    pub page: Option<String>,
    /// The first page's number. The default is 1.
    pub first: Option<u64>,
    /// An expression that is true on the last page.
    pub last: Option<Expression>,
}

/// The loops and the condition of a block.
#[derive(Clone, Copy)]
pub struct Each<'a> {
    /// Clauses such as `issue in issues()`, the outermost first.
    pub loops: &'a [String],
    /// What must hold.
    pub condition: Option<&'a str>,
}

/// Declares blocks that take `for` and `if`. Serde's `flatten` would let a mistyped key pass.
macro_rules! blocks {
    ($($(#[$about:meta])* $name:ident { $($fields:tt)* })*) => {$(
        $(#[$about])*
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// `NAME in LIST`, or a list of such clauses, one loop within the other.
            #[serde(default, rename = "for")]
            loops: OneOrMany<String>,
            /// An expression that must be true.
            #[serde(rename = "if")]
            condition: Option<Expression>,
            $($fields)*
        }

        impl $name {
            /// Its loops and its condition.
            pub fn each(&self) -> Each<'_> {
                Each { loops: &self.loops, condition: self.condition.as_deref() }
            }
        }
    )*};
}

blocks! {
    /// A list that a template makes.
    Comprehension {
        /// Each element.
        pub value: Template,
    }

    /// The parts of the source. One that fails `if` is deleted.
    Partitions {
        /// The same in every refresh.
        pub id: Template,
        /// What the operator's terminal calls it.
        #[serde(default)]
        pub name: Template,
        /// While this stays the same, the partition has no news.
        #[serde(default)]
        pub version: Template,
        /// An expression that is true if the partition with this `id`, which is no longer listed, is deleted.
        pub gone: Option<Expression>,
    }

    /// How one kind of item becomes a document.
    Documents {
        /// Unique in the instance, and never changing.
        pub id: Template,
        /// Changes whenever the document does. The default is a hash of the listed item.
        #[serde(default)]
        pub version: Template,
        /// An expression that is true of an item in the bin.
        pub deleted: Option<Expression>,
        /// The names of the folders in which it lies. Access is granted by them.
        #[serde(default)]
        pub scope: Template,
        /// What `label:` finds.
        #[serde(default)]
        pub labels: Template,
        /// The ids of the audiences to all of which a reader must belong.
        #[serde(default)]
        pub audiences: Template,
        /// Shown with each hit.
        #[serde(default)]
        pub title: Template,
        /// The whole text. It is cut at blank lines and Markdown headings.
        #[serde(default)]
        pub text: Template,
        /// Where a person opens it.
        #[serde(default)]
        pub url: Template,
        /// Other words that find it.
        #[serde(default)]
        pub keywords: Template,
        /// Returned with each hit.
        #[serde(default)]
        pub metadata: BTreeMap<String, Template>,
        /// Documents that share this key are one thread.
        #[serde(default)]
        pub thread: Template,
        /// Documents that share this key follow one another in time.
        #[serde(default)]
        pub timeline: Template,
        /// When it was written.
        #[serde(default)]
        pub created: Template,
        /// When it was last edited.
        #[serde(default)]
        pub updated: Template,
        /// What `from:`, `to:` and `with:` find.
        #[serde(default)]
        pub people: OneOrMany<People>,
        /// The files that it carries.
        #[serde(default)]
        pub attachments: OneOrMany<Files>,
        /// The file that it is.
        pub file: Option<Files>,
    }

    /// People of a document.
    People {
        /// What they have to do with it.
        #[serde(default)]
        pub role: Role,
        /// Their name.
        #[serde(default)]
        pub name: Template,
        /// Their mail address.
        #[serde(default)]
        pub address: Template,
    }

    /// Files that the host turns into text.
    Files {
        /// The file's name.
        pub name: Template,
        /// The path or address that downloads it.
        pub get: String,
        /// Its media type.
        #[serde(default, rename = "type")]
        pub media_type: Template,
        /// Its size in bytes.
        #[serde(default)]
        pub size: Template,
    }

    /// Those who may read something.
    Audiences {
        /// The id by which documents name it.
        pub id: Template,
        /// Who belongs to it.
        pub members: OneOrMany<Members>,
    }

    /// Members of an audience. Each key that is not empty adds one.
    Members {
        /// A mail address that the service has verified.
        #[serde(default)]
        pub address: Template,
        /// An account, which the operator ties to a person.
        #[serde(default)]
        pub account: Template,
        /// A group whose members the service does not tell.
        #[serde(default)]
        pub group: Template,
        /// Everyone with an address at this domain.
        #[serde(default)]
        pub domain: Template,
        /// All members of the audience with this id.
        #[serde(default)]
        pub audience: Template,
        /// Everyone.
        #[serde(default)]
        pub everyone: bool,
    }
}

/// What a person has to do with a document.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// An author.
    #[default]
    From,
    /// A recipient.
    To,
    /// A recipient of a copy.
    Cc,
    /// A recipient of a blind copy.
    Bcc,
    /// Someone who is to work on it.
    Assignee,
    /// Someone who is invited to it.
    Attendee,
}
