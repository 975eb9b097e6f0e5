//! Ignore files, in git's syntax: a deeper file outranks a higher one, and a later line an earlier one.
//!
//! `.autoragignore` counts in every folder above a file, and outranks all others. Git's files count from the top of
//! the repository, or outside one from the granted folder.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use autorag_model::{manifest::FolderTraits, text::nfc};
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob, gitconfig_excludes_path};
use parking_lot::Mutex;

/// Far above any that a person writes. Each line becomes a pattern to compile.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The ignore files of some granted folders. Each is read once.
#[derive(Debug, Default)]
pub struct IgnoreFiles {
    /// Git's files count only for a connector that has these.
    traits: Option<FolderTraits>,
    /// By granted folder and listed folder.
    known: Mutex<HashMap<(PathBuf, PathBuf), Arc<Rules>>>,
}

/// The rules for the entries of one folder.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// The folder, without symlinks.
    folder: PathBuf,
    /// From the weakest to the strongest, each with the folder that its patterns start at.
    own: Vec<Arc<(PathBuf, Gitignore)>>,
    /// The same for git's files, if they count.
    git: Option<Vec<Arc<(PathBuf, Gitignore)>>>,
}

impl IgnoreFiles {
    /// For a connector with these traits.
    pub fn new(traits: Option<FolderTraits>) -> Self {
        Self { traits, known: Mutex::default() }
    }

    /// The rules in a folder at or below a granted one. A file that cannot be read is an error, since it may be
    /// there to keep something private.
    pub fn rules(&self, root: &Path, folder: &Path) -> io::Result<Arc<Rules>> {
        let key = (root.to_owned(), folder.to_owned());
        if let Some(rules) = self.known.lock().get(&key) {
            return Ok(Arc::clone(rules));
        }
        let rules = Arc::new(match folder.parent().zip(folder.file_name()).filter(|_| folder != root) {
            Some((parent, name)) => {
                let mut rules = Rules::clone(&*self.rules(root, parent)?);
                rules.enter(rules.folder.join(name))?;
                rules
            }
            None => self.at_root(&root.canonicalize()?)?,
        });
        self.known.lock().insert(key, Arc::clone(&rules));
        Ok(rules)
    }

    fn at_root(&self, root: &Path) -> io::Result<Rules> {
        let is_exempt = |traits: &FolderTraits| traits.git_ignore_unless.iter().any(|name| root.join(name).exists());
        let uses_git = self.traits.as_ref().is_some_and(|traits| !is_exempt(traits));
        let top = root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root);
        let mut rules = Rules::default();
        for folder in root.ancestors().collect::<Vec<_>>().into_iter().rev() {
            // Whoever names a folder that its repository ignores wants it all the same, as in a home kept in git.
            let is_overruled =
                rules.git.as_ref().is_some_and(|git| strongest(git, folder, true).is_some_and(is_ignoring));
            if uses_git && (folder == top || is_overruled) {
                rules.git = Some(Vec::new());
            }
            rules.enter(folder.to_owned())?;
        }
        Ok(rules)
    }
}

impl Rules {
    /// The line that leaves out an entry of the folder, with the file that it stands in.
    pub fn ignoring(&self, name: impl AsRef<Path>, is_folder: bool) -> Option<(&Path, &str)> {
        let git = self.git.as_deref().unwrap_or_default();
        if self.own.is_empty() && git.is_empty() {
            return None;
        }
        let path = self.folder.join(name);
        let line = strongest(&self.own, &path, is_folder).or_else(|| strongest(git, &path, is_folder))?;
        Some((line.from()?, line.original())).filter(|_| is_ignoring(line))
    }

    fn enter(&mut self, folder: PathBuf) -> io::Result<()> {
        self.own.extend(read(&folder, &folder.join(".autoragignore"))?);
        if let Some(git) = &mut self.git {
            let mut files = Vec::new();
            if folder.join(".git").exists() {
                files.extend(gitconfig_excludes_path().into_iter().chain([folder.join(".git/info/exclude")]));
            }
            for file in files.into_iter().chain([".gitignore", ".ignore"].map(|name| folder.join(name))) {
                git.extend(read(&folder, &file)?);
            }
        }
        self.folder = folder;
        Ok(())
    }
}

fn is_ignoring(line: &Glob) -> bool {
    !line.is_whitelist()
}

fn strongest<'a>(files: &'a [Arc<(PathBuf, Gitignore)>], path: &Path, is_folder: bool) -> Option<&'a Glob> {
    files.iter().rev().find_map(|file| {
        let (folder, patterns) = &**file;
        let relative = path.strip_prefix(folder).ok()?.to_string_lossy();
        patterns.matched(&*nfc(&relative), is_folder).inner().copied()
    })
}

fn read(folder: &Path, file: &Path) -> io::Result<Option<Arc<(PathBuf, Gitignore)>>> {
    let unusable = |why: &dyn std::fmt::Display| io::Error::other(format!("{}: {why}", file.display()));
    match file.metadata() {
        Ok(metadata) if !metadata.is_file() => return Ok(None),
        Ok(metadata) if metadata.len() > MAX_FILE_BYTES => return Err(unusable(&"it is over 4 MiB")),
        Ok(_) => {}
        Err(_) if file.is_symlink() => return Err(unusable(&"it is a link that cannot be followed")),
        Err(_) => return Ok(None),
    }
    let bytes = fs::read(file).map_err(|error| unusable(&error))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut patterns = GitignoreBuilder::new(".");
    for line in nfc(&text).split(['\r', '\n']).filter(|line| !line.starts_with('#')) {
        if line.contains([char::REPLACEMENT_CHARACTER, '\0']) {
            return Err(unusable(&"it is not UTF-8"));
        }
        // Git too passes over a line that is no pattern.
        let _ = patterns.add_line(Some(file.to_owned()), line);
    }
    Ok(Some(Arc::new((folder.to_owned(), patterns.build().map_err(|error| unusable(&error))?))))
}
