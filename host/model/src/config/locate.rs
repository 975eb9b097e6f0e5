//! Which file is the config, and where its relative paths start.

use std::{
    env, fs, io,
    path::{Component, Path, PathBuf},
};

use super::ConfigError;

/// The config that AutoRAG once kept in the current folder.
const LEGACY_FILE: &str = "autorag.config.json";

/// Turns the paths written in a config into absolute ones.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    /// Where relative paths start.
    pub base: PathBuf,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
    /// The config itself, if it is a file. No connector may read it: an address in it may hold a password.
    pub config_file: Option<PathBuf>,
}

impl Paths {
    /// Paths that start at `folder`, with the current user's home.
    pub fn starting_at(folder: &Path) -> Self {
        let base = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Self { base: without_dots(&base), home: env::home_dir(), config_file: None }
    }

    /// The workspace of a config that names none: its folder, or the one above if that is a `.autorag`.
    pub fn default_workspace(&self) -> PathBuf {
        self.base.parent().filter(|_| self.base.ends_with(".autorag")).unwrap_or(&self.base).to_owned()
    }

    /// The absolute path, without `.` or `..`. It need not exist.
    pub fn resolve(&self, written: &str) -> PathBuf {
        let written = Path::new(written);
        without_dots(&match (written.strip_prefix("~"), &self.home) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => self.base.join(written),
        })
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component != Component::ParentDir {
            plain.push(component);
            continue;
        }
        // The parent of a symlink is that of its target.
        if plain.is_symlink() {
            plain = fs::canonicalize(&plain).unwrap_or(plain);
        }
        plain.pop();
    }
    plain
}

/// Where the config is looked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The file, as an absolute path.
    pub file: PathBuf,
    /// Whether a flag or variable named it, so that it must exist.
    pub named: bool,
}

impl Location {
    /// `flag`, else `$AUTORAG_CONFIG`, else `config.json` in `$AUTORAG_HOME` or `~/.autorag`.
    pub fn find(flag: Option<&Path>) -> Result<Self, ConfigError> {
        let named = flag.map(Path::to_owned).or_else(|| path_variable("AUTORAG_CONFIG"));
        let home = || path_variable("AUTORAG_HOME").or_else(|| Some(env::home_dir()?.join(".autorag")));
        let file = named.clone().or_else(|| Some(home()?.join("config.json")));
        let file =
            file.ok_or_else(|| ConfigError::general("there is no home folder; set AUTORAG_HOME or pass --config"))?;
        Ok(Self { file: Paths::starting_at(&file).base, named: named.is_some() })
    }

    /// Where the file's relative paths start.
    pub fn paths(&self) -> Paths {
        Paths { config_file: Some(self.file.clone()), ..Paths::starting_at(self.file.parent().unwrap_or(&self.file)) }
    }

    /// AutoRAG's legacy file in the current folder, if there is no config here. It is never read unasked.
    pub fn legacy_file(&self) -> Option<PathBuf> {
        let legacy = env::current_dir().ok()?.join(LEGACY_FILE);
        (!self.named && !self.file.exists() && legacy.is_file()).then_some(legacy)
    }

    /// The file's text, or `None` if the home config is absent.
    pub fn read(&self) -> Result<Option<String>, ConfigError> {
        match super::json::read_text(&self.file) {
            Ok(text) => Ok(Some(text)),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !self.named => Ok(None),
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                Err(ConfigError::general(format!("cannot read the config {}: {error}", self.file.display())))
            }
            Err(error) => Err(ConfigError::general(format!(
                "cannot read the config {}: {error}; check the path, or write one with `autorag-host add`",
                self.file.display()
            ))),
        }
    }
}

/// The path in an environment variable, unless it is unset or empty.
pub fn path_variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The user's cache for autorag-host.
pub fn cache_folder() -> Option<PathBuf> {
    let user_cache = || {
        path_variable("XDG_CACHE_HOME")
            .or(path_variable("LOCALAPPDATA"))
            .or(env::home_dir().map(|home| home.join(".cache")))
    };
    let folder = path_variable("AUTORAG_CACHE").or_else(|| Some(user_cache()?.join("autorag-host")))?;
    std::path::absolute(folder).ok()
}
