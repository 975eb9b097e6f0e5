//! Watches the files that an instance's manifest is granted.
//!
//! Each instance has a thread and a watcher of its own, so a huge or hung folder holds up no other.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use autorag_platform::FileIdentity;
use notify::{
    Event, EventKind, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher, event::ModifyKind,
};

/// How often to see whether a granted path has appeared, been mounted or been replaced.
const ROOT_CHECK: Duration = Duration::from_secs(1);

/// How often to compare the files, where the system does not report their changes.
pub(super) const POLL_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileEvent {
    /// The instance reads no local files.
    NothingToWatch,
    /// From now on no change is missed. Any may have been before.
    Watching {
        is_polling: bool,
    },
    Change,
}

type Report = Arc<dyn Fn(FileEvent) + Send + Sync>;

/// Watches until it is dropped.
pub(super) struct Watch {
    _alive: mpsc::Sender<()>,
}

impl Watch {
    /// Watches what `paths` gives, which may take its time.
    pub(super) fn start(paths: impl FnOnce() -> Vec<PathBuf> + Send + 'static, report: Report) -> Self {
        let (alive, dropped) = mpsc::channel();
        std::thread::spawn(move || {
            let paths = paths();
            if paths.is_empty() {
                return report(FileEvent::NothingToWatch);
            }
            loop {
                let roots = Root::find_all(&paths);
                let is_stale = Arc::new(AtomicBool::new(false));
                let handler = Handler { roots: roots.clone(), is_stale: Arc::clone(&is_stale), report: report.clone() };
                let native = arm::<RecommendedWatcher>(&handler, false);
                let _fallback = native.is_none().then(|| arm::<PollWatcher>(&handler, true));
                report(FileEvent::Watching { is_polling: native.is_none() });
                loop {
                    if dropped.recv_timeout(ROOT_CHECK) != Err(RecvTimeoutError::Timeout) {
                        return;
                    }
                    if is_stale.load(Relaxed) || Root::find_all(&paths) != roots {
                        break;
                    }
                }
            }
        });
        Self { _alive: alive }
    }
}

fn arm<W: Watcher>(handler: &Handler, is_last_resort: bool) -> Option<W> {
    // Reading is no change, or each refresh would start the next. The sandbox follows no symlink out of a grant.
    let config = notify::Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false);
    let mut watcher = W::new(handler.clone(), config.with_poll_interval(POLL_INTERVAL)).ok()?;
    // The folders come last, since a second watch of a path replaces the first.
    let (folders, files): (Vec<_>, Vec<_>) = handler.roots.iter().partition(|root| root.path == root.folder);
    let flat = files.into_iter().map(|root| (&root.folder, RecursiveMode::NonRecursive));
    for (path, mode) in flat.chain(folders.into_iter().map(|root| (&root.folder, RecursiveMode::Recursive))) {
        if watcher.watch(path, mode).is_err() && !is_last_resort {
            return None;
        }
    }
    Some(watcher)
}

/// A granted path that exists.
#[derive(Clone, PartialEq, Eq)]
struct Root {
    /// Without symlinks, as the system reports it.
    path: PathBuf,
    /// Itself, or for a file the folder that holds it: an editor saves by replacing a file, which only that shows.
    folder: PathBuf,
    identity: FileIdentity,
}

impl Root {
    fn find_all(paths: &[PathBuf]) -> Vec<Self> {
        let find = |path: &PathBuf| {
            let path = path.canonicalize().ok()?;
            let folder = if path.is_dir() { &path } else { path.parent()? }.to_owned();
            Some(Self { identity: FileIdentity::of(&folder.metadata().ok()?), path, folder })
        };
        paths.iter().filter_map(find).collect()
    }

    fn holds(&self, path: &Path) -> bool {
        // A workspace may lie inside a vault, and each refresh writes to it.
        path.strip_prefix(&self.path).is_ok_and(|below| below.iter().all(|name| name != ".autorag"))
    }
}

#[derive(Clone)]
struct Handler {
    roots: Vec<Root>,
    /// The watcher may no longer see everything.
    is_stale: Arc<AtomicBool>,
    report: Report,
}

impl notify::EventHandler for Handler {
    fn handle_event(&mut self, event: notify::Result<Event>) {
        let event = match event {
            Ok(event) => event,
            Err(error) => {
                // A new folder is not watched. Any other error is about a file that the refresh cannot read either.
                self.is_stale.fetch_or(matches!(error.kind, notify::ErrorKind::MaxFilesWatch), Relaxed);
                return;
            }
        };
        // A folder that takes the place of a watched one may get the same number.
        let is_removal = matches!(event.kind, EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_)));
        let names_a_root = self.roots.iter().any(|root| event.paths.contains(&root.folder));
        self.is_stale.fetch_or(event.need_rescan() || is_removal && names_a_root, Relaxed);
        if !event.kind.is_access() && event.paths.iter().any(|path| self.roots.iter().any(|root| root.holds(path))) {
            (self.report)(FileEvent::Change);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fallback_sees_a_new_note_and_not_the_workspace() {
        let vault = tempfile::tempdir().unwrap();
        let write = |name: &str| {
            std::fs::create_dir_all(vault.path().join(name).parent().unwrap()).unwrap();
            std::fs::write(vault.path().join(name), name).unwrap();
        };
        let (sender, sightings) = mpsc::channel();
        let report = Arc::new(move |sighting| sender.send(sighting).unwrap_or_default());
        let handler = Handler { roots: Root::find_all(&[vault.path().into()]), is_stale: Arc::default(), report };
        let watcher = arm::<PollWatcher>(&handler, true).unwrap();
        write("Trips/Coast.md");
        watcher.poll().unwrap();
        assert_eq!(sightings.recv_timeout(Duration::from_secs(120)), Ok(FileEvent::Change));
        let root = &handler.roots[0];
        assert!(root.holds(&root.path.join(".Sent/cur/1")) && !root.holds(&root.path.join(".autorag/logs/runs.jsonl")));
    }
}
