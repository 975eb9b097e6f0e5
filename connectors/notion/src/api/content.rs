//! Reads all that a page says: properties, blocks and comments, with the names of people and related pages.

use std::collections::HashMap;

use autorag_sdk::{Document, Error, Result, report};
use serde_json::Value;

use super::{
    Api, Child, Object, Pager,
    blocks::{Block, IN_FLIGHT, Walk},
    is_gone, is_refused, is_restricted, properties,
    render::{self, items, join},
};
use crate::{config::Comments, tree};

/// What was fetched of a page or database.
#[derive(Default)]
pub struct Content {
    pub children: Vec<Child>,
    /// Whether something that should be readable was not.
    pub partial: bool,
    /// Whether its comments were wanted and may not be read.
    pub lacks_comments: bool,
    /// Whether people's names may not be read.
    pub lacks_names: bool,
    /// Whether there is something that cannot be opened, now or later.
    pub has_closed_blocks: bool,
    properties: Vec<(String, Value)>,
    blocks: Vec<Block>,
    comments: Vec<Value>,
    authors: Vec<String>,
}

/// Fetches content, and remembers for one sync what it has looked up and what it may not read.
pub struct Reader<'a> {
    api: &'a Api,
    comments: Comments,
    may_read_comments: bool,
    may_read_users: bool,
    names: HashMap<String, Option<String>>,
}

impl<'a> Reader<'a> {
    pub fn new(api: &'a Api, comments: Comments) -> Self {
        Self { api, comments, may_read_comments: true, may_read_users: true, names: HashMap::new() }
    }

    pub fn page(&mut self, page: &Object) -> Result<Content> {
        let wants_comments = self.comments != Comments::None;
        let page_comments = (wants_comments && self.may_read_comments).then(|| self.comments_on(&page.id));
        let mut walk = Walk::default();
        let blocks = walk.page(self.api, &page.id)?;
        let mut content = Content {
            blocks,
            children: walk.children,
            partial: walk.partial,
            has_closed_blocks: walk.has_closed_blocks,
            ..self.database(page)?
        };
        self.add_comments(&mut content, page_comments.into_iter().collect())?;
        for batch in walk.own_blocks.chunks(IN_FLIGHT) {
            if self.comments == Comments::All && self.may_read_comments {
                let pagers = batch.iter().map(|id| self.comments_on(id)).collect();
                self.add_comments(&mut content, pagers)?;
            }
        }
        content.lacks_comments = wants_comments && !self.may_read_comments;
        for (name, property) in page.properties().filter(|(_, property)| property["type"] != "title") {
            let mut property = property.clone();
            if properties::is_cut_short(&property) {
                content.partial |= !self.complete(&page.id, &mut property)?;
            }
            self.fill_in_names(&mut property)?;
            content.properties.push((name.clone(), property));
        }
        content.lacks_names = !self.may_read_users;
        Ok(content)
    }

    /// A database has no blocks, and its rows are documents of their own.
    pub fn database(&mut self, database: &Object) -> Result<Content> {
        let mut content = Content::default();
        for field in ["created_by", "last_edited_by"] {
            content.authors.extend(self.user_name(database.field(field))?);
        }
        content.authors.dedup();
        Ok(content)
    }

    /// Tries one page's comments, to learn whether the capability has been given since.
    pub fn may_read_comments(&mut self, page: &str) -> Result<bool> {
        match self.comments_on(page).all() {
            Err(error) if error.stops_the_sync() => return Err(error),
            answer => self.may_read_comments = !answer.is_err_and(|error| is_restricted(&error)),
        }
        Ok(self.may_read_comments)
    }

