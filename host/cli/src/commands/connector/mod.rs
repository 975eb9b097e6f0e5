//! `autorag-host connector`.

mod develop;
mod install;

pub(super) use self::install::propose;

use autorag_engine::{
    Engine,
    model::config::{Config, Location},
};
use serde_json::{Map, Value};

use crate::{
    args::Global,
    output::{Failure, Outcome},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a working connector into a new folder
    New(develop::New),
    /// Build the connector in this folder, and print the component's path
    Build,
    /// Show the documents that a connector would index and the requests it makes, and store nothing
    Run(develop::Run),
    /// Run the conformance checks against fixtures, with no network
    Test(develop::Test),
    /// Show what a component may reach, ask, pin its hash and write its config entry
    Add(install::Add),
    /// Agree to a changed component or change its settings, keeping its data
    Update(install::Update),
    /// Take a connector out of the config, and delete what it indexed
    Remove(install::Remove),
    /// List the built-in and added connectors
    List,
    /// Show what a connector may reach, and its settings
    Inspect(install::Inspect),
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        match self {
            Self::New(args) => args.run(global),
            Self::Build => develop::build(global),
            Self::Run(args) => args.run(global),
            Self::Test(args) => args.run(global),
            Self::Add(args) => args.run(global),
            Self::Update(args) => args.run(global),
            Self::Remove(args) => args.run(global),
            Self::List => install::list(global),
            Self::Inspect(args) => args.run(global),
        }
    }
}

impl From<autorag_kit::Error> for Failure {
    fn from(error: autorag_kit::Error) -> Self {
        match error {
            autorag_kit::Error::Failed(message) => Self::Failed(message),
            mistake => Self::Usage(mistake.to_string()),
        }
    }
}

/// The engine for a config that need not exist yet.
fn engine_and_location(global: &Global) -> Result<(Engine, Location), Failure> {
    let location = Location::find(global.config.as_deref())?;
    let is_new = location.named && !location.file.exists();
    Ok((if is_new { global.engine_for(Config::parse("{}", location.paths())?)? } else { global.engine()? }, location))
}

#[derive(clap::Args)]
struct Settings {
    /// A setting of the connector. VALUE is JSON, or else a string
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pairs: Vec<(String, Value)>,
}

impl Settings {
    fn into_map(self) -> Map<String, Value> {
        self.pairs.into_iter().collect()
    }
}

fn setting(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    Ok((key.to_owned(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}
