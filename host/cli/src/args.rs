//! The flags that every command takes.

use std::{path::PathBuf, time::Duration};

use autorag_builtins::BUILTINS;
use autorag_engine::{
    Caller, Channel, Engine, Live, Role,
    model::{
        audience::{folded, is_address},
        config::{Config, ConfigError},
    },
    setup,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The config [default: $AUTORAG_CONFIG, else config.json in $AUTORAG_HOME or ~/.autorag]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// The folder whose .autorag holds the stores [default: $AUTORAG_WORKSPACE, else as the config says]
    #[arg(long, global = true, value_name = "FOLDER")]
    pub workspace: Option<PathBuf>,
    /// Read as this profile, not with the grant of datasourceAccess
    #[arg(long, global = true, value_name = "NAME")]
    pub profile: Option<String>,
    /// Read as this person: what their profile grants and the sources let them read [default profile: people.profile]
    #[arg(long = "as", global = true, value_name = "EMAIL", value_parser = address)]
    pub person: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Print detail that may hold paths and content, and never a secret
    #[arg(long, global = true)]
    pub verbose: bool,
    /// The least level that is logged: error, warn, info, debug (each HTTP request) or trace (as --verbose)
    #[arg(long, global = true, value_name = "LEVEL", env = "AUTORAG_LOG", default_value = "info")]
    pub log_level: tracing::Level,
}

impl Global {
    pub fn caller(&self) -> Caller {
        match self.person.clone().zip(self.profile.clone()) {
            Some((address, profile)) => Caller { role: Role::Person { address, profile }, channel: Channel::Local },
            None => self.profile.as_deref().into(),
        }
    }

    /// Gives a person the profile of the config's `people`, unless one is named.
    pub fn with_profile_of_person(mut self) -> Result<Self, ConfigError> {
        if self.person.is_some() {
            let advice = "--as needs this key, with which permissions are mirrored; see docs/guide/team.md";
            let people =
                setup::load(self.config.as_deref())?.people.ok_or_else(|| ConfigError::at("people", advice))?;
            self.profile.get_or_insert(people.profile);
        }
        Ok(self)
    }

    pub fn engine(&self) -> Result<Engine, ConfigError> {
        self.engine_for(setup::load(self.config.as_deref())?)
    }

    /// For commands that stay up.
    pub fn live(&self) -> Result<Live, ConfigError> {
        let live = Live::with_builtins(self.config.as_deref(), self.workspace.as_deref(), &BUILTINS)?;
        live.engine().config().filter(self.profile.as_deref())?;
        Ok(live)
    }

    pub fn engine_for(&self, mut config: Config) -> Result<Engine, ConfigError> {
        if let Some(workspace) = &self.workspace {
            config.set_workspace(workspace);
        }
        config.filter(self.profile.as_deref())?;
        Engine::with_builtins(config, &BUILTINS)
    }
}

/// Reads a number with s, m, h, d or w.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    const CENTURY: u64 = 36_525 * 86_400;
    let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
    let in_unit = |(unit, seconds): (char, u64)| text.strip_suffix(unit)?.parse::<u64>().ok()?.checked_mul(seconds);
    let seconds = units.into_iter().find_map(in_unit).filter(|seconds| (1..=CENTURY).contains(seconds));
    seconds.map(Duration::from_secs).ok_or("give a duration such as 12h or 90d")
}

fn address(text: &str) -> Result<String, &'static str> {
    Some(folded(text)).filter(|address| is_address(address)).ok_or("give a mail address")
}
