//! The commands. Each module has one's arguments, and prints its result.

mod access;
mod add;
mod ask;
mod auth;
mod backup;
mod config;
mod connector;
mod context;
mod embed;
mod eval;
mod get;
mod health;
mod hits;
mod index;
mod init;
mod manual;
mod mcp;
mod memory;
mod ocr;
mod open;
mod purge;
mod refresh;
mod remove;
mod search;
mod serve;
mod service;
mod status;
mod store;
mod token;
mod watch;

use autorag_engine::model::config::Location;
use clap::Parser;

use crate::{
    args::Global,
    output::{self, Failure, Outcome},
};

// Building the flags of all commands would cost each search from a shell a millisecond.
#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Add a source: a folder, a mailbox, an export, a service or a link. Start here
    Add(add::Args),
    /// Take a source and its grants out of the config
    Remove(remove::Args),
    /// Write a first config from your vaults, mailboxes, exports and feeds, or from another config
    Init(init::Args),
    /// Bring the index up to date, and print a receipt
    Refresh(refresh::Args),
    /// Keep the index fresh, on each datasource's schedule and as local files change
    Watch(watch::Args),
    /// Have systemd or launchd keep autorag-host running
    #[command(subcommand)]
    Service(service::Command),
    /// Search all that you are granted
    Search(search::Args),
    /// Print the whole document of a hit, or its conversation
    Get(get::Args),
    /// Open a hit's original in its own program, or save it
    Open(open::Args),
    /// Print a numbered, cited block of passages for a prompt
    Context(context::Args),
    /// Have a language model answer from your documents, with checked quotations
    Ask(ask::Args),
    /// Say which results helped, so that similar searches rank better
    Feedback(memory::FeedbackArgs),
    /// See or delete what feedback has taught
    #[command(subcommand)]
    Memory(memory::Command),
    /// Serve an agent on stdin and stdout, as --profile, else as the profile `agent`
    Mcp(mcp::Args),
    /// Score each retrieval method on your own queries and judgments
    Eval(eval::Args),
    /// Show what is indexed, and how the last refresh went
    Status(status::Args),
    /// Check each datasource's credentials and reach, without indexing
    Health(health::Args),
    /// Log in to a datasource by OAuth, check a login, or end it
    #[command(subcommand)]
    Auth(auth::Command),
    /// Keep everything fresh, and serve the web page, the HTTP API and MCP
    Serve(serve::Args),
    /// Make, list or revoke the tokens that `serve` takes
    #[command(subcommand)]
    Token(token::Command),
    /// Reset or rebuild the stores
    #[command(subcommand)]
    Index(index::Command),
    /// Check the stores, or copy them to or from OpenSearch
    #[command(subcommand)]
    Store(store::Command),
    /// Back up documents and cursors, as JSON Lines
    Export(backup::ExportArgs),
    /// Restore a backup
    Import(backup::ImportArgs),
    /// Delete an instance, a scope or a document from the disk, for good
    Purge(purge::Args),
    /// See or change what you and each profile may read
    #[command(subcommand)]
    Access(access::Command),
    /// Check the config, or print its JSON Schema
    #[command(subcommand)]
    Config(config::Command),
    /// Write, test and install connectors
    #[command(subcommand)]
    Connector(connector::Command),
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Write the man pages into a folder
    Man(manual::ManArgs),
}

impl Command {
    /// Whether it keeps to a profile's grant. A command is the operator's until it is listed here.
    fn takes_a_profile(&self) -> bool {
        use Command::{
            Access, Ask, Completions, Context, Feedback, Get, Man, Mcp, Memory, Open, Search, Status, Token,
        };
        matches!(self, Search(_) | Get(_) | Context(_) | Ask(_) | Feedback(_) | Memory(_) | Mcp(_) | Status(_))
            || matches!(self, Access(access::Command::Show | access::Command::Explain { .. }))
            || matches!(self, Token(token::Command::Create { .. }) | Open(_) | Completions(_) | Man(_))
    }

    fn needs_a_config(&self) -> bool {
        use Command::{Add, Completions, Config, Connector, Init, Man, Serve};
        !matches!(
            self,
            Add(_) | Init(_) | Serve(_) | Connector(_) | Completions(_) | Man(_) | Config(config::Command::Schema)
        )
    }

    pub fn run(self, global: &Global) -> Outcome {
        if global.person.is_some() && (!self.takes_a_profile() || matches!(self, Self::Mcp(_))) {
            return Err(Failure::Usage(
                "this command takes no --as; a person's agent connects to /mcp of `serve`".to_owned(),
            ));
        }
        if global.profile.is_some() && !self.takes_a_profile() {
            let advice = "this command is the operator's and covers every datasource, so it takes no --profile";
            let instead =
                if matches!(self, Self::Add(_) | Self::Access(_)) { "; name a profile with --for" } else { "" };
            return Err(Failure::Usage(format!("{advice}{instead}")));
        }
        if self.needs_a_config() && !global.json && Location::find(global.config.as_deref()).is_ok_and(is_absent) {
            output::note(
                "There is no config yet. Start with `autorag-host add`, or in a browser with `autorag-host serve`.",
            );
        }
        match self {
            Self::Add(args) => args.run(global),
            Self::Remove(args) => args.run(global),
            Self::Init(args) => args.run(global),
            Self::Refresh(args) => args.run(global),
            Self::Watch(args) => args.run(global),
            Self::Service(command) => command.run(global),
            Self::Search(args) => args.run(global),
            Self::Get(args) => args.run(global),
            Self::Open(args) => args.run(global),
            Self::Context(args) => args.run(global),
            Self::Ask(args) => args.run(global),
            Self::Feedback(args) => args.run(global),
            Self::Memory(command) => command.run(global),
            Self::Mcp(args) => args.run(global),
            Self::Eval(args) => args.run(global),
            Self::Status(args) => args.run(global),
            Self::Health(args) => args.run(global),
            Self::Auth(command) => command.run(global),
            Self::Serve(args) => args.run(global),
            Self::Token(command) => command.run(global),
            Self::Index(command) => command.run(global),
            Self::Store(command) => command.run(global),
            Self::Export(args) => args.run(global),
            Self::Import(args) => args.run(global),
            Self::Purge(args) => args.run(global),
            Self::Access(command) => command.run(global),
            Self::Config(command) => command.run(global),
            Self::Connector(command) => command.run(global),
            Self::Completions(args) => args.run(),
            Self::Man(args) => args.run(),
        }
    }
}

/// A config that is named and absent, and AutoRAG's own file, each get an error of their own.
fn is_absent(location: Location) -> bool {
    !location.named && !location.file.exists() && location.legacy_file().is_none()
}

/// Makes mail, notes, feeds and chat searchable, through sandboxed connectors.
#[derive(Parser)]
#[command(name = "autorag-host", version)]
pub struct Cli {
    #[command(flatten)]
    pub global: Global,
    #[command(subcommand)]
    pub command: Command,
}
