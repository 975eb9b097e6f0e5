//! A record in the control index that one process at a time may change.
//!
//! Clocks only decide when to take over. That two hosts never both write rests on compare-and-swap alone.

use std::{
    sync::{Arc, Weak, mpsc},
    time::Duration,
};

use autorag_model::time::Timestamp;
use parking_lot::Mutex;
use reqwest::Method;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::{
    ClusterErrorKind,
    client::{Client, Shared},
    mapping,
};
use crate::{Result, StoreError, backend::FORMAT};

pub(super) trait Content: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + 'static {}

impl<T: Clone + Default + PartialEq + Serialize + DeserializeOwned + Send + 'static> Content for T {}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Record<T> {
    holder: Option<Holder>,
    state: T,
    /// The sequence number and the primary term that a change has to name. There are none before the first.
    #[serde(skip)]
    version: Option<(u64, u64)>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Holder {
    token: String,
    host: String,
    process: u32,
    until: Timestamp,
}

/// The hold on a record, which a thread renews until this is dropped. Without a [`release`](Self::release), it lapses.
pub(super) struct Lease<T> {
    held: Arc<Held<T>>,
    _stops_renewal: mpsc::Sender<()>,
}

struct Held<T> {
    client: Shared,
    id: String,
    token: String,
    /// `None` once it is lost or released.
    record: Mutex<Option<Record<T>>>,
}

/// The states of some records, whoever holds them.
pub(super) fn peek<T: Content>(client: &Client, ids: &[&str]) -> Vec<Result<T>> {
    match client.get(&client.control_index(), ids) {
        Ok(found) => found.into_iter().map(|document| Ok(parse(document)?.state)).collect(),
        Err(error) if error.kind == ClusterErrorKind::Missing => ids.iter().map(|_| Ok(T::default())).collect(),
        Err(error) => ids.iter().map(|_| Err(error.clone().into())).collect(),
    }
}

fn parse<T: Content>(document: Option<Value>) -> Result<Record<T>> {
    let Some(mut document) = document else { return Ok(Record::default()) };
    if let Some(newer) = document["_source"]["format"].as_u64().filter(|format| *format > FORMAT.into()) {
        return Err(StoreError::NewerFormat(newer.try_into().unwrap_or(u32::MAX)));
    }
    let record = serde_json::from_value(document["_source"].take())
        .map_err(|error| StoreError::damaged(format!("its record in the control index: {error}")))?;
    Ok(Record { version: version_of(&document), ..record })
}

fn version_of(answer: &Value) -> Option<(u64, u64)> {
    answer["_seq_no"].as_u64().zip(answer["_primary_term"].as_u64())
}

impl<T: Content> Lease<T> {
    /// Takes the record if nobody holds it, or its holder's time is up. `begin` is told if that is so.
    pub(super) fn take(client: &Shared, id: String, begin: impl Fn(&mut T, bool)) -> Result<Self> {
        let token = format!("{:032x}", fastrand::u128(..) ^ u128::from(std::process::id()));
        let held = Held { client: Shared::clone(client), id, token, record: Mutex::new(None) };
        let mut record = held.read_or_start()?;
        while !held.owns(&record) {
            if let Some(Holder { host, process, until, .. }) = record.holder.clone()
                && let Ok(millis @ 1..) = u64::try_from(until.millis() - Timestamp::now().millis())
            {
                return Err(StoreError::Leased { host, process, seconds_left: millis.div_ceil(1000) });
            }
            let was_abandoned = record.holder.replace(held.holder()).is_some();
            begin(&mut record.state, was_abandoned);
            record = held.swap(&record)?;
        }
        *held.record.lock() = Some(record);

        let (held, (stops_renewal, stop)) = (Arc::new(held), mpsc::channel());
        let (renewed, interval) = (Arc::downgrade(&held), held.duration() / 3);
        std::thread::Builder::new().name("lease".to_owned()).spawn(move || renew(&renewed, interval, &stop))?;
        Ok(Self { held, _stops_renewal: stops_renewal })
    }

