//! A workspace that tests edit as its users would. `server` answers for it.

use std::{
    cell::{RefCell, RefMut},
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use autorag_sdk::{
    Result, Timestamp,
    http::{Request, Response},
    testing::Host,
};
use serde_json::{Value, json};

use super::id;
use crate::Notion;

pub const TOP: u32 = 0;
pub const USER: u32 = 900;
/// A database's first data source has its number plus this.
pub const SOURCE: u32 = 1000;
const START: i64 = 1_772_000_050_000;

type Fault = Box<dyn FnMut(&Request) -> Option<Result<Response>>>;

#[derive(Default)]
pub struct Workspace {
    pub now: i64,
    pub name: &'static str,
    /// Pages, databases, data sources and blocks. Children are in the order of their ids.
    pub objects: BTreeMap<String, Value>,
    pub comments: Vec<Value>,
    pub unshared: BTreeSet<String>,
    pub unlisted: BTreeSet<String>,
    /// What search lists in place of the present.
    pub search_index: Option<Vec<Value>>,
    pub page_size: usize,
    pub query_limit: usize,
    pub search_limit: usize,
    pub fault: Option<Fault>,
}

#[derive(Clone)]
pub struct Fake(pub Rc<RefCell<Workspace>>);

pub fn rich(text: &str) -> Value {
    json!([{"type": "text", "plain_text": text, "href": null}])
}

pub fn error(status: u16, code: &str) -> Response {
    Response::new(status, json!({"object": "error", "status": status, "code": code, "message": "…"}).to_string())
}

impl Fake {
    pub fn new() -> Self {
        let limits = Workspace { page_size: 100, query_limit: 10_000, search_limit: 10_000, ..Workspace::default() };
        Self(Rc::new(RefCell::new(Workspace { now: START, name: "acme", ..limits })))
    }

    /// `1 Handbook` holds `2 Leave`, which holds `3 Parental`, and `4 Tasks`, whose row is `5 Ship`. `6 Lunch` is apart.
    pub fn sample() -> Self {
        let fake = Self::new();
        fake.page(1, TOP, "Handbook").page(2, 1, "Leave").page(3, 2, "Parental");
        fake.database(4, 1, "Tasks").page(5, 4 + SOURCE, "Ship").page(6, TOP, "Lunch");
        fake.text(101, 1, "Welcome").text(102, 2, "25 days").text(106, 6, "Noodles").wait(60);
        fake
    }

    pub fn get(&self) -> RefMut<'_, Workspace> {
        self.0.borrow_mut()
    }

    /// A host whose own clock is years behind the workspace's.
    pub fn host_with(&self, mut config: Value) -> Host<Notion> {
        config["baseUrl"] = "https://notion.test/v1".into();
        let (mut host, fake) = (Host::new(config), self.clone());
        host.set_now(Timestamp::from_seconds(1_500_000_000)).serve(move |request| fake.get().answer(request));
        host
    }

    pub fn host(&self) -> Host<Notion> {
        self.host_with(json!({}))
    }

    pub fn synced(&self) -> Host<Notion> {
        let mut host = self.host();
        let receipt = host.refresh();
        assert!(receipt.complete(), "{:?} {:?}", receipt.errors, receipt.unread);
        host
    }

    pub fn wait(&self, minutes: i64) -> &Self {
        self.get().now += minutes * 60_000;
        self
    }

    /// Answers the requests whose URL has `part` with `response`.
    pub fn fail(&self, part: &str, response: Response) -> &Self {
        let part = part.to_owned();
        self.get().fault = Some(Box::new(move |request| request.url.contains(&part).then(|| Ok(response.clone()))));
        self
    }

    pub fn mend(&self) -> &Self {
        self.get().fault = None;
        self
    }

    pub fn page(&self, number: u32, parent: u32, title: &str) -> &Self {
        let properties = json!({"Name": {"id": "title", "type": "title", "title": rich(title)}});
        self.add("page", number, parent, json!({"properties": properties, "is_archived": false}))
    }

    pub fn database(&self, number: u32, parent: u32, title: &str) -> &Self {
        self.add("database", number, parent, json!({"title": rich(title), "description": []}));
        self.source(number + SOURCE, number, title)
    }

    pub fn source(&self, number: u32, database: u32, title: &str) -> &Self {
        self.add("data_source", number, database, json!({"title": rich(title)}))
    }

    pub fn block(&self, number: u32, parent: u32, kind: &str, payload: Value) -> &Self {
        self.add("block", number, parent, json!({"type": kind, kind: payload}))
    }

    pub fn text(&self, number: u32, parent: u32, text: &str) -> &Self {
        self.block(number, parent, "paragraph", json!({"rich_text": rich(text)}))
    }

    /// A comment does not move its page's edit time.
    pub fn comment(&self, on: u32, discussion: u32, text: &str) -> &Self {
        let author = json!({"object": "user", "id": id(USER)});
        let comment =
            json!({"on": id(on), "discussion_id": id(discussion), "created_by": author, "rich_text": rich(text)});
        self.get().comments.push(comment);
        self
    }

    pub fn edit(&self, number: u32, change: impl FnOnce(&mut Value)) -> &Self {
        change(self.get().objects.get_mut(&id(number)).unwrap());
        self.get().touch(&id(number));
        self
    }

    pub fn rename(&self, number: u32, title: &str) -> &Self {
        self.edit(number, |page| page["properties"]["Name"]["title"] = rich(title))
    }

    pub fn move_to(&self, number: u32, parent: u32) -> &Self {
        let parent = self.get().parent(parent);
        self.touch_parent(number).edit(number, |object| object["parent"] = parent).touch_parent(number)
    }

    /// It marks only the page itself, and leaves its edit time.
    pub fn trash(&self, number: u32) -> &Self {
        self.get().objects.get_mut(&id(number)).unwrap()["in_trash"] = true.into();
        self.touch_parent(number)
    }

    fn touch_parent(&self, number: u32) -> &Self {
        let mut workspace = self.get();
        if let Some(parent) = workspace.parent_id(&id(number)).filter(|id| workspace.kind(id) != "data_source") {
            workspace.touch(&parent);
        }
        self
    }

    fn add(&self, kind: &str, number: u32, parent: u32, mut object: Value) -> &Self {
        let mut workspace = self.get();
        let user = json!({"object": "user", "id": id(USER)});
        let common = json!({
            "object": kind, "id": id(number), "parent": workspace.parent(parent), "in_trash": false,
            "created_time": workspace.minute(), "last_edited_time": workspace.minute(),
            "created_by": user, "last_edited_by": user,
            "url": format!("https://app.notion.com/p/{}", id(number).replace('-', "")),
            "a_field_of_next_year": {"nested": [1, null]},
        });
        object.as_object_mut().unwrap().extend(common.as_object().unwrap().clone());
        workspace.objects.insert(id(number), object);
        drop(workspace);
        self.touch_parent(number)
    }
}

impl Workspace {
    pub fn kind(&self, id: &str) -> &str {
        self.objects[id]["object"].as_str().unwrap()
    }

    pub fn parent_id(&self, id: &str) -> Option<String> {
        let parent = &self.objects[id]["parent"];
        parent[parent["type"].as_str().unwrap()].as_str().map(str::to_owned)
    }

    fn minute(&self) -> String {
        Timestamp::from_millis(self.now - self.now % 60_000).to_string()
    }

    /// Moves the edit time of an object and, for a block, of all up to its page.
    fn touch(&mut self, id: &str) {
        self.objects.get_mut(id).unwrap()["last_edited_time"] = self.minute().into();
        if let Some(parent) = self.parent_id(id).filter(|_| self.kind(id) == "block") {
            self.touch(&parent);
        }
    }

    fn parent(&self, number: u32) -> Value {
        if number == TOP {
            return json!({"type": "workspace", "workspace": true});
        }
        let key = format!("{}_id", self.kind(&id(number)));
        let mut parent = json!({"type": key, &key: id(number)});
        if key == "data_source_id" {
            parent["database_id"] = self.parent_id(&id(number)).into();
        }
        parent
    }
}
