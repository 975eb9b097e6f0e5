//! Hands a connector's programs and mail connections to the test's stand-ins, and notes them in the receipt.

use super::{
    mailbox::MailConnection,
    memory::active,
    programs::{Invocation, arguments},
};
use crate::{
    Error, ErrorKind, Result,
    command::{Command, Output},
};

impl MailConnection {
    pub(crate) fn open() -> Result<Self> {
        let mut dialer = active(|memory| memory.dialer.take())
            .ok_or_else(|| Error::new(ErrorKind::Unavailable, "no server: call `testing::Host::serve_mail`"))?;
        let connection = dialer();
        active(|memory| memory.dialer = Some(dialer));
        connection
    }

    pub(crate) fn send(&mut self, command: &[u8]) -> Result<()> {
        active(|memory| memory.receipt.mail_commands.push(String::from_utf8_lossy(command).into_owned()));
        self.write(command)
    }
}

pub(crate) struct Child(Result<Output>);

impl Child {
    pub(crate) fn start(command: &Command) -> Self {
        Self(run(command))
    }

    pub(crate) fn wait(self) -> Result<Output> {
        self.0
    }
}

fn run(command: &Command) -> Result<Output> {
    let arguments = active(|memory| arguments(command, &memory.needs["commands"][&command.program], &memory.config))?;
    let invocation = Invocation { command: command.clone(), arguments };
    let mut program = active(|memory| memory.program.take()).ok_or_else(|| {
        Error::new(ErrorKind::NotConfigured, "no program: call `testing::Host::serve_commands`")
            .reason("missing-program")
    })?;
    let outcome = program(&invocation);
    active(|memory| {
        memory.program = Some(program);
        memory.receipt.commands.push(invocation);
    });
    outcome
}
