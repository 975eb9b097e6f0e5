//! The few fields of GitHub's answers that are used. All that a document can do without is optional.

use autorag_sdk::{Timestamp, content_id};
use serde::{Deserialize, Deserializer, de::Error};

/// An item of a list that can be read by update time.
pub trait Change {
    fn updated(&self) -> Timestamp;

    /// A hash of the item's state. It also differs between two edits in one second, which `updated` cannot show.
    fn fingerprint(&self) -> String;
}

/// An issue, or the issue side of a pull request.
#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub body: Option<String>,
    pub user: Option<User>,
    pub state: Option<String>,
    pub state_reason: Option<String>,
    pub draft: Option<bool>,
    labels: Option<Vec<Label>>,
    pub assignees: Option<Vec<User>>,
    pub milestone: Option<Milestone>,
    /// How many conversation comments it has.
    pub comments: Option<usize>,
    pub pull_request: Option<PullRequest>,
    pub html_url: Option<String>,
    #[serde(deserialize_with = "time")]
    pub created_at: Timestamp,
    #[serde(deserialize_with = "time")]
    pub updated_at: Timestamp,
    pub closed_at: Option<String>,
}

impl Issue {
    pub fn labels(&self) -> Vec<String> {
        let name = |label: &Label| match label {
            Label::Name(name) => Some(name.clone()),
            Label::Object { name } => name.clone(),
        };
        self.labels.iter().flatten().filter_map(name).collect()
    }
}

impl Change for Issue {
    fn updated(&self) -> Timestamp {
        self.updated_at
    }

    fn fingerprint(&self) -> String {
        let counts = format!("{} {} {:?}", self.number, self.updated_at.millis(), self.comments);
        // Renaming a label, a milestone or a user does not move `updated_at`.
        let labels = self.labels();
        let milestone = self.milestone.as_ref().map(|milestone| &milestone.title);
        let optional = [self.body.as_ref(), self.state.as_ref(), milestone];
        let people = self.user.iter().chain(self.assignees.iter().flatten()).map(|user| &user.login);
        content_id(
            [&counts, &self.title].into_iter().chain(optional.into_iter().flatten()).chain(&labels).chain(people),
        )
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Label {
    Name(String),
    Object { name: Option<String> },
}

#[derive(Deserialize)]
pub struct User {
    pub login: String,
}

#[derive(Deserialize)]
pub struct Milestone {
    pub title: String,
}

#[derive(Deserialize)]
pub struct PullRequest {
    pub merged_at: Option<String>,
}

/// A comment in the conversation, or on a line of a pull request's diff.
#[derive(Deserialize)]
pub struct Comment {
    pub id: u64,
    pub body: Option<String>,
    pub user: Option<User>,
    issue_url: Option<String>,
    pull_request_url: Option<String>,
    pub path: Option<String>,
    pub in_reply_to_id: Option<u64>,
    pub pull_request_review_id: Option<u64>,
    #[serde(deserialize_with = "time")]
    pub created_at: Timestamp,
    #[serde(deserialize_with = "time")]
    pub updated_at: Timestamp,
}

impl Comment {
    /// The number of its issue or pull request.
    pub fn parent(&self) -> Option<u64> {
        number_in(self.issue_url.as_ref().or(self.pull_request_url.as_ref())?)
    }
}

impl Change for Comment {
    fn updated(&self) -> Timestamp {
        self.updated_at
    }

    fn fingerprint(&self) -> String {
        let login = self.user.as_ref().map_or("", |user| &user.login);
        content_id([&format!("{} {}", self.id, self.updated_at.millis()), login, self.body.as_deref().unwrap_or("")])
    }
}

/// The summary of a review.
#[derive(Deserialize)]
pub struct Review {
    pub id: u64,
    pub body: Option<String>,
    pub user: Option<User>,
    pub state: String,
    pub submitted_at: Option<String>,
}

impl Review {
    /// Whether it is a draft, which GitHub shows to nobody but its author.
    pub fn is_pending(&self) -> bool {
        self.state.eq_ignore_ascii_case("pending")
    }

    pub fn has_text(&self) -> bool {
        self.body.as_ref().is_some_and(|body| !body.trim().is_empty())
    }
}

/// The number of the issue that an unreadable item of any list belongs to.
pub fn thread_of(item: &serde_json::Value) -> Option<u64> {
    item["number"].as_u64().or_else(|| number_in(item["issue_url"].as_str().or(item["pull_request_url"].as_str())?))
}

fn number_in(url: &str) -> Option<u64> {
    url.rsplit('/').next()?.parse().ok()
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
    Timestamp::parse(&String::deserialize(deserializer)?).ok_or_else(|| D::Error::custom("not a time"))
}