    fn comments_on(&self, block: &str) -> Pager<'a> {
        self.api.list(self.api.get("comments").query("block_id", block))
    }

    fn add_comments(&mut self, content: &mut Content, pagers: Vec<Pager>) -> Result<()> {
        for pager in pagers {
            match pager.all() {
                Ok(comments) => {
                    for mut comment in comments.into_iter().filter(Value::is_object) {
                        comment["author"] = match comment["display_name"]["resolved_name"].as_str() {
                            Some(name) => name.into(),
                            None => self.user_name(&comment["created_by"])?.into(),
                        };
                        content.comments.push(comment);
                    }
                }
                Err(error) if is_restricted(&error) => self.may_read_comments = false,
                Err(error) if is_refused(&error) => content.has_closed_blocks = true,
                Err(error) if is_gone(&error) => content.partial = true,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Replaces a value that is cut short by the whole one, and returns whether that worked.
    fn complete(&self, page: &str, property: &mut Value) -> Result<bool> {
        // Notion gives a property's id percent-encoded already.
        let path = format!("pages/{page}/properties/{}", property["id"].as_str().unwrap_or_default());
        match self.api.list(self.api.get(&path)).all() {
            Ok(parts) => {
                let kind = properties::kind(property).to_owned();
                property[kind] = parts.iter().map(properties::payload).cloned().collect();
                Ok(true)
            }
            Err(error) if error.stops_the_sync() => Err(error),
            Err(error) => {
                report::log(format_args!("{path}: {error}"));
                Ok(false)
            }
        }
    }

    fn fill_in_names(&mut self, property: &mut Value) -> Result<()> {
        let kind = properties::kind(property).to_owned();
        let values = match property.get_mut(&kind) {
            Some(Value::Array(values)) => values.as_mut_slice(),
            Some(value) => std::slice::from_mut(value),
            None => return Ok(()),
        };
        for value in values.iter_mut().filter(|value| value.is_object()) {
            match kind.as_str() {
                "people" | "created_by" | "last_edited_by" => value["name"] = self.user_name(value)?.into(),
                "relation" => value["name"] = self.page_title(value)?.into(),
                "rollup" | "array" => self.fill_in_names(value)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn user_name(&mut self, user: &Value) -> Result<Option<String>> {
        if let Some(name) = user["name"].as_str() {
            return Ok(Some(name.to_owned()));
        }
        let Some(id) = user["id"].as_str().filter(|_| self.may_read_users) else { return Ok(None) };
        // The list of users leaves out guests, so each is asked for when first met.
        match self.look_up("users", id, |user| user.field("name").as_str().map(str::to_owned)) {
            Err(error) if is_restricted(&error) => {
                self.may_read_users = false;
                Ok(None)
            }
            name => name,
        }
    }

    fn page_title(&mut self, page: &Value) -> Result<Option<String>> {
        let Some(id) = page["id"].as_str() else { return Ok(None) };
        match tree::get(id)?.and_then(|node| node.name) {
            Some(name) => Ok(Some(name)),
            None => self.look_up("pages", id, |page| (!page.is_partial()).then(|| page.title())),
        }
    }

    fn look_up(&mut self, collection: &str, id: &str, name: fn(&Object) -> Option<String>) -> Result<Option<String>> {
        if !self.names.contains_key(id) {
            let missing = |error: Error| if is_gone(&error) || is_refused(&error) { Ok(None) } else { Err(error) };
            let found = self.api.fetch(collection, id).map(|object| name(&object)).or_else(missing)?;
            self.names.insert(id.to_owned(), found);
        }
        Ok(self.names[id].clone())
    }
}

impl Content {
    /// The document, with its labels and without its scopes and version.
    pub fn document(&self, object: &Object) -> Document {
        let lines = self.properties.iter().map(|(name, property)| (name, properties::text(property)));
        let lines = lines.filter(|(_, text)| !text.trim().is_empty()).map(|(name, text)| format!("{name}: {text}"));
        let sources = items(object.field("data_sources")).iter().filter_map(|source| source["name"].as_str());
        let title = object.title();
        let sections = [
            render::linked(object.field("description")),
            join(sources.filter(|name| tree::title(name) != title), "\n"),
            join(lines, "\n"),
            render::markdown(&self.blocks),
            self.discussions(),
        ];
        let mut document = Document::new(&object.id, title, join(sections, "\n\n"))
            .labels(self.properties.iter().flat_map(|(_, property)| properties::labels(property)))
            .created(object.time("created_time"))
            .updated(object.edited())
            .metadata("objectType", object.object.as_str())
            .metadata("lastEditedTime", object.field("last_edited_time").clone());
        document.url = object.field("url").as_str().map(str::to_owned);
        document.authors.clone_from(&self.authors);
        document
    }

    /// Comments come as one flat list. Each discussion becomes a paragraph.
    fn discussions(&self) -> String {
        let mut places: HashMap<Option<&str>, usize> = HashMap::new();
        let mut discussions: Vec<Vec<String>> = Vec::new();
        for comment in &self.comments {
            let place = *places.entry(comment["discussion_id"].as_str()).or_insert(discussions.len());
            discussions.resize(discussions.len().max(place + 1), Vec::new());
            let author = comment["author"].as_str().unwrap_or_default();
            discussions[place].push(join([author, &render::linked(&comment["rich_text"])], ": "));
        }
        let text = join(discussions.iter().map(|lines| join(lines, "\n")), "\n\n");
        if text.is_empty() { text } else { format!("## Comments\n\n{text}") }
    }
}
