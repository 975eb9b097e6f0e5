//! An issue and its discussion as a document.

use std::collections::{HashMap, HashSet};

use autorag_sdk::{Document, Role, Timestamp};

use crate::{
    markdown,
    model::{Comment, Issue, Review, User},
    repository::Repository,
};

/// What GitHub calls an account that was deleted.
const GHOST: &str = "ghost";

/// The three places where people answer.
#[derive(Default)]
pub struct Discussion {
    pub comments: Vec<Comment>,
    pub review_comments: Vec<Comment>,
    pub reviews: Vec<Review>,
}

struct DiscussionEntry<'a> {
    /// When its thread began, so that a reply follows what it answers.
    thread: (Timestamp, u64),
    written: Timestamp,
    user: &'a Option<User>,
    /// The verdict of a review, or the file that a comment is about.
    about: Option<&'a str>,
    text: String,
}

pub fn thread(repository: &Repository, issue: &Issue, discussion: &Discussion) -> Document {
    let remarks = remarks(issue, discussion);
    let mut paragraphs = vec![issue.title.clone(), clean(&issue.body)];
    paragraphs.extend(remarks.iter().map(paragraph));
    paragraphs.retain(|paragraph| !paragraph.is_empty());

    let (is_pull, labels) = (issue.pull_request.is_some(), issue.labels());
    let assignees: Vec<&str> = issue.assignees.iter().flatten().map(|user| user.login.as_str()).collect();
    let title = format!("#{} {}", issue.number, issue.title);
    let edits = discussion.comments.iter().chain(&discussion.review_comments).map(|comment| comment.updated_at);
    let mut document = Document::new(repository.thread_id(issue.number), title, paragraphs.join("\n\n"))
        .placement(repository.thread_placement(is_pull, &labels))
        .audience(Repository::audience(repository.id))
        .keywords([format!("{}#{}", repository.full_name, issue.number)])
        .created(issue.created_at)
        .updated(edits.fold(issue.updated_at, Timestamp::max))
        .metadata("repository", repository.full_name.as_str())
        .metadata("number", issue.number)
        .metadata("kind", if is_pull { "pull" } else { "issue" })
        .metadata("state", issue.state.as_deref())
        .metadata("stateReason", issue.state_reason.as_deref())
        .metadata("labels", labels)
        .metadata("assignees", Some(assignees.clone()).filter(|assignees| !assignees.is_empty()))
        .metadata("milestone", issue.milestone.as_ref().map(|milestone| milestone.title.as_str()))
        .metadata("draft", issue.draft.filter(|draft| *draft))
        .metadata("closedAt", issue.closed_at.as_deref())
        .metadata("mergedAt", issue.pull_request.as_ref().and_then(|pull| pull.merged_at.as_deref()));
    document.url.clone_from(&issue.html_url);
    let mut named = HashSet::new();
    let users = [&issue.user].into_iter().chain(remarks.iter().map(|remark| remark.user)).flatten();
    document.authors = users.map(|user| &user.login).filter(|login| named.insert(*login)).cloned().collect();
    assignees.into_iter().fold(document, |document, login| document.person(Role::Assignee, Some(login), None))
}

fn remarks<'a>(issue: &Issue, discussion: &'a Discussion) -> Vec<DiscussionEntry<'a>> {
    let drafts: Vec<u64> =
        discussion.reviews.iter().filter(|review| review.is_pending()).map(|review| review.id).collect();
    let written: HashMap<u64, Timestamp> =
        discussion.review_comments.iter().map(|comment| (comment.id, comment.created_at)).collect();
    let mut remarks = Vec::new();
    for review in discussion.reviews.iter().filter(|review| !review.is_pending()) {
        let time = review.submitted_at.as_deref().and_then(Timestamp::parse).unwrap_or(issue.updated_at);
        let about = match review.state.to_ascii_uppercase().as_str() {
            "APPROVED" => Some("approved"),
            "CHANGES_REQUESTED" => Some("requested changes"),
            "DISMISSED" if review.has_text() => Some("dismissed review"),
            _ => None,
        };
        let text = clean(&review.body);
        if about.is_some() || !text.is_empty() {
            remarks.push(DiscussionEntry { thread: (time, 0), written: time, user: &review.user, about, text });
        }
    }
    for comment in discussion.comments.iter().chain(&discussion.review_comments) {
        let text = clean(&comment.body);
        if text.is_empty() || comment.pull_request_review_id.is_some_and(|review| drafts.contains(&review)) {
            continue;
        }
        let root = comment.in_reply_to_id.and_then(|root| Some((*written.get(&root)?, root)));
        remarks.push(DiscussionEntry {
            thread: root.unwrap_or((comment.created_at, comment.id)),
            written: comment.created_at,
            user: &comment.user,
            about: comment.path.as_deref().filter(|_| root.is_none()),
            text,
        });
    }
    remarks.sort_by_key(|remark| (remark.thread, remark.written));
    remarks
}

fn paragraph(remark: &DiscussionEntry) -> String {
    let login = remark.user.as_ref().map_or(GHOST, |user| &user.login);
    let about = remark.about.map(|about| format!(" ({about})")).unwrap_or_default();
    // A fence, heading, quote or table is one only at the start of a line.
    let separator = match remark.text.chars().next() {
        None => "",
        Some('`' | '~' | '#' | '>' | '|') => ":\n",
        Some(_) => ": ",
    };
    format!("{login}{about}{separator}{}", remark.text)
}

fn clean(body: &Option<String>) -> String {
    markdown::clean(body.as_deref().unwrap_or_default())
}
