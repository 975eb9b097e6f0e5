mod audiences;
mod backlog;
mod changes;
mod corpus;
mod exports;
mod failures;
mod fake;
mod files;
mod messages;
mod retention;
mod scopes;
mod threads;

use std::{
    cell::{RefCell, RefMut},
    rc::Rc,
};

use autorag_sdk::{
    Document, Result, Scope,
    http::Response,
    testing::{Host, Receipt},
};
use serde_json::{Value, json};

use self::fake::{Answer, Fake, GUILD, merged};
use crate::Discord;

const BASE: &str = "https://discord.test/api/v10";

/// A host, and the server that it syncs.
struct Rig {
    fake: Rc<RefCell<Fake>>,
    host: Host<Discord>,
    general: u64,
}

impl Rig {
    fn new() -> Self {
        let mut fake = Fake::default();
        let general = fake.channel("general", 0);
        Self::of(Rc::new(RefCell::new(fake)), general)
    }

    fn of(fake: Rc<RefCell<Fake>>, general: u64) -> Self {
        let mut rig = Self { fake, host: Host::new(json!({})), general };
        rig.configure(json!({}));
        rig.heal();
        rig
    }

    /// An empty host for the same server.
    fn twin(&self) -> Self {
        Self::of(self.fake.clone(), self.general)
    }

    fn fake(&self) -> RefMut<'_, Fake> {
        self.fake.borrow_mut()
    }

    fn say(&self, text: &str) -> u64 {
        self.fake().say(self.general, text)
    }

    /// Adds messages to the channel, ten to a conversation.
    fn chatter(&self, channel: u64, count: usize) -> Vec<u64> {
        let say = |number| {
            self.fake().clock += if number % 10 == 0 { 2 * fake::HOUR } else { 0 };
            self.fake().say(channel, &format!("remark {number}"))
        };
        (0..count).map(say).collect()
    }

    fn configure(&mut self, keys: Value) {
        self.host.set_config(merged(json!({"guildId": GUILD.to_string(), "baseUrl": BASE}), keys));
    }

    /// Lets `meddle` answer in place of the server, given the request's target and the server's answer.
    fn meddle(&mut self, mut meddle: impl FnMut(&str, Answer) -> Result<Response> + 'static) {
        let fake = self.fake.clone();
        self.host.serve(move |request| {
            assert_eq!(request.method, "GET");
            if let Some(file) = request.url.strip_prefix("https://cdn.discordapp.com") {
                return meddle(file, (200, file.into()));
            }
            assert!(
                request.headers.iter().any(|(name, value)| name == "user-agent" && value.starts_with("DiscordBot ("))
            );
            let target = request.url.strip_prefix(BASE).unwrap();
            let answer = fake.borrow().answer(target);
            meddle(target, answer)
        });
    }

    fn heal(&mut self) {
        self.meddle(|_, answer| respond(answer));
    }

    #[track_caller]
    fn refresh(&mut self) -> Receipt {
        complete(self.host.refresh())
    }

    #[track_caller]
    fn reconcile(&mut self) -> Receipt {
        complete(self.host.reconcile())
    }

    fn texts(&self) -> Vec<String> {
        texts(&self.host)
    }

    fn has(&self, words: &str) -> bool {
        self.texts().iter().any(|text| text.contains(words))
    }

    #[track_caller]
    fn find(&self, words: &str) -> Document {
        find(&self.host, words)
    }

    #[track_caller]
    fn assert_same_as_a_first_sync(&self) {
        let mut fresh = self.twin();
        fresh.refresh();
        assert_eq!(self.host.documents(), fresh.host.documents());
    }
}

fn respond((status, body): Answer) -> Result<Response> {
    Ok(Response::new(status, body.to_string()))
}

#[track_caller]
fn complete(receipt: Receipt) -> Receipt {
    assert!(receipt.complete(), "{:?} {:?} {:?}", receipt.errors, receipt.unread, receipt.orphaned);
    reasons(&receipt);
    receipt
}

/// Why a refresh is not complete. Each reason, also of what was ignored, must have a hint.
fn reasons(receipt: &Receipt) -> Vec<&str> {
    let manifest: Value = serde_json::from_str(include_str!("../../manifest.json")).unwrap();
    let errors = receipt.errors.iter().filter_map(|error| error.reason.as_deref());
    let mut reasons: Vec<&str> = errors.chain(receipt.unread.keys().map(String::as_str)).collect();
    for reason in reasons.iter().copied().chain(receipt.ignored.keys().map(String::as_str)) {
        let is_the_hosts = reason.starts_with("http-") || ["unreadable", "would-empty"].contains(&reason);
        assert!(is_the_hosts || manifest["reasons"][reason].is_string(), "no hint for {reason}");
    }
    reasons.dedup();
    reasons
}

fn texts(host: &Host<Discord>) -> Vec<String> {
    host.documents().into_iter().map(|document| document.text).collect()
}

#[track_caller]
fn find(host: &Host<Discord>, words: &str) -> Document {
    let mut found: Vec<Document> = host.documents().into_iter().filter(|it| it.text.contains(words)).collect();
    assert_eq!(found.len(), 1, "documents with {words:?} among {:?}", texts(host));
    found.remove(0)
}

fn paths(scopes: &[Scope]) -> Vec<String> {
    scopes.iter().map(|scope| scope.join("/")).collect()
}
