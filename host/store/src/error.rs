//! Why a store cannot be read or written.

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
    /// A later release wrote the store.
    #[error("the store has format {0}")]
    NewerFormat(u32),
    /// A file of the store is not what was written.
    #[error("the store is damaged: {0}")]
    Damaged(String),
    /// The store's folder leads somewhere else, so it is not deleted.
    #[error("the store's folder is a symlink")]
    Symlink,
    /// An earlier write of this writer failed, so nothing more may be committed.
    #[error("an earlier write failed")]
    Abandoned,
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

    /// What happened and what to do, without a path.
    pub fn advice(&self) -> String {
        use tantivy::{TantivyError as Tantivy, directory::error as files};
        let io = |error: &std::io::Error| {
            format!("the store cannot be used ({}); check the workspace's permissions and free space", error.kind())
        };
        match self {
            Self::Locked { holder: Some(pid) } => {
                format!("process {pid} is writing to the store; try again when it ends")
            }
            Self::Locked { holder: None } => {
                "another process is writing to the store; try again when it ends".to_owned()
            }
            Self::NewerFormat(format) => {
                format!("the store has format {format}, from a later release; upgrade autorag-host")
            }
            Self::Symlink => "the store's folder is a symlink, so it was left alone; remove it by hand".to_owned(),
            Self::Io(error) => io(error),
            Self::Index(
                Tantivy::IoError(error)
                | Tantivy::OpenWriteError(files::OpenWriteError::IoError { io_error: error, .. })
                | Tantivy::OpenReadError(files::OpenReadError::IoError { io_error: error, .. }),
            ) if error.raw_os_error().is_some() => io(error),
            Self::Abandoned | Self::Index(Tantivy::ErrorInThread(_) | Tantivy::SystemError(_)) => {
                "the store could not be written; check the workspace's free space, and refresh again".to_owned()
            }
            Self::Damaged(_) | Self::Index(_) => {
                "the store is damaged; restore it from a backup, or run `index reset` and refresh".to_owned()
            }
        }
    }
}
