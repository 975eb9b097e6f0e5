//! Writing, testing and installing connectors: all that `autorag-host connector` does.
//!
//! It serves the command line alone. Its items are public for that, and are no interface for others to rely on.

mod cassette;
mod compile;
pub mod conformance;
mod describe;
mod harness;
pub mod install;
mod record;
mod scaffold;
mod scenario;
mod set_keys;
mod subject;
mod transcript;
mod tree;

use std::path::Path;

use autorag_engine::{model::config::ConfigError, sandbox::LoadError};
pub use compile::build;
pub use describe::describe;
pub use harness::{Request, StoredDocument, Trial};
pub use record::record;
pub use scaffold::{Template, scaffold};
pub use scenario::{Scenario, State};
pub use set_keys::check_set_keys;
pub use subject::{SETTINGS_FILE, Subject, is_connector, read_settings};

/// Why the kit could not do what was asked. The text says what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A mistake in the arguments, the settings, the fixtures or the component.
    #[error("{0}")]
    Mistake(String),
    /// The component's manifest or its config schema is invalid.
    #[error("{0}")]
    Manifest(String),
    /// Something else failed, such as the compiler or a download.
    #[error("{0}")]
    Failed(String),
}

/// The result of anything that the kit does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self::Mistake(error.to_string())
    }
}

impl From<autorag_engine::Error> for Error {
    fn from(error: autorag_engine::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Manifest(_) | LoadError::NoManifest(_) | LoadError::Recipe(_) => {
                Self::Manifest(error.to_string())
            }
            _ => Self::Mistake(error.to_string()),
        }
    }
}

/// Names the file in an I/O error.
trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => Error::Mistake(format!("{} does not exist", path.display())),
            _ => Error::Failed(format!("{}: {error}", path.display())),
        })
    }
}
