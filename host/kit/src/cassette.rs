//! Recorded HTTP exchanges, and which of them answers a request.

use std::{collections::BTreeMap, fs, path::Path};

use autorag_engine::sandbox::http::{Request, Response};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::{Position, Url};

use crate::{AtPath, Error, Result};

/// The request headers that change what is answered, and so are recorded.
const CONDITIONS: [&str; 3] = ["if-none-match", "if-modified-since", "range"];

/// Answer headers that describe one transfer, not the answer.
const TRANSIENT: [&str; 6] =
    ["connection", "content-length", "content-encoding", "date", "keep-alive", "transfer-encoding"];

/// Answer headers that a connector acts on. Others, such as a request's id, differ each time.
const MEANINGFUL: [&str; 5] = ["content-type", "etag", "last-modified", "link", "location"];

/// In a fixture, a query value or a JSON string that matches anything.
const ANY: &str = "*";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Exchange {
    request: RecordedRequest,
    response: RecordedResponse,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RecordedRequest {
    #[serde(default = "get")]
    method: String,
    url: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// JSON, or any other body as a string.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    body: Value,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RecordedResponse {
    status: Option<u16>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    json: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

fn get() -> String {
    "GET".to_owned()
}

impl RecordedRequest {
    fn of(request: &Request) -> Self {
        let headers = request.headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone()));
        let body = request.body.as_deref().filter(|body| !body.is_empty());
        let body =
            body.map(|body| serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into()));
        let headers = headers.filter(|(name, _)| CONDITIONS.contains(&name.as_str())).collect();
        Self { method: request.method.clone(), url: request.url.clone(), headers, body: body.unwrap_or_default() }
    }

    fn describe(&self) -> String {
        let Self { method, url, headers, body } = self;
        let headers: String = headers.iter().map(|(name, value)| format!(" ({name}: {value})")).collect();
        if body.is_null() { format!("{method} {url}{headers}") } else { format!("{method} {url}{headers} {body}") }
    }
}

/// A request on one line, which tells it from any other that could be answered differently.
pub(crate) fn describe(request: &Request) -> String {
    RecordedRequest::of(request).describe()
}

impl Exchange {
    pub(crate) fn record(request: &Request, response: &Response) -> Self {
        let mut answered = RecordedResponse { status: Some(response.status), ..RecordedResponse::default() };
        for (name, value) in response.headers.iter().filter(|(name, _)| !TRANSIENT.contains(&name.as_str())) {
            answered
                .headers
                .entry(name.clone())
                .and_modify(|all| *all = format!("{all}, {value}"))
                .or_insert_with(|| value.clone());
        }
        match (serde_json::from_slice(&response.body), str::from_utf8(&response.body)) {
            (Ok(json @ (Value::Object(_) | Value::Array(_))), _) => answered.json = Some(json),
            (_, Ok(text)) => answered.text = Some(text.to_owned()).filter(|text| !text.is_empty()),
            _ => answered.base64 = Some(STANDARD.encode(&response.body)),
        }
        Self { request: RecordedRequest::of(request), response: answered }
    }

    /// Checks an exchange that was read from `folder`, and reads the file that holds its answer.
    pub(crate) fn load(&mut self, folder: &Path) -> Result<()> {
        let mistake =
            |what: &str| Error::Mistake(format!("{}: the exchange for {}: {what}", folder.display(), self.request.url));
        Url::parse(&self.request.url).map_err(|_| mistake("its `url` has to be a whole URL"))?;
        STANDARD
            .decode(self.response.base64.as_deref().unwrap_or_default())
            .map_err(|_| mistake("its `base64` cannot be read"))?;
        if let Some(file) = self.response.file.take().map(|file| folder.join(file)) {
            self.response.base64 = Some(STANDARD.encode(fs::read(&file).at(&file)?));
        }
        Ok(())
    }

    /// Whether it was recorded for exactly this request.
    pub(crate) fn is_recording_of(&self, request: &Request) -> bool {
        self.request == RecordedRequest::of(request)
    }

    /// Its request, on one line.
    pub(crate) fn describe(&self) -> String {
        self.request.describe()
    }

