//! A session that keeps nothing, so that an import can be tried before anything is deleted for it.

use crate::{
    DocumentKey, Result,
    backend::Session,
    chunked::Chunked,
    ledger::{FrameKeys, Journals, Pointers},
};

pub(crate) struct DryRunSession;

impl Journals for DryRunSession {
    fn read_frames(&self, _: &str, _: u64, _: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        Ok(())
    }

    fn write_frame(&mut self, _: &str, length: u64, frame: &[u8], _: &FrameKeys) -> Result<u64> {
        Ok(length + frame.len() as u64)
    }
}

impl Session for DryRunSession {
    fn pointers(&self) -> Result<Pointers> {
        Ok(Pointers::default())
    }

    fn add(&mut self, _: Chunked) -> Result<()> {
        Ok(())
    }

    fn delete(&mut self, _: DocumentKey) -> Result<()> {
        Ok(())
    }

    fn commit(&mut self, _: &Pointers) -> Result<()> {
        Ok(())
    }

    fn write_status(&mut self, _: &str) -> Result<()> {
        Ok(())
    }

    fn set_purged(&mut self, _: &[DocumentKey]) -> Result<()> {
        Ok(())
    }

    fn erase_deleted(&mut self) -> Result<()> {
        Ok(())
    }
}
