//! Pages, databases and data sources, as the API describes them.

use autorag_sdk::{Timestamp, content_id};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::render::plain;
use crate::tree;

/// A page, database, data source or block. A partial one has nothing but its id.
#[derive(Deserialize)]
pub struct Object {
    pub object: String,
    pub id: String,
    #[serde(flatten)]
    pub fields: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parent {
    Workspace,
    Page(String),
    Database(String),
    DataSource(String),
    Block(String),
}

impl Object {
    pub fn field(&self, name: &str) -> &Value {
        self.fields.get(name).unwrap_or(&Value::Null)
    }

    pub fn time(&self, name: &str) -> Option<Timestamp> {
        Timestamp::parse(self.field(name).as_str()?)
    }

    pub fn edited(&self) -> Option<Timestamp> {
        self.time("last_edited_time")
    }

    pub fn is_partial(&self) -> bool {
        !self.field("parent").is_object()
    }

    /// Older versions say `archived`. `is_archived` is something else: such a page can still be opened.
    pub fn in_trash(&self) -> bool {
        self.field("in_trash").as_bool().or(self.field("archived").as_bool()).unwrap_or(false)
    }

    pub fn properties(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.field("properties").as_object().into_iter().flatten()
    }

    pub fn title(&self) -> String {
        let property = self.properties().find(|(_, property)| property["type"] == "title" && self.object == "page");
        tree::title(&plain(property.map_or(self.field("title"), |(_, property)| &property["title"])))
    }

    pub fn parent(&self) -> Parent {
        let id = |key: &str| self.field("parent")[key].as_str().map(str::to_owned);
        // A row names its database beside its data source.
        (id("database_id").map(Parent::Database))
            .or_else(|| id("data_source_id").map(Parent::DataSource))
            .or_else(|| id("page_id").map(Parent::Page))
            .or_else(|| id("block_id").map(Parent::Block))
            .unwrap_or(Parent::Workspace)
    }

    /// Differs after an edit in a later minute, a move, or a change to the columns of its database.
    pub fn stamp(&self) -> String {
        let facts = [self.field("last_edited_time").to_string(), format!("{:?}", self.parent()), self.title()];
        let mut columns: Vec<&String> = self.properties().map(|(name, _)| name).collect();
        columns.sort();
        content_id(facts.iter().chain(columns))
    }
}
