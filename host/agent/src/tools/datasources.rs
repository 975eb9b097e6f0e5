//! `list_datasources` and `load_datasource_skill`. What a caller may not see is neither named nor counted.

use autorag_model::{
    diagnostic::Diagnostic,
    error::Error,
    scope::InstanceKey,
    text::{clip, counted, nfc},
};
use autorag_search::{Datasource, ScopeCount};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Answer, Request, arguments::bad_cursor, fitting};
use crate::{reader::Reader, text::Text};

/// What AutoRAG puts before a skill's name.
const SKILL_PREFIX: &str = "datasource-";

const LISTED_SCOPES: usize = 8;
const SCOPES_PER_PAGE: usize = 200;
const MAX_SCOPE_BYTES: usize = 1000;

const GUIDE: &str = "Search it with search_datasource_documents, and pass its root or one of its scopes as `scope`. A \
    scope takes in all below it; in a glob, * stays inside a segment and ** spans segments. In a query, \"a phrase\", \
    -word, from:NAME, label:NAME, after:DATE and before:DATE narrow the search.";

/// The arguments of `list_datasources`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ListDatasources {
    /// From the last answer, to go on where it was cut.
    pub cursor: Option<String>,
}

/// The arguments of `load_datasource_skill`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LoadDatasourceSkill {
    /// A name from list_datasources: <skill>/<instance>, or <skill> or datasource-<skill> for all its instances.
    pub name: String,
    /// From the last answer, to go on where it was cut.
    pub cursor: Option<String>,
}

/// The datasources that a caller may see.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct DatasourceList {
    /// In the config's order.
    pub datasources: Vec<Datasource>,
    /// How to go on, if there are more.
    pub next_cursor: Option<String>,
    /// Why something may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

/// How to search one skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Skill {
    /// What its source holds and how to search it, from its connector's manifest.
    pub description: String,
    /// The root of each instance, then their granted scopes, the largest first.
    pub scopes: Vec<ScopeCount>,
    /// How to go on, if there are more scopes.
    pub next_cursor: Option<String>,
    /// Why something may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

impl Reader {
    /// Every datasource that the caller may see, with all of its granted scopes.
    pub fn datasources(&self) -> DatasourceList {
        self.describe(|_| true)
    }

    /// [`datasources`](Self::datasources), with an answer that fits a model's context.
    pub fn list_datasources(&self, request: &ListDatasources) -> Result<DatasourceList, Error> {
        let mut list = self.datasources();
        for datasource in &mut list.datasources {
            datasource.scopes.truncate(LISTED_SCOPES);
            shorten(&mut datasource.scopes);
        }
        list.next_cursor = keep_page(&mut list.datasources, request.cursor.as_deref(), usize::MAX)?;
        Ok(list)
    }

    /// How to search one skill or instance. One that is denied looks the same as one that does not exist.
    pub fn load_datasource_skill(&self, request: &LoadDatasourceSkill) -> Result<Skill, Error> {
        let name = nfc(request.name.trim().trim_matches('/'));
        let DatasourceList { datasources, diagnostics, .. } = self.describe(|key| {
            let is_named = |name: &str| name == key.skill || name == key.to_string() || name == &key.root()[1..];
            is_named(&name) || name.strip_prefix(SKILL_PREFIX).is_some_and(is_named)
        });
        let Some(description) = datasources.first().map(|datasource| datasource.description.clone()) else {
            let advice = "no datasource that this caller may see has that name; list_datasources gives the names";
            return Err(Error::argument("name", advice));
        };
        let root =
            |datasource: &Datasource| ScopeCount { scope: datasource.root.clone(), documents: datasource.documents };
        let mut scopes: Vec<ScopeCount> = datasources.iter().map(root).collect();
        for Datasource { root, scopes: below, .. } in datasources {
            scopes.extend(below.into_iter().filter(|scope| scope.scope != root));
        }
        shorten(&mut scopes);
        let next_cursor = keep_page(&mut scopes, request.cursor.as_deref(), SCOPES_PER_PAGE)?;
        Ok(Skill { description, scopes, next_cursor, diagnostics })
    }

    fn describe(&self, is_wanted: impl Fn(&InstanceKey) -> bool) -> DatasourceList {
        let (datasources, diagnostics) = self.view.describe_datasources(is_wanted);
        DatasourceList { datasources, next_cursor: None, diagnostics }
    }
}

fn shorten(scopes: &mut [ScopeCount]) {
    scopes.iter_mut().for_each(|scope| scope.scope = clip(&scope.scope, MAX_SCOPE_BYTES));
}

/// Keeps the items from the cursor on that fit, and answers with the next cursor.
fn keep_page<T: Serialize>(items: &mut Vec<T>, cursor: Option<&str>, most: usize) -> Result<Option<String>, Error> {
    let start = cursor.map_or(Ok(0), str::parse::<usize>).map_err(|_| bad_cursor())?.min(items.len());
    items.drain(..start);
    let shown = fitting(items.iter().take(most));
    let next = (shown < items.len()).then(|| (start + shown).to_string());
    items.truncate(shown);
    Ok(next)
}

fn write_scopes(text: &mut Text, scopes: &[ScopeCount]) {
    scopes.iter().for_each(|scope| text.field(&format!("scope of {}", scope.documents), &scope.scope));
}

impl Request for ListDatasources {
    const NAME: &'static str = "list_datasources";
    const DESCRIPTION: &'static str = "List the datasources that you can search: what each holds, how many documents, \
        when it was last refreshed, and its largest scopes.";
    type Answer = DatasourceList;

    fn run(&self, reader: &Reader) -> Result<DatasourceList, Error> {
        reader.list_datasources(self)
    }
}

impl Answer for DatasourceList {
    fn write(&self, text: &mut Text) {
        text.heading(if self.datasources.is_empty() { "No datasources." } else { "Datasources:" });
        for datasource in &self.datasources {
            let Datasource { key, documents, last_refresh_at, last_success_at, complete, scopes, total_scopes, .. } =
                datasource;
            let freshness = match last_success_at {
                Some(time) if last_success_at != last_refresh_at => format!("failing, and last refreshed {time}"),
                Some(time) => format!("refreshed {time}{}", if *complete { "" } else { ", not completely" }),
                None => "never refreshed to the end".to_owned(),
            };
            text.item(format_args!("[{key}] {}, {freshness}", counted(*documents, "document")));
            text.field("about", &datasource.description);
            text.field("root", &datasource.root);
            write_scopes(text, scopes);
            if scopes.len() < *total_scopes {
                text.notice(format!("Cut: {key} has {total_scopes} scopes, and load_datasource_skill lists them all."));
            }
        }
        text.more("there are more datasources", self.next_cursor.as_deref());
        text.diagnostics(&self.diagnostics);
    }
}

impl Request for LoadDatasourceSkill {
    const NAME: &'static str = "load_datasource_skill";
    const DESCRIPTION: &'static str = "Learn how to search one datasource: what its documents are, which filters \
        apply, and all of its scopes with their numbers of documents.";
    type Answer = Skill;

    fn run(&self, reader: &Reader) -> Result<Skill, Error> {
        reader.load_datasource_skill(self)
    }
}

impl Answer for Skill {
    fn write(&self, text: &mut Text) {
        text.heading("The connector's own description, and each scope with its number of documents:");
        text.field("about", &self.description);
        write_scopes(text, &self.scopes);
        text.notice(GUIDE);
        text.more("there are more scopes", self.next_cursor.as_deref());
        text.diagnostics(&self.diagnostics);
    }
}
