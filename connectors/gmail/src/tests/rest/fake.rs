//! Gmail's REST API, as its discovery document describes it.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use autorag_sdk::{
    Result,
    http::{Request, Response},
    testing::Host,
};
use base64::{
    Engine,
    engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};

use crate::{Gmail, tests::mail};

pub const BASE_URL: &str = "https://gmail.test/gmail/v1";
/// Past `u64`, and with gaps.
const FIRST_HISTORY_ID: u128 = 100_000_000_000_000_000_000;

type Interception = Box<dyn FnMut(&str) -> Option<Result<Response>>>;

pub struct Account {
    pub address: String,
    pub labels: BTreeMap<String, String>,
    /// Oldest first.
    pub messages: Vec<Message>,
    history: Vec<Value>,
    /// History that starts before this record has expired.
    oldest_record: usize,
    pub page_size: usize,
    /// Whether history's messages carry their labels.
    pub tells_labels: bool,
    pub intercept: Interception,
}

pub struct Message {
    pub id: String,
    pub raw: Vec<u8>,
    pub labels: BTreeSet<String>,
}

pub fn start(mut config: Value) -> (Host<Gmail>, Rc<RefCell<Account>>) {
    let system = ["INBOX", "UNREAD", "SENT", "SPAM", "TRASH"].map(|id| (id, id));
    let labels = system.into_iter().chain([("Label_1", "Work/Acme"), ("Label_2", "영수증")]);
    let account = Rc::new(RefCell::new(Account {
        address: "mira+1@example.org".into(),
        labels: labels.map(|(id, name)| (id.into(), name.into())).collect(),
        messages: Vec::new(),
        history: Vec::new(),
        oldest_record: 0,
        page_size: 3,
        tells_labels: true,
        intercept: Box::new(|_| None),
    }));
    config["baseUrl"] = BASE_URL.into();
    let (mut host, served) = (Host::new(config), account.clone());
    host.serve(move |request| served.borrow_mut().answer(request));
    (host, account)
}

pub fn refusal(status: u16, reason: &str) -> Response {
    let error = json!({"code": status, "message": "No.", "errors": [{"reason": reason}]});
    Response::new(status, json!({ "error": error }).to_string())
}

impl Account {
    /// Adds a message whose subject is its id.
    pub fn add(&mut self, id: &str, labels: &[&str]) {
        let labels = labels.iter().map(|label| label.to_string()).collect();
        self.messages.push(Message { id: id.into(), raw: mail(id).into(), labels });
        self.record("messagesAdded", id, None);
    }

    pub fn label(&mut self, id: &str, label: &str) {
        self.message(id).labels.insert(label.into());
        self.record("labelsAdded", id, Some(label));
    }

    pub fn unlabel(&mut self, id: &str, label: &str) {
        self.message(id).labels.remove(label);
        self.record("labelsRemoved", id, Some(label));
    }

    pub fn delete(&mut self, id: &str) {
        self.record("messagesDeleted", id, None);
        self.messages.retain(|message| message.id != id);
    }

    pub fn expire_history(&mut self) {
        self.oldest_record = self.history.len();
    }

    pub fn message(&mut self, id: &str) -> &mut Message {
        self.messages.iter_mut().find(|message| message.id == id).unwrap()
    }

    fn record(&mut self, kind: &str, id: &str, label: Option<&str>) {
        let mut event = json!({"message": {"id": id, "threadId": "t"}});
        if self.tells_labels {
            event["message"]["labelIds"] = json!(self.message(id).labels);
        }
        if let Some(label) = label {
            event["labelIds"] = json!([label]);
        }
        self.history.push(json!({"id": "1", kind: [event]}));
    }

    fn answer(&mut self, request: &Request) -> Result<Response> {
        assert_eq!(request.method, "GET");
        let target = request.url.strip_prefix(BASE_URL).and_then(|rest| rest.strip_prefix("/users/me/")).unwrap();
        if let Some(answer) = (self.intercept)(target) {
            return answer;
        }
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let query: Vec<(&str, &str)> = query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let one = |name: &str| query.iter().find(|pair| pair.0 == name).map(|pair| pair.1);
        let history_id = (FIRST_HISTORY_ID + 7 * self.history.len() as u128).to_string();
        let body = match path {
            "profile" => {
                json!({"emailAddress": self.address, "historyId": history_id, "messagesTotal": self.messages.len()})
            }
            "labels" => {
                json!({"labels": Vec::from_iter(self.labels.iter().map(|(id, name)| json!({"id": id, "name": name})))})
            }
            "messages" => {
                let is_junk = |message: &Message| message.labels.contains("SPAM") || message.labels.contains("TRASH");
                let listed = self.messages.iter().rev().filter(|message| {
                    (one("includeSpamTrash") == Some("true") || !is_junk(message))
                        && one("q").is_none_or(|word| message.id.contains(word))
                        && query.iter().all(|(name, id)| *name != "labelIds" || message.labels.contains(*id))
                });
                let listed: Vec<Value> = listed.map(|message| json!({"id": message.id, "threadId": "t"})).collect();
                self.page(json!({"resultSizeEstimate": 201}), "messages", &listed, one("pageToken"))
            }
            "history" => {
                let start = ((one("startHistoryId").unwrap().parse::<u128>().unwrap() - FIRST_HISTORY_ID) / 7) as usize;
                if start < self.oldest_record {
                    return Ok(refusal(404, "notFound"));
                }
                self.page(json!({"historyId": history_id}), "history", &self.history[start..], one("pageToken"))
            }
            _ => {
                let found = self.messages.iter().position(|message| path == format!("messages/{}", message.id));
                let Some(index) = found else { return Ok(refusal(404, "notFound")) };
                let Message { id, raw, labels } = &self.messages[index];
                let raw = if index % 2 == 0 { URL_SAFE.encode(raw) } else { URL_SAFE_NO_PAD.encode(raw) };
                json!({"id": id, "threadId": "t", "labelIds": labels, "historyId": history_id, "internalDate": "1772414100000", "raw": raw})
            }
        };
        Ok(Response::new(200, body.to_string()))
    }

    /// An empty list is left out.
    fn page(&self, mut body: Value, key: &str, all: &[Value], token: Option<&str>) -> Value {
        let start = token.map_or(0, |token| token.parse().unwrap());
        let end = all.len().min(start + self.page_size);
        if start < end {
            body[key] = all[start..end].into();
        }
        if end < all.len() {
            body["nextPageToken"] = end.to_string().into();
        }
        body
    }
}