    /// The state, unless the lease is known to be lost.
    pub(super) fn state<R>(&self, read: impl FnOnce(&T) -> R) -> Result<R> {
        self.held.record.lock().as_ref().map(|record| read(&record.state)).ok_or(StoreError::LeaseLost)
    }

    /// Changes the state, if nobody has taken over.
    pub(super) fn update(&self, change: impl Fn(&mut T)) -> Result<()> {
        self.held.update(true, change)
    }

    /// Changes the state one last time. If that fails, the lease lapses, and the next holder takes it as abandoned.
    pub(super) fn release(&self, change: impl Fn(&mut T)) {
        let _ = self.held.update(false, change);
        *self.held.record.lock() = None;
    }
}

fn renew<T: Content>(held: &Weak<Held<T>>, interval: Duration, stop: &mpsc::Receiver<()>) {
    while stop.recv_timeout(interval) == Err(mpsc::RecvTimeoutError::Timeout) {
        // The holder meets any failure itself, at its next write.
        if held.upgrade().is_none_or(|held| matches!(held.update(true, |_| {}), Err(StoreError::LeaseLost))) {
            return;
        }
    }
}

impl<T: Content> Held<T> {
    fn update(&self, keeps: bool, change: impl Fn(&mut T)) -> Result<()> {
        let mut known = self.record.lock();
        while let Some(mut wanted) = known.clone() {
            change(&mut wanted.state);
            wanted.holder = keeps.then(|| self.holder());
            let found = self.swap(&wanted)?;
            let is_done = (&found.holder, &found.state) == (&wanted.holder, &wanted.state);
            // If it is still ours and yet differs, an earlier change arrived whose answer did not.
            *known = Some(found).filter(|found| self.owns(found));
            if is_done {
                return Ok(());
            }
        }
        Err(StoreError::LeaseLost)
    }

    /// Writes the record if the stored one has its version, and answers with what is stored then.
    fn swap(&self, record: &Record<T>) -> Result<Record<T>> {
        let condition = record
            .version
            .map_or("op_type=create".to_owned(), |(number, term)| format!("if_seq_no={number}&if_primary_term={term}"));
        let body = json!({"id": self.id, "format": FORMAT, "holder": record.holder, "state": record.state});
        match self.client.write(Method::PUT, &format!("{}&{condition}", address(&self.client, &self.id)), &body) {
            Ok(answer) => Ok(Record { version: version_of(&answer), ..record.clone() }),
            Err(error) if error.kind == ClusterErrorKind::Conflict => self.read(),
            Err(error) => Err(error.into()),
        }
    }

    fn read_or_start(&self) -> Result<Record<T>> {
        let mut backoff = self.client.backoff(true);
        loop {
            match self.read() {
                Err(StoreError::Cluster(error)) if error.kind == ClusterErrorKind::Missing => {
                    self.client.create_index(&self.client.control_index(), mapping::control(&self.client))?;
                    return Ok(Record::default());
                }
                // Another host may be making the index this moment.
                Err(StoreError::Cluster(error)) if error.kind == ClusterErrorKind::Shards => backoff.after(error)?,
                record => return record,
            }
        }
    }

    fn read(&self) -> Result<Record<T>> {
        parse(self.client.get(&self.client.control_index(), &[&self.id])?.remove(0))
    }

    fn owns(&self, record: &Record<T>) -> bool {
        record.holder.as_ref().is_some_and(|holder| holder.token == self.token)
    }

    fn duration(&self) -> Duration {
        Duration::from_secs(self.client.settings.lease_seconds.into())
    }

    fn holder(&self) -> Holder {
        let named = ["HOSTNAME", "COMPUTERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        let host = named.or_else(|| std::fs::read_to_string("/etc/hostname").ok());
        Holder {
            token: self.token.clone(),
            host: host.as_deref().unwrap_or("an unnamed host").trim().to_owned(),
            process: std::process::id(),
            until: Timestamp::now().plus(self.duration().as_millis() as i64),
        }
    }
}

/// Where a record is written, with the start of a query.
pub(super) fn address(client: &Client, id: &str) -> String {
    let id: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
    format!("{}/_doc/{id}?require_alias=true", super::bulk::alias(&client.control_index()))
}
