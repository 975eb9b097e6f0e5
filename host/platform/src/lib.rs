//! All that the host does differently on Linux, macOS and Windows. No other crate asks which system it runs on.

mod desktop;
mod files;
mod lock;
mod private;
mod process;

pub use self::{
    desktop::{HAS_LAUNCHD, browser_opener},
    files::{FileIdentity, change_time, name_from_bytes, sync_folder},
    lock::FileLock,
    private::{create_private_folder, make_folder_private, open_private, private_file_options},
    process::{BASIC_VARIABLES, ProcessGroup, lower_thread_priority},
};
