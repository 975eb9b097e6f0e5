//! The requests of Gmail's API v1, and their answers.

use autorag_google as google;
use autorag_sdk::{
    Error, ErrorKind, Result, Timestamp,
    http::{self, Request},
};
use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use serde::{Deserialize, Serialize};

const PAGE_SIZE: u32 = 500;
const BASE64_URL: GeneralPurpose = GeneralPurpose::new(
    &alphabet::URL_SAFE,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub struct Api<'a> {
    pub base_url: &'a str,
}

/// History ids stay strings: nothing promises that they fit a number.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Profile {
    pub email_address: String,
    pub history_id: String,
    pub messages_total: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct Label {
    pub id: String,
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: String,
    pub thread_id: Option<String>,
    pub label_ids: Option<Vec<String>>,
    history_id: Option<String>,
    internal_date: Option<String>,
    raw: Option<String>,
}

impl Message {
    pub fn received(&self) -> Option<Timestamp> {
        self.internal_date.as_ref()?.parse().ok().map(Timestamp::from_millis)
    }

    pub fn take_bytes(&mut self) -> Result<Vec<u8>> {
        let raw = self.raw.take().ok_or_else(|| Error::invalid_data("the message has no `raw`"))?;
        Ok(BASE64_URL.decode(raw)?)
    }
}

/// Which messages a listing holds.
#[derive(Clone, Default)]
pub struct Filter<'a> {
    pub label_ids: Vec<&'a str>,
    pub query: Option<&'a str>,
    pub spam_and_trash: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MessagePage {
    messages: Option<Vec<Message>>,
    next_page_token: Option<String>,
    result_size_estimate: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HistoryPage {
    #[serde(default)]
    pub history: Vec<Record>,
    pub history_id: String,
    next_page_token: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub messages_added: Vec<Event>,
    pub messages_deleted: Vec<Event>,
    pub labels_added: Vec<Event>,
    pub labels_removed: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub message: Message,
    #[serde(default)]
    pub label_ids: Vec<String>,
}

impl Api<'_> {
    fn get(&self, path: &str) -> Request {
        Request::get(http::join(self.base_url, &format!("users/me/{path}")))
    }

    pub fn profile(&self) -> Result<Option<Profile>> {
        unless_missing(google::json(&self.get("profile")))
    }

    pub fn labels(&self) -> Result<Vec<Label>> {
        #[derive(Deserialize)]
        struct Labels {
            labels: Vec<Label>,
        }
        let labels: Labels = google::json(&self.get("labels")).map_err(|error| match error.reason.as_deref() {
            Some("http-404") => error.reason("not-google"),
            Some("http-400") => Error::new(ErrorKind::NotConfigured, error.detail).reason("no-mailbox"),
            _ => error,
        })?;
        Ok(labels.labels)
    }

    /// The other starting point of history that Google documents, beside the profile.
    pub fn history_id_of_newest(&self) -> Result<Option<String>> {
        let page: MessagePage = google::json(&self.get("messages").query("maxResults", 1))?;
        let Some(newest) = page.messages.into_iter().flatten().next() else { return Ok(None) };
        let message: Option<Message> = unless_missing(google::json(&self.message(&newest.id, "minimal")))?;
        Ok(message.and_then(|message| message.history_id))
    }

    pub fn message(&self, id: &str, format: &str) -> Request {
        self.get(&format!("messages/{}", http::encode(id))).query("format", format)
    }

    /// Pages of ids, newest first, each with the token of the next.
    pub fn pages(
        &self,
        filter: &Filter,
        start: Option<String>,
    ) -> impl Iterator<Item = Result<(Vec<String>, Option<String>)>> + use<> {
        let mut first = self.get("messages").query("maxResults", PAGE_SIZE).query_if("q", filter.query);
        first = first.query_if("includeSpamTrash", filter.spam_and_trash.then_some(true));
        first = filter.label_ids.iter().fold(first, |request, id| request.query("labelIds", id));
        http::pages_by_cursor(start, move |token| {
            let page: MessagePage = google::json(&first.clone().query_if("pageToken", token))?;
            // Any JSON object would parse as an empty page, and an empty listing deletes everything.
            if page.messages.is_none() && page.next_page_token.is_none() && page.result_size_estimate.is_none() {
                return Err(Error::invalid_data("the answer is no page of messages").reason("not-google"));
            }
            let ids = page.messages.into_iter().flatten().map(|message| message.id).collect();
            Ok((ids, page.next_page_token.filter(|token| !token.is_empty())))
        })
    }

    pub fn all_ids(&self, filter: &Filter) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for page in self.pages(filter, None) {
            ids.extend(page?.0);
        }
        Ok(ids)
    }

    /// What happened after `start`, oldest first. It fails with `NotFound` if that is too long ago.
    pub fn history(&self, start: &str) -> impl Iterator<Item = Result<HistoryPage>> + use<> {
        let first = self.get("history").query("startHistoryId", start).query("maxResults", PAGE_SIZE);
        let pages = http::pages_by_cursor(None, move |token: Option<&String>| {
            let mut page: HistoryPage = google::json(&first.clone().query_if("pageToken", token))?;
            let next = page.next_page_token.take().filter(|token| !token.is_empty());
            Ok((page, next))
        });
        pages.map(|page| Ok(page?.0))
    }
}

pub fn unless_missing<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}
