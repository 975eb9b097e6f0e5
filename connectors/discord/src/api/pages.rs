//! Pages through the messages of a channel or thread, from old to new.

use autorag_sdk::{
    Error, ErrorKind, Result, SyncRun,
    http::{Request, Response},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use super::{
    client::{self, Client},
    plan::Server,
};
use crate::{
    skip_counts::{Read, SkipCounts},
    snowflake::Snowflake,
};

pub const PAGE_SIZE: usize = 100;

pub struct Pages<'a> {
    client: Client<'a>,
    channel: Snowflake,
    after: Snowflake,
    /// A message seen earlier. The pages must reach it, unless Discord confirms that it was deleted.
    expected: Option<Snowflake>,
    /// The latest message, as the channel's listing has it.
    latest: Option<Snowflake>,
    prefetched: Option<Response>,
    ended: bool,
}

#[derive(Default)]
pub struct Page {
    /// From old to new.
    pub messages: Vec<Read>,
    pub unreadable: Vec<Snowflake>,
}

impl Page {
    /// Adds what it leaves out to a tally, but for the messages up to `counted`. Returns the newest one counted.
    pub fn count_skipped(&self, counted: Option<Snowflake>, tally: &mut SkipCounts) -> Option<Snowflake> {
        for read in self.messages.iter().filter(|read| read.message.is_none() && Some(read.id) > counted) {
            *if read.is_notice { &mut tally.notices } else { &mut tally.wordless } += 1;
        }
        tally.unreadable += self.unreadable.iter().filter(|id| Some(**id) > counted).count() as u64;
        counted.max(self.newest())
    }

    fn newest(&self) -> Option<Snowflake> {
        self.messages.last().map(|message| message.id).max(self.unreadable.iter().max().copied())
    }
}

#[derive(Deserialize)]
struct Identified {
    id: Snowflake,
}

impl<'a> Pages<'a> {
    /// The pages from the message `from` on. `seen` is a message that an earlier sync read.
    pub fn new(client: Client<'a>, channel: &super::model::Channel, from: Snowflake, seen: Option<Snowflake>) -> Self {
        let (after, latest) = (from.just_before(), channel.last_message_id);
        Self { client, channel: channel.id, after, expected: latest.max(seen), latest, prefetched: None, ended: false }
    }

    /// The request for the next page.
    pub fn request(&self) -> Request {
        let path = format!("channels/{}/messages", self.channel);
        self.client.request(&path).query("after", self.after).query("limit", PAGE_SIZE)
    }

    /// Takes the answer to [`request`](Self::request), which the caller has sent beside others.
    pub fn prefetched(self, response: Response) -> Self {
        Self { prefetched: Some(response), ..self }
    }

    /// Whether the page before was certainly the last.
    pub fn ended(&self) -> bool {
        self.ended
    }

    pub fn next(&mut self, run: &SyncRun, server: &Server) -> Result<Option<Page>> {
        if self.ended {
            return Ok(None);
        }
        let mut list = self.fetch()?;
        if list.is_empty() && self.has_more()? {
            list = self.fetch()?;
            if list.is_empty() {
                let detail = format!("no messages after {} in {}", self.after, self.channel);
                return Err(Error::invalid_data(detail).reason("missing-page"));
            }
        }
        if list.is_empty() {
            return Ok(None);
        }
        let page = self.read(run, server, &list)?;
        self.after = page.newest().filter(|newest| *newest > self.after).ok_or_else(|| {
            Error::invalid_data(format!("the page after {} has no later message", self.after)).reason("not-discord")
        })?;
        // A short page is not always the last. If it has the latest message it is, which saves one request.
        self.ended = list.len() < PAGE_SIZE && self.latest.is_some() && Some(self.after) >= self.expected;
        Ok(Some(page))
    }

    fn fetch(&mut self) -> Result<Vec<Box<RawValue>>> {
        let request = self.request();
        let response = self.prefetched.take().map_or_else(|| request.send(), Ok)?;
        Ok(client::finish::<Option<_>>(&request, response)?.unwrap_or_default())
    }

    /// Without Read Message History every page is empty, but asking for one message is refused outright.
    fn has_more(&self) -> Result<bool> {
        let Some(expected) = self.expected.filter(|expected| *expected > self.after) else { return Ok(false) };
        let request = self.client.request(&format!("channels/{}/messages/{expected}", self.channel));
        Ok(client::get_unless_deleted::<IgnoredAny>(&request)?.is_some())
    }

    fn read(&self, run: &SyncRun, server: &Server, list: &[Box<RawValue>]) -> Result<Page> {
        let (mut page, mut tally) = (Page::default(), SkipCounts::default());
        for (index, json) in list.iter().enumerate() {
            let label = format!("channel {}, message {index} after {}", self.channel, self.after);
            match tally.read(run, &label, json.get(), &server.names) {
                Some(message) => page.messages.push(message),
                None => page.unreadable.extend(serde_json::from_str(json.get()).map(|message: Identified| message.id)),
            }
        }
        if tally.looks_withheld() || (!server.intent_confirmed && tally.blank > tally.with_text) {
            let detail = format!("{} of {} messages are empty", tally.blank, list.len());
            return Err(Error::new(ErrorKind::Permission, detail).reason("missing-intent"));
        }
        page.messages.sort_by_key(|message| message.id);
        Ok(page)
    }
}
