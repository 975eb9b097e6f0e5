//! Mail from mbox files, Google Takeout, Outlook's files, Maildir folders and loose messages.

mod apple;
mod config;
mod deliver;
mod discovery;
mod folder;
mod format;
mod gzip;
mod head;
mod job;
mod journal;
mod mbox;
mod message_file;
mod naming;
mod original;
mod pack;
mod plan;
mod skip_counts;
#[cfg(test)]
mod tests;
mod thunderbird;
mod volume;

use autorag_sdk::{
    Blob, ConfigError, Connector, Membership, OriginalRequest, Plan, Result, SyncRun, TimeRange, export_connector,
};

use crate::{config::Config, job::Job};

/// The audience of all mail, whose members the setting `owner` names.
const AUDIENCE: &str = "mailbox";

/// The connector. It is public for the benchmark and the fuzz target that run it natively.
pub struct MailExport;

impl Connector for MailExport {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        plan::plan(config, known)
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        match run.data()? {
            Job::Mbox(mailbox) => mbox::sync(config, &mailbox, run),
            Job::Folder(mailbox, layout) => folder::sync(config, &mailbox, layout, run),
            Job::Pack(mailbox, packing) => pack::sync(config, &mailbox, packing, run),
            Job::Report(tally) => {
                tally.report();
                Ok(())
            }
            Job::Keep => Ok(()),
            Job::Vanished => {
                // Without a cursor the mailbox is listed again when it comes back.
                run.checkpoint(&())?;
                run.begin_listing(TimeRange::ALL);
                run.end_listing();
                Ok(())
            }
            Job::Fail(failure, detail) => Err(failure.error(detail)),
        }
    }

    fn audiences(config: &Config, _cursor: Option<&str>) -> Result<Membership> {
        let mut membership = Membership::default();
        membership.add(AUDIENCE, config.owner.iter().flat_map(|owner| owner.members()));
        Ok(membership)
    }

    fn original(config: &Config, request: &OriginalRequest) -> Result<Blob> {
        original::read(config, request)
    }
}

export_connector!(MailExport);
