//! Runs blocking work on a few threads of its own, while the calling thread keeps house.

use std::{
    sync::{
        atomic::{AtomicUsize, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    time::{Duration, Instant},
};

const TICK: Duration = Duration::from_millis(100);

/// The outcome of `work` for each item, in order. `tick` is called ten times a second meanwhile.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
    mut tick: impl FnMut(),
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let mut outcomes = Vec::with_capacity(items.len());
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 0..threads.min(items.len()) {
            let (sender, next, work) = (sender.clone(), &next, &work);
            scope.spawn(move || {
                let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                for (index, item) in claims.map_while(|index| Some((index, items.get(index)?))) {
                    let _ = sender.send((index, work(item)));
                }
            });
        }
        drop(sender);
        let mut next_tick = Instant::now() + TICK;
        loop {
            match receiver.recv_timeout(next_tick.saturating_duration_since(Instant::now())) {
                Ok(outcome) => outcomes.push(outcome),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {
                    tick();
                    next_tick = Instant::now() + TICK;
                }
            }
        }
    });
    outcomes.sort_unstable_by_key(|(index, _)| *index);
    outcomes.into_iter().map(|(_, outcome)| outcome).collect()
}
