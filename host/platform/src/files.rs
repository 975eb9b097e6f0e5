//! What only some file systems can tell or promise.

use std::{
    fs::{File, Metadata},
    io,
    path::Path,
};

/// Makes the creation, renaming or removal of a file in `folder` durable. Windows cannot sync a folder.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

/// Tells a file or folder from another that has taken its name. On Windows all are equal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileIdentity {
    device: u64,
    inode: u64,
}

impl FileIdentity {
    /// The identity of what `metadata` describes.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn of(metadata: &Metadata) -> Self {
        cfg_select! {
            unix => {
                use std::os::unix::fs::MetadataExt;
                Self { device: metadata.dev(), inode: metadata.ino() }
            }
            _ => Self::default(),
        }
    }
}

/// When the file last changed, in nanoseconds, or 0 on Windows. Unlike the modification time, no program can put it back.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn change_time(metadata: &cap_std::fs::Metadata) -> u64 {
    cfg_select! {
        unix => {
            use cap_std::fs::MetadataExt;
            (metadata.ctime() as u64).wrapping_mul(1_000_000_000).wrapping_add(metadata.ctime_nsec() as u64)
        }
        _ => 0,
    }
}

/// Differs once a file has been written, replaced or given other permissions. `None` where no time of change is kept,
/// since a program can put the modification time back.
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn file_stamp(metadata: &Metadata) -> Option<[u64; 7]> {
    cfg_select! {
        unix => {
            use std::os::unix::fs::MetadataExt;
            let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
            let [modified, modified_nanos, changed, changed_nanos] = times.map(i64::cast_unsigned);
            Some([metadata.dev(), metadata.ino(), metadata.len(), modified, modified_nanos, changed, changed_nanos])
        }
        _ => None,
    }
}

/// Whether a cloud drive has taken the file's content off the disk, so that reading it would download it.
#[cfg_attr(not(any(windows, target_os = "macos")), expect(unused_variables))]
pub fn is_in_cloud(path: &Path) -> bool {
    cfg_select! {
        target_os = "macos" => {
            const SF_DATALESS: u32 = 0x4000_0000;
            path.metadata().is_ok_and(|file| std::os::macos::fs::MetadataExt::st_flags(&file) & SF_DATALESS != 0)
        }
        windows => {
            // FILE_ATTRIBUTE_OFFLINE, RECALL_ON_OPEN and RECALL_ON_DATA_ACCESS.
            const ABSENT: u32 = 0x1000 | 0x4_0000 | 0x40_0000;
            path.metadata().is_ok_and(|file| std::os::windows::fs::MetadataExt::file_attributes(&file) & ABSENT != 0)
        }
        _ => false,
    }
}
