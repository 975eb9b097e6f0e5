//! Watches the files that an instance's manifest is granted.
//!
//! A watcher costs two threads and three descriptors, so beyond a few instances they share one. A huge or hung folder
//! holds up only the watches of its own group.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
    time::Duration,
};

use autorag_platform::FileIdentity;
use notify::{
    Event, EventKind, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher, event::ModifyKind,
};

const MAX_GROUPS: usize = 8;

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

type Report = dyn Fn(FileEvent) + Send + Sync;
/// Whether a change may matter, by the granted path and the path below it.
pub(super) type Filter = dyn Fn(&Path, &Path) -> bool + Send + Sync;
type FindPaths = Box<dyn FnOnce() -> (Vec<PathBuf>, Option<Arc<Filter>>) + Send>;

/// All watches of one scheduler. Their threads end with it.
#[derive(Default)]
pub(super) struct Watchers(Vec<Arc<Group>>);

/// The way to the thread of some watches, each of which holds it.
type Group = mpsc::Sender<(FindPaths, Weak<Report>)>;

/// Watches until it is dropped.
pub(super) struct Watch {
    _group: Arc<Group>,
    _report: Arc<Report>,
}

impl Watchers {
    /// Watches what `paths` gives, which may take its time.
    pub(super) fn start(&mut self, paths: FindPaths, report: Arc<Report>) -> Watch {
        let smallest = self.0.iter().min_by_key(|group| Arc::strong_count(group));
        let group = match smallest {
            Some(group) if Arc::strong_count(group) == 1 || self.0.len() == MAX_GROUPS => Arc::clone(group),
            _ => {
                let (group, arrivals) = mpsc::channel();
                std::thread::spawn(move || watch_group(&arrivals));
                let group = Arc::new(group);
                self.0.push(Arc::clone(&group));
                group
            }
        };
        let _ = group.send((paths, Arc::downgrade(&report)));
        Watch { _group: group, _report: report }
    }
}

/// One instance of a group.
#[derive(Clone)]
struct Watched {
    paths: Vec<PathBuf>,
    roots: Vec<Root>,
    filter: Option<Arc<Filter>>,
    report: Weak<Report>,
}

impl Watched {
    fn is_changed_by(&self, path: &Path) -> bool {
        let matters = |root: &Root, below| self.filter.as_ref().is_none_or(|filter| filter(&root.granted, below));
        self.roots.iter().any(|root| root.below(path).is_some_and(|below| matters(root, below)))
    }

    fn tell(&self, event: FileEvent) {
        if let Some(report) = self.report.upgrade() {
            report(event);
        }
    }
}

/// Starts afresh whenever the group or one of its roots changes, since removing one watch may harm one that overlaps it.
fn watch_group(arrivals: &mpsc::Receiver<(FindPaths, Weak<Report>)>) {
    let (mut members, mut watchers) = (Vec::<Watched>::new(), None);
    let is_stale = Arc::new(AtomicBool::new(false));
    loop {
        let first = match arrivals.recv_timeout(ROOT_CHECK) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.ok(),
        };
        let count = members.len();
        members.retain(|member| member.report.strong_count() > 0);
        let mut has_changed = members.len() != count;
        for (find_paths, report) in first.into_iter().chain(arrivals.try_iter()) {
            let (paths, filter) = find_paths();
            let member = Watched { paths, roots: Vec::new(), filter, report };
            if member.paths.is_empty() {
                member.tell(FileEvent::NothingToWatch);
            } else {
                members.push(member);
                has_changed = true;
            }
        }
        for member in &mut members {
            let roots = Root::find_all(&member.paths);
            has_changed |= roots != member.roots;
            member.roots = roots;
        }
        if is_stale.swap(false, Relaxed) || has_changed {
            // The old ones go first, as the system limits the watched folders.
            drop(watchers.take());
            let mut polled = Vec::new();
            let mut handler = Handler { members: members.clone(), is_stale: Arc::clone(&is_stale) };
            let native = arm_native(&mut handler, &mut polled);
            let polled = Handler { members: polled, is_stale: Arc::clone(&is_stale) };
            watchers = Some((native, arm_polling(&polled)));
            handler.members.iter().for_each(|member| member.tell(FileEvent::Watching { is_polling: false }));
            polled.members.iter().for_each(|member| member.tell(FileEvent::Watching { is_polling: true }));
        }
    }
}

/// Moves the members that the system will not watch to `refused`.
fn arm_native(handler: &mut Handler, refused: &mut Vec<Watched>) -> Option<RecommendedWatcher> {
    while !handler.members.is_empty() {
        let Ok(mut watcher) = RecommendedWatcher::new(handler.clone(), config()) else { break };
        let mut failed = Vec::new();
        for (folder, mode) in handler.folders() {
            if watcher.watch(folder, mode).is_err() {
                // What it has taken of the system's limit is left to the others.
                let _ = watcher.unwatch(folder);
                failed.push(folder.to_owned());
            }
        }
        if failed.is_empty() {
            return Some(watcher);
        }
        let has_failed = |member: &mut Watched| member.roots.iter().any(|root| failed.contains(&root.folder));
        refused.extend(handler.members.extract_if(.., has_failed));
    }
    refused.append(&mut handler.members);
    None
}

