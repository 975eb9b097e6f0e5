//! A GitHub in memory, with the habits of the real one that trip clients up. This file is its data.

mod routes;

use std::collections::BTreeMap;

use autorag_sdk::Timestamp;
use serde_json::{Value, json};

pub struct Fake {
    /// The address that its links start with.
    pub base: String,
    pub repositories: Vec<Repository>,
    /// Seconds since 1970. Each write takes `pace` of them.
    pub now: i64,
    pub pace: i64,
    /// The account whose token the requests carry.
    pub account: Option<&'static str>,
    pub since_is_exclusive: bool,
    /// The most entries in a recursive tree.
    pub tree_limit: usize,
    last_id: u64,
}

#[derive(Default)]
pub struct Repository {
    pub id: u64,
    pub name: String,
    pub former_names: Vec<String>,
    pub private: bool,
    pub fork: bool,
    pub issues: BTreeMap<u64, Value>,
    /// What a number answers that is not an issue any more: 410, 404, or 301 towards the last repository.
    pub departed: BTreeMap<u64, u16>,
    pub comments: Vec<Value>,
    pub review_comments: Vec<Value>,
    pub reviews: Vec<Value>,
    pub files: BTreeMap<String, Vec<u8>>,
}

/// Writes go to the first repository, `acme/app`. The owner `acme` is an organization, and all others are users.
impl Fake {
    pub fn new(base: &str) -> Self {
        let mut fake = Self {
            base: base.to_owned(),
            repositories: Vec::new(),
            now: 1_767_225_600,
            pace: 600,
            account: Some("ada"),
            since_is_exclusive: false,
            tree_limit: usize::MAX,
            last_id: 1 << 33,
        };
        fake.add_repository("acme/app");
        fake
    }

    /// Adds a repository. Ids count from 1.
    pub fn add_repository(&mut self, name: &str) -> &mut Repository {
        let id = self.repositories.len() as u64 + 1;
        self.repositories.push_mut(Repository { id, name: name.to_owned(), ..Repository::default() })
    }

    /// Adds a repository that has one issue.
    pub fn add_repository_with_issue(&mut self, name: &str) -> &mut Repository {
        let last = self.repositories.len();
        self.add_repository(name);
        self.repositories.swap(0, last);
        self.issue(name, "");
        self.repositories.swap(0, last);
        &mut self.repositories[last]
    }

    pub fn app(&mut self) -> &mut Repository {
        &mut self.repositories[0]
    }

    pub fn rename(&mut self, name: &str) {
        let former = std::mem::replace(&mut self.app().name, name.to_owned());
        self.app().former_names.push(former);
    }

    pub fn issue(&mut self, title: &str, body: &str) -> u64 {
        let mut issue = self.written("ada", body);
        let app = self.app();
        let number = (app.issues.len() + app.departed.len()) as u64 + 1;
        merge(&mut issue, json!({"number": number, "title": title, "state": "open", "labels": [], "closed_at": null}));
        app.issues.insert(number, issue);
        number
    }

    pub fn pull(&mut self, title: &str, body: &str) -> u64 {
        let number = self.issue(title, body);
        self.set(number, json!({"pull_request": {"merged_at": null}}));
        number
    }

    /// Changes fields, and moves the update time.
    pub fn edit(&mut self, number: u64, mut fields: Value) {
        fields["updated_at"] = self.tick();
        self.set(number, fields);
    }

    /// Changes fields, and leaves the update time.
    pub fn set(&mut self, number: u64, fields: Value) {
        merge(self.app().issues.get_mut(&number).unwrap(), fields);
    }

    pub fn remove_issue(&mut self, number: u64, status: u16) {
        let app = self.app();
        app.issues.remove(&number);
        app.departed.insert(number, status);
        for list in [&mut app.comments, &mut app.review_comments] {
            list.retain(|comment| comment["parent"] != number);
        }
    }

    pub fn comment(&mut self, number: u64, login: &str, body: &str) -> u64 {
        let comment = self.answer_to(number, "issue_url", login, body);
        self.app().comments.push(comment);
        self.last_id
    }

    pub fn review_comment(&mut self, number: u64, login: &str, body: &str, fields: Value) -> u64 {
        let mut comment = self.answer_to(number, "pull_request_url", login, body);
        comment["path"] = json!("src/main.rs");
        merge(&mut comment, fields);
        self.app().review_comments.push(comment);
        self.last_id
    }

    pub fn review(&mut self, number: u64, login: &str, state: &str, body: &str) -> u64 {
        let mut review = self.answer_to(number, "pull_request_url", login, body);
        let fields = json!({"state": state, "submitted_at": review["created_at"]});
        merge(&mut review, fields);
        self.app().reviews.push(review);
        self.last_id
    }

    /// Edits a comment or review. Like deleting one, it does not move its issue's update time.
    pub fn edit_comment(&mut self, id: u64, body: &str) {
        let time = self.tick();
        merge(self.comment_mut(id), json!({"body": body, "updated_at": time}));
    }

    pub fn comment_mut(&mut self, id: u64) -> &mut Value {
        let app = self.app();
        let mut all = app.comments.iter_mut().chain(&mut app.review_comments).chain(&mut app.reviews);
        all.find(|comment| comment["id"] == id).unwrap()
    }

    pub fn delete_comment(&mut self, id: u64) {
        let app = self.app();
        for list in [&mut app.comments, &mut app.review_comments] {
            list.retain(|comment| comment["id"] != id);
        }
    }

    pub fn write_file(&mut self, path: &str, content: impl AsRef<[u8]>) {
        self.app().files.insert(path.to_owned(), content.as_ref().to_vec());
    }

    fn answer_to(&mut self, number: u64, link: &str, login: &str, body: &str) -> Value {
        let mut item = self.written(login, body);
        let kind = if link == "issue_url" { "issues" } else { "pulls" };
        item[link] = json!(format!("{}/repos/{}/{kind}/{number}", self.base, self.repositories[0].name));
        item["parent"] = json!(number);
        self.set(number, json!({"updated_at": item["created_at"]}));
        item
    }

    fn written(&mut self, login: &str, body: &str) -> Value {
        self.last_id += 1;
        let time = self.tick();
        json!({"id": self.last_id, "user": {"login": login}, "body": body, "created_at": time, "updated_at": time})
    }

    fn tick(&mut self) -> Value {
        self.now += self.pace;
        json!(Timestamp::from_seconds(self.now).to_string())
    }
}

fn merge(item: &mut Value, fields: Value) {
    let Value::Object(fields) = fields else { panic!("fields are an object") };
    item.as_object_mut().unwrap().extend(fields);
}
