//! The host's memory that a guest's requests, answers and programs' output may take until it collects them.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Crash;

/// The bytes that are still free.
#[derive(Clone, Debug)]
pub(crate) struct Room(Arc<Mutex<usize>>);

impl Room {
    pub(crate) fn new(bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(bytes)))
    }

    pub(crate) fn share(&self) -> Share {
        Share(Arc::new(Mutex::new(Taken { room: self.clone(), bytes: 0, was_refused: false })))
    }
}

/// What one answer or output takes of the room. It grows as the bytes arrive, and is given back with its last clone.
#[derive(Clone, Debug)]
pub struct Share(Arc<Mutex<Taken>>);

#[derive(Debug)]
struct Taken {
    room: Room,
    bytes: usize,
    was_refused: bool,
}

impl Share {
    /// For what the host fetches or runs for itself.
    pub(crate) fn unlimited() -> Self {
        Room::new(usize::MAX).share()
    }

    /// Takes what is missing to that size. After one refusal it always fails, so the cause outlives a reader's error.
    pub(crate) fn grow_to(&self, bytes: usize) -> Result<(), Crash> {
        let Taken { room, bytes: taken, was_refused } = &mut *self.0.lock();
        let (mut free, missing) = (room.0.lock(), bytes.saturating_sub(*taken));
        *was_refused |= missing > *free;
        if *was_refused {
            return Err(Crash::Memory);
        }
        *free -= missing;
        *taken += missing;
        Ok(())
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        *self.room.0.lock() += self.bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_divide_the_room_and_give_it_back() {
        let room = Room::new(10);
        let (first, second) = (room.share(), room.share());
        assert_eq!([4, 7, 5].map(|bytes| first.grow_to(bytes)), [Ok(()); 3]);
        assert_eq!([3, 4, 0].map(|bytes| second.grow_to(bytes)), [Ok(()), Err(Crash::Memory), Err(Crash::Memory)]);
        drop((first, second));
        assert_eq!([11, 10].map(|bytes| room.share().grow_to(bytes)), [Err(Crash::Memory), Ok(())]);
    }
}