fn arm_polling(handler: &Handler) -> Option<PollWatcher> {
    if handler.members.is_empty() {
        return None;
    }
    let mut watcher = PollWatcher::new(handler.clone(), config().with_poll_interval(POLL_INTERVAL)).ok()?;
    for (folder, mode) in handler.folders() {
        let _ = watcher.watch(folder, mode);
    }
    Some(watcher)
}

/// Reading is no change, or each refresh would start the next. The sandbox follows no symlink out of a grant.
fn config() -> notify::Config {
    notify::Config::default().with_event_kinds(EventKindMask::CORE).with_follow_symlinks(false)
}

/// A granted path that exists.
#[derive(Clone, PartialEq, Eq)]
struct Root {
    granted: PathBuf,
    /// Without symlinks, as the system reports it.
    path: PathBuf,
    /// Itself, or for a file the folder that holds it: an editor saves by replacing a file, which only that shows.
    folder: PathBuf,
    identity: FileIdentity,
}

impl Root {
    fn find_all(paths: &[PathBuf]) -> Vec<Self> {
        let find = |granted: &PathBuf| {
            let path = granted.canonicalize().ok()?;
            let folder = if path.is_dir() { &path } else { path.parent()? }.to_owned();
            Some(Self { identity: FileIdentity::of(&folder.metadata().ok()?), granted: granted.clone(), path, folder })
        };
        paths.iter().filter_map(find).collect()
    }

    fn below<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        // A workspace may lie inside a vault, and each refresh writes to it.
        path.strip_prefix(&self.path).ok().filter(|below| below.iter().all(|name| name != ".autorag"))
    }
}

#[derive(Clone)]
struct Handler {
    members: Vec<Watched>,
    /// The watcher may no longer see everything.
    is_stale: Arc<AtomicBool>,
}

impl Handler {
    fn roots(&self) -> impl Iterator<Item = &Root> {
        self.members.iter().flat_map(|member| &member.roots)
    }

    /// The whole folders come last, since a second watch of a path replaces the first.
    fn folders(&self) -> impl Iterator<Item = (&Path, RecursiveMode)> {
        let (folders, files): (Vec<_>, Vec<_>) = self.roots().partition(|root| root.path == root.folder);
        let flat = files.into_iter().map(|root| (&*root.folder, RecursiveMode::NonRecursive));
        flat.chain(folders.into_iter().map(|root| (&*root.folder, RecursiveMode::Recursive)))
    }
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
        let names_a_root = self.roots().any(|root| event.paths.contains(&root.folder));
        self.is_stale.fetch_or(event.need_rescan() || is_removal && names_a_root, Relaxed);
        if !event.kind.is_access() {
            let changed =
                self.members.iter().filter(|member| event.paths.iter().any(|path| member.is_changed_by(path)));
            changed.for_each(|member| member.tell(FileEvent::Change));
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
        let report: Arc<Report> = Arc::new(move |sighting| sender.send(sighting).unwrap_or_default());
        let paths = vec![vault.path().into()];
        let member = Watched { roots: Root::find_all(&paths), paths, filter: None, report: Arc::downgrade(&report) };
        let handler = Handler { members: vec![member], is_stale: Arc::default() };
        let watcher = arm_polling(&handler).unwrap();
        write("Trips/Coast.md");
        watcher.poll().unwrap();
        assert_eq!(sightings.recv_timeout(Duration::from_secs(120)), Ok(FileEvent::Change));
        let matters = |path: &str| handler.members[0].is_changed_by(&handler.members[0].roots[0].path.join(path));
        assert!(matters(".Sent/cur/1") && !matters(".autorag/logs/runs.jsonl"));
    }

    #[test]
    fn instances_that_share_a_watcher_hear_of_their_own_files_however_they_overlap() {
        let vault = tempfile::tempdir().unwrap();
        let write = |name: &str| std::fs::write(vault.path().join(name), name).unwrap();
        std::fs::create_dir_all(vault.path().join("News/Old")).unwrap();
        write("News/town.xml");
        let (sender, sightings) = mpsc::channel();
        let reports = ["", "News/town.xml"].map(|path| {
            let sender = sender.clone();
            (path, Arc::new(move |_| sender.send(path).unwrap_or_default()) as Arc<Report>)
        });
        let members = reports.iter().map(|(path, report)| {
            let paths = vec![vault.path().join(path)];
            Watched { roots: Root::find_all(&paths), paths, filter: None, report: Arc::downgrade(report) }
        });
        let mut handler = Handler { members: members.collect(), is_stale: Arc::default() };
        let _watcher = arm_native(&mut handler, &mut Vec::new()).unwrap();
        let next = || sightings.recv_timeout(Duration::from_secs(120)).unwrap();
        write("News/Old/Roof.md");
        assert_eq!(next(), "");
        write("News/town.xml");
        while next() != "News/town.xml" {}
    }
}
