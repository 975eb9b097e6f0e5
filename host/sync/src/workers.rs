//! The threads on which extractors run. They start with the first file, and all refreshes share them.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, OnceLock,
        mpsc::{self, Sender},
    },
    thread,
};

use parking_lot::Mutex;

/// Each may hold `limits.extractMemoryMb`.
const MAX_THREADS: usize = 8;

type Task = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Workers(OnceLock<Sender<Task>>);

impl Workers {
    pub(crate) fn spawn(&self, task: impl FnOnce() + Send + 'static) {
        // With no thread left the task is dropped, which its owner sees as a failure.
        let _ = self.0.get_or_init(start).send(Box::new(task));
    }
}

pub(crate) fn thread_count() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

fn start() -> Sender<Task> {
    let (sender, receiver) = mpsc::channel::<Task>();
    let receiver = Arc::new(Mutex::new(receiver));
    for _ in 0..thread_count() {
        let receiver = Arc::clone(&receiver);
        let next = move || receiver.lock().recv().ok();
        thread::spawn(move || std::iter::from_fn(next).for_each(|task| drop(catch_unwind(AssertUnwindSafe(task)))));
    }
    sender
}
