//! What is worked out once for each person's view of a commit, and forgotten with that view.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use crate::Result;

type Audiences = HashSet<String>;
/// The weak reference keeps the address, which is the key, from being given to another person's audiences.
type Entry<T> = (Weak<Audiences>, Arc<T>);

pub(crate) struct PerPerson<T>(Mutex<HashMap<usize, Entry<T>>>);

impl<T> Default for PerPerson<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> PerPerson<T> {
    /// The value for the person with these audiences. Nobody else waits while it is made.
    pub(crate) fn get(&self, audiences: &Arc<Audiences>, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let key = Arc::as_ptr(audiences).addr();
        if let Some((_, value)) = self.0.lock().get(&key) {
            return Ok(Arc::clone(value));
        }
        let value = Arc::new(make()?);
        let mut all = self.0.lock();
        all.retain(|_, (audiences, _)| audiences.strong_count() > 0);
        all.insert(key, (Arc::downgrade(audiences), Arc::clone(&value)));
        Ok(value)
    }
}
