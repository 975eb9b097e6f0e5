//! The host's memory that a guest's requests, answers and programs' output may take until it collects them.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Crash;

/// The bytes that are still free.
#[derive(Clone, Debug)]
pub(crate) struct MemoryBudget(Arc<Mutex<usize>>);

impl MemoryBudget {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(bytes)))
    }

    pub(crate) fn share(&self) -> Reservation {
        Reservation(Arc::new(Mutex::new(ReservedBytes { memory_budget: self.clone(), bytes: 0, was_refused: false })))
    }
}

/// What one answer or output takes of the room. It grows as the bytes arrive, and is given back with its last clone.
#[derive(Clone, Debug)]
pub struct Reservation(Arc<Mutex<ReservedBytes>>);

#[derive(Debug)]
struct ReservedBytes {
    memory_budget: MemoryBudget,
    bytes: usize,
    was_refused: bool,
}

impl Reservation {
    /// For what the host fetches or runs for itself.
    pub(crate) fn unlimited() -> Self {
        MemoryBudget::new(usize::MAX).share()
    }

    /// Takes what is missing to that size. After one refusal it always fails, so the cause outlives a reader's error.
    pub(crate) fn grow_to(&self, bytes: usize) -> Result<(), Crash> {
        let ReservedBytes { memory_budget, bytes: taken, was_refused } = &mut *self.0.lock();
        let (mut free, missing) = (memory_budget.0.lock(), bytes.saturating_sub(*taken));
        *was_refused |= missing > *free;
        if *was_refused {
            return Err(Crash::Memory);
        }
        *free -= missing;
        *taken += missing;
        Ok(())
    }
}

impl Drop for ReservedBytes {
    fn drop(&mut self) {
        *self.memory_budget.0.lock() += self.bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_divide_the_room_and_give_it_back() {
        let memory_budget = MemoryBudget::new(10);
        let (first, second) = (memory_budget.share(), memory_budget.share());
        assert_eq!([4, 7, 5].map(|bytes| first.grow_to(bytes)), [Ok(()); 3]);
        assert_eq!([3, 4, 0].map(|bytes| second.grow_to(bytes)), [Ok(()), Err(Crash::Memory), Err(Crash::Memory)]);
        drop((first, second));
        assert_eq!([11, 10].map(|bytes| memory_budget.share().grow_to(bytes)), [Err(Crash::Memory), Ok(())]);
    }
}
