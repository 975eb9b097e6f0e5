//! Indexes KakaoTalk chats, through the `katok` program or from the app's own exports.

mod config;
mod export;
mod katok;
#[cfg(test)]
mod tests;

use autorag_sdk::{ConfigError, Connector, Plan, Result, SyncRun, export_connector};

use self::config::Config;

/// The connector.
pub struct Kakao;

impl Connector for Kakao {
    type Config = Config;
    const MANIFEST: &str = include_str!("../manifest.json");

    fn check(config: &Config) -> Result<(), ConfigError> {
        config.check()
    }

    fn partitions(config: &Config, known: &[String]) -> Result<Plan> {
        match &config.export_path {
            Some(exports) => export::plan(config, exports, known),
            None => katok::plan(config, known),
        }
    }

    fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
        if config.export_path.is_some() { export::sync(config, run) } else { katok::sync(config, run) }
    }
}

export_connector!(Kakao);