    /// The exchanges of `after` without those that `before` answers in the same way.
    pub(crate) fn changes(before: &[Self], after: &[Self]) -> Vec<Self> {
        let repeats = |new: &Self, old: &Self| {
            let [ours, theirs] = [new, old].map(|exchange| &exchange.response);
            new.request == old.request
                && (ours.status, &ours.json, &ours.text, &ours.base64)
                    == (theirs.status, &theirs.json, &theirs.text, &theirs.base64)
                && MEANINGFUL.iter().all(|name| ours.headers.get(*name) == theirs.headers.get(*name))
        };
        let changed: Vec<&Self> = after.iter().filter(|new| !before.iter().any(|old| repeats(new, old))).collect();
        // An exchange also answers its request with a condition added, unless that has its own in the same state.
        let is_needed = |exchange: &&Self| {
            changed.iter().any(|it| it.request.url == exchange.request.url && it.request.body == exchange.request.body)
        };
        after.iter().filter(is_needed).cloned().collect()
    }

    /// Of the exchanges that match, the place of the first of those that ask for the most headers.
    pub(crate) fn best(exchanges: &[Self], request: &Request) -> Option<usize> {
        let (url, body) = (Url::parse(&request.url).ok()?, RecordedRequest::of(request).body);
        let has = |name: &str, value: &str| {
            request.headers.iter().any(|header| header.0.eq_ignore_ascii_case(name) && header.1 == value)
        };
        let matches = |place: &usize| {
            let asked = &exchanges[*place].request;
            asked.method == request.method
                && Url::parse(&asked.url).is_ok_and(|asked| url_matches(&asked, &url))
                && asked.headers.iter().all(|(name, value)| has(name, value))
                && json_matches(&asked.body, &body)
        };
        (0..exchanges.len()).rev().filter(matches).max_by_key(|place| exchanges[*place].request.headers.len())
    }

    pub(crate) fn response(&self) -> Response {
        let RecordedResponse { status, headers, json, text, base64, .. } = &self.response;
        let bytes = base64.as_ref().and_then(|base64| STANDARD.decode(base64).ok());
        let body = json.as_ref().map(Value::to_string).or(text.clone()).map(String::into_bytes).or(bytes);
        let headers = headers.iter().map(|(name, value)| (name.to_lowercase(), value.clone())).collect();
        Response { status: status.unwrap_or(200), headers, body: body.unwrap_or_default(), ..Response::default() }
    }
}

fn url_matches(asked: &Url, url: &Url) -> bool {
    let [asked_pairs, pairs] = [asked, url].map(|url| {
        let mut pairs: Vec<_> = url.query_pairs().collect();
        pairs.sort();
        pairs
    });
    asked[..Position::AfterPath] == url[..Position::AfterPath]
        && asked_pairs.len() == pairs.len()
        && asked_pairs
            .iter()
            .zip(&pairs)
            .all(|(asked, pair)| asked.0 == pair.0 && (asked.1 == ANY || asked.1 == pair.1))
}

fn json_matches(asked: &Value, sent: &Value) -> bool {
    match (asked, sent) {
        (Value::Object(asked), Value::Object(sent)) => {
            asked.len() == sent.len()
                && asked.iter().all(|(key, asked)| sent.get(key).is_some_and(|sent| json_matches(asked, sent)))
        }
        _ => asked == ANY || asked == sent,
    }
}

#[test]
fn a_request_is_matched_on_its_query_body_and_conditions() {
    let exchanges: Vec<Exchange> = serde_json::from_value(serde_json::json!([
        {"request": {"url": "https://a.test/x?a=1&since=*"}, "response": {"status": 201}},
        {"request": {"url": "https://a.test/x?a=1&since=*", "headers": {"If-None-Match": "v1"}}, "response": {"status": 304}},
        {"request": {"method": "POST", "url": "https://a.test/x", "body": {"page": 1, "at": "*"}}, "response": {"status": 202}},
        {"request": {"method": "POST", "url": "https://a.test/x", "body": {"page": 2, "at": "*"}}, "response": {"status": 203}},
    ]))
    .unwrap();
    for (method, target, etag, body, status) in [
        ("GET", "x?since=9&a=1", "v2", "", Some(201)),
        ("GET", "x?since=9&a=1", "v1", "", Some(304)),
        ("GET", "x?a=2&since=9", "", "", None),
        ("GET", "x?a=1", "", "", None),
        ("POST", "x", "", r#"{"at": 5, "page": 2}"#, Some(203)),
        ("POST", "x", "", r#"{"at": 5, "page": 3}"#, None),
    ] {
        let headers = vec![("if-none-match".into(), etag.into())];
        let request = Request {
            method: method.into(),
            url: format!("https://a.test/{target}"),
            headers,
            body: Some(body.into()),
        };
        assert_eq!(
            Exchange::best(&exchanges, &request).map(|place| exchanges[place].response().status),
            status,
            "{request:?}"
        );
    }
}
