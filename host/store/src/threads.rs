//! Threads, worked out for one caller from what that caller may see.
//!
//! A **link** is the hash of a reference or of a thread's key. Documents that share a link are one thread. So a missing
//! parent and a loop of references do no harm, and a denied message joins nothing.

use std::{
    collections::{HashMap, HashSet},
    hash::{Hash, Hasher},
};

use autorag_model::{access::InstanceAccess, document::Description};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use crate::{Place, Snapshot, StoreError, error::guarded};

/// Set in a link that holds only within its instance.
const LOCAL: u64 = 1;

/// What a store keeps of a document in a thread: a hash that its copies share, and then its links, from the thread's
/// first message to its own. It is empty for a document outside threads.
pub(crate) fn stored_links(Description { id, thread, created, .. }: &Description) -> Vec<u64> {
    let key = thread.key.iter().map(|key| xxh3_64(key.as_bytes()) | LOCAL);
    let references = thread.answers.iter().chain(&thread.reference).map(|it| xxh3_64(it.as_bytes()) & !LOCAL);
    let mut links: Vec<u64> = key.chain(references).collect();
    if !links.is_empty() {
        let mut hasher = Xxh3Default::new();
        (thread.reference.as_ref().unwrap_or(id), created).hash(&mut hasher);
        links.insert(0, hasher.finish());
    }
    links
}

/// Turns a link as an instance stores it into one that holds across instances, and back.
pub(crate) fn salted(link: u64, access: &InstanceAccess) -> u64 {
    if link & LOCAL == 0 { link } else { link ^ (xxh3_64(access.root().as_bytes()) & !LOCAL) }
}

/// One of a document's links, by which [`Threads`] finds its thread.
pub fn link_of(description: &Description, access: &InstanceAccess) -> Option<u64> {
    stored_links(description).get(1).map(|link| salted(*link, access))
}

/// A document in a thread, as a back end gives it.
pub(crate) struct Linked {
    pub place: Place,
    pub date: Option<i64>,
    /// See [`stored_links`].
    pub links: Vec<u64>,
}

/// One thread.
pub struct Thread {
    /// The first link of its oldest message. Any other of its links finds it too, so an earlier id goes on working.
    pub id: u64,
    /// All of its links.
    pub links: Vec<u64>,
    /// The number of each message's store, and its place there. The oldest come first, and copies are left out.
    pub messages: Vec<(usize, Place)>,
}

/// The threads that some links belong to.
#[derive(Default)]
pub struct Threads {
    threads: Vec<Thread>,
    by_link: HashMap<u64, usize>,
    /// The stores that could not be read, by number.
    pub failures: Vec<(usize, StoreError)>,
}

impl Threads {
    /// Follows the links through all that a caller may see of the stores.
    pub fn find(stores: &[(&Snapshot, &InstanceAccess)], links: impl IntoIterator<Item = u64>) -> Self {
        let mut threads = Self::default();
        let mut asked: HashSet<u64> = links.into_iter().collect();
        let (mut to_ask, mut messages) = (Vec::from_iter(asked.iter().copied()), HashMap::new());
        while !to_ask.is_empty() {
            let asking = std::mem::take(&mut to_ask);
            for (store, (snapshot, access)) in stores.iter().enumerate() {
                if threads.failures.iter().any(|(failed, _)| *failed == store) {
                    continue;
                }
                let stored: Vec<u64> = asking.iter().map(|link| salted(*link, access)).collect();
                let found = guarded(|| snapshot.0.linked(access, &stored));
                for mut message in found.map_err(|error| threads.failures.push((store, error))).unwrap_or_default() {
                    for link in message.links.iter_mut().skip(1) {
                        *link = salted(*link, access);
                        to_ask.extend(asked.insert(*link).then_some(*link));
                    }
                    messages.insert((store, message.place), message);
                }
            }
        }
        threads.gather(messages.into_iter().map(|((store, _), message)| (store, message)).collect());
        threads
    }

    /// The thread with this link, unless the caller sees nothing of it.
    pub fn get(&self, link: u64) -> Option<&Thread> {
        self.threads.get(*self.by_link.get(&link)?)
    }

    fn gather(&mut self, mut messages: Vec<(usize, Linked)>) {
        messages.retain(|(_, message)| message.links.len() > 1);
        messages.sort_by_cached_key(|(store, it)| (it.date.unwrap_or(i64::MAX), it.links.clone(), *store));
        let mut neighbours: HashMap<u64, Vec<u64>> = HashMap::new();
        for pair in messages.iter().flat_map(|(_, message)| message.links[1..].windows(2)) {
            neighbours.entry(pair[0]).or_default().push(pair[1]);
            neighbours.entry(pair[1]).or_default().push(pair[0]);
        }
        let mut copies = HashSet::new();
        for (store, message) in &messages {
            let id = message.links[1];
            if !self.by_link.contains_key(&id) {
                let (mut links, mut to_follow) = (Vec::new(), vec![id]);
                self.by_link.insert(id, self.threads.len());
                while let Some(link) = to_follow.pop() {
                    links.push(link);
                    for next in neighbours.get(&link).into_iter().flatten() {
                        to_follow.extend(self.by_link.insert(*next, self.threads.len()).is_none().then_some(*next));
                    }
                }
                self.threads.push(Thread { id, links, messages: Vec::new() });
            }
            let number = self.by_link[&id];
            if copies.insert((number, message.links[0])) {
                self.threads[number].messages.push((*store, message.place));
            }
        }
    }
}
