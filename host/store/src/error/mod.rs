//! Why a store cannot be read or written.

mod cluster;

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use autorag_model::sync::Reason;

pub use self::cluster::{ClusterError, ClusterErrorKind};

/// The result of anything that a store does.
pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Why a store cannot be read or written. Its text may hold paths; [`advice`](Self::advice) never does.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process is writing.
    #[error("the store is locked")]
    Locked {
        /// Its process id, if it has written it yet.
        holder: Option<u32>,
    },
    /// A process, perhaps on another host, has the store's lease.
    #[error("the store is leased to process {process} on {host}")]
    Leased {
        /// Its host's name.
        host: String,
        /// Its id on that host.
        process: u32,
        /// When the lease ends, unless it is renewed.
        seconds_left: u64,
    },
    /// This writer was silent for longer than its lease, and another has taken over.
    #[error("the store's lease was lost")]
    LeaseLost,
    /// An import needs a store without a commit.
    #[error("the store is not empty")]
    NotEmpty,
    /// An export is not as it was written.
    #[error("{0}")]
    BadRecord(&'static str),
    /// The cluster failed.
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    /// A later release wrote the store.
    #[error("the store has format {0}")]
    NewerFormat(u32),
    /// A file of the store is not what was written.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// The list of purged documents is not what was written. A reset keeps it, so it has a cure of its own.
    #[error("the list of purged documents is damaged")]
    PurgedListDamaged,
    /// A file of vectors is not what was written. The text is not affected.
    #[error("the vectors are damaged")]
    VectorsDamaged,
    /// New vectors do not have the length of the stored ones.
    #[error("the vectors differ in length")]
    OtherDimension,
    /// The store's folder leads somewhere else, so it is not deleted.
    #[error("the store's folder is a symlink")]
    Symlink,
    /// An earlier write of this writer failed, so nothing more may be committed.
    #[error("an earlier write failed")]
    Abandoned,
    /// The index could not be written.
    #[error("the index could not be written: {0}")]
    Unwritten(String),
    /// The file system failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The index failed.
    #[error(transparent)]
    Index(#[from] tantivy::TantivyError),
}

impl StoreError {
    pub(crate) fn damaged(what: impl ToString) -> Self {
        Self::Damaged(what.to_string())
    }

    /// Whether another writer is at work, so that trying later will do.
    pub fn is_busy(&self) -> bool {
        matches!(self, Self::Locked { .. } | Self::Leased { .. })
    }

    /// What happened and what to do, without a path.
    pub fn advice(&self) -> String {
        use tantivy::{TantivyError as Tantivy, directory::error as files};
        let io = |error: &std::io::Error| {
            format!("the store cannot be used ({}); check the workspace's permissions and free space", error.kind())
        };
        match self {
            // It comes in the guise of most other errors.
            _ if autorag_platform::is_lack_of_descriptors(self) => {
                Reason::hint(Reason::OpenFiles.key()).unwrap_or_default().to_owned()
            }
            Self::Locked { holder: Some(pid) } => {
                format!("process {pid} is writing to the store; try again when it ends")
            }
            Self::Locked { holder: None } => {
                "another process is writing to the store; try again when it ends".to_owned()
            }
            Self::Leased { process, seconds_left, .. } => format!(
                "process {process} of a host in the cluster is writing to the store (--verbose names the host); try \
                 again when it ends, or in {seconds_left} s if it has died"
            ),
            Self::LeaseLost => "this host was silent for longer than store.leaseSeconds, so another took the \
                                instance over; what this one had not committed is dropped, and fetched again there"
                .to_owned(),
            Self::NotEmpty => "the store is not empty; pass --replace to delete what it holds first".to_owned(),
            Self::BadRecord(why) => format!("{why}, so nothing of this instance was imported"),
            Self::Cluster(error) => error.advice(),
            Self::NewerFormat(format) => {
                format!("the store has format {format}, from a later release; upgrade autorag-host")
            }
            Self::PurgedListDamaged => "the list of purged documents is damaged, and nothing else need be; `purge \
                                        --readmit` starts it again, and then purge again what comes back"
                .to_owned(),
            Self::VectorsDamaged => "its vectors are damaged; `autorag-host refresh` makes them again".to_owned(),
            Self::OtherDimension => "the server's vectors differ in length from the stored ones; set \
                                     minSync.embedder.id or dimension to its new model's, and refresh"
                .to_owned(),
            Self::Symlink => "the store's folder is a symlink, so it was left alone; remove it by hand".to_owned(),
            Self::Io(error) => io(error),
            Self::Index(
                Tantivy::IoError(error)
                | Tantivy::OpenWriteError(files::OpenWriteError::IoError { io_error: error, .. })
                | Tantivy::OpenReadError(files::OpenReadError::IoError { io_error: error, .. }),
            ) if error.raw_os_error().is_some() => io(error),
            Self::Abandoned | Self::Unwritten(_) | Self::Index(Tantivy::ErrorInThread(_) | Tantivy::SystemError(_)) => {
                "the store could not be written; check the workspace's free space, and refresh again".to_owned()
            }
            Self::Damaged(_) | Self::Index(_) => {
                "the store is damaged, and `store verify` says where; `import --replace` a backup, or run `index reset` \
                 and refresh"
                    .to_owned()
            }
        }
    }
}

/// tantivy trusts its files, and may panic on damaged ones. That is one store's failure, and not the process's, so it
/// is reported as an error and not printed.
pub(crate) fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_GUARDED.get() {
                print(panic);
            }
        }));
    });
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|panic| {
        let why = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(StoreError::damaged(format!("the index cannot be decoded: {}", why.unwrap_or("no reason was given"))))
    })
}
