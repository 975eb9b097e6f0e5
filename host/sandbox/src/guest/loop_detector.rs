//! Notices a guest that goes round in a circle, as one does whose pages lead back to each other.
//!
//! Each call into the host counts as progress for the watchdog, so without this only `limits.syncSeconds` would end it.

use std::{
    collections::HashSet,
    hash::{Hash, Hasher},
};

use xxhash_rust::xxh3::Xxh3Default;

use crate::Crash;

/// How many different calls are remembered. A second pass over as many is no circle yet.
const REMEMBERED: usize = 1 << 16;

/// How many calls in a row may be repetitions.
const MAX_REPEATS: u32 = 200_000;

/// A repeated request or program burdens someone else, and so counts for this many.
const OUTWARD_WEIGHT: u32 = 200;

#[derive(Default)]
pub(super) struct LoopDetector {
    seen: HashSet<u64>,
    repeats: u32,
}

impl LoopDetector {
    /// Notes a call that the host answers itself.
    pub(super) fn note(&mut self, call: impl Hash) -> Result<(), Crash> {
        self.weigh(call, 1)
    }

    /// Notes a request, a program's run or a login.
    pub(super) fn note_outward(&mut self, call: impl Hash) -> Result<(), Crash> {
        self.weigh(call, OUTWARD_WEIGHT)
    }

    fn weigh(&mut self, call: impl Hash, weight: u32) -> Result<(), Crash> {
        let mut hasher = Xxh3Default::new();
        call.hash(&mut hasher);
        if self.seen.len() > REMEMBERED {
            self.seen.clear();
        }
        self.repeats = if self.seen.insert(hasher.finish()) { 0 } else { self.repeats + weight };
        if self.repeats > MAX_REPEATS { Err(Crash::Circling) } else { Ok(()) }
    }
}

#[test]
fn rereading_and_retrying_pass_and_a_cycle_does_not() {
    let mut loop_detector = LoopDetector::default();
    for offset in (0..3).flat_map(|_| 0..60_000) {
        loop_detector.note(("read", offset)).unwrap();
    }
    for page in (0..100).flat_map(|page| [page; 50]) {
        loop_detector.note_outward(("request", page)).unwrap();
    }
    let cycle = (0..).take_while(|turn| loop_detector.note_outward(("cycle", turn % 3)).is_ok());
    assert_eq!(cycle.count(), 3 + 1000);
}
