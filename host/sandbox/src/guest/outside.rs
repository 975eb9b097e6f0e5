//! The imports that wait for something outside the process: programs and the mail stream.

use autorag_model::sync::{ErrorKind, Reason, SourceError};
use wasmtime::{Result, component::Resource};

use super::{
    Guest,
    bindings::autorag::connector::{command, mail},
    imports::Fallible,
};

impl Guest {
    fn unsupported<T>(&mut self) -> Fallible<T> {
        self.answer(Err(SourceError::new(ErrorKind::Permission, Reason::NotGranted, "a program or a mail stream")))
    }
}

impl command::Host for Guest {}

impl command::HostChild for Guest {
    fn new(&mut self, _: String, _: String, _: Vec<(String, String)>) -> Result<Resource<command::Child>> {
        Ok(Resource::new_own(0))
    }

    fn wait(&mut self, _: Resource<command::Child>) -> Fallible<command::Output> {
        self.unsupported()
    }

    fn drop(&mut self, _: Resource<command::Child>) -> Result<()> {
        Ok(())
    }
}

impl mail::Host for Guest {}

impl mail::HostConnection for Guest {
    fn open(&mut self) -> Fallible<Resource<mail::Connection>> {
        self.unsupported()
    }

    fn capabilities(&mut self, _: Resource<mail::Connection>) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn send(&mut self, _: Resource<mail::Connection>, _: Vec<u8>) -> Fallible<()> {
        self.unsupported()
    }

    fn receive(&mut self, _: Resource<mail::Connection>, _: u32) -> Fallible<Vec<u8>> {
        self.unsupported()
    }

    fn drop(&mut self, _: Resource<mail::Connection>) -> Result<()> {
        Ok(())
    }
}
