//! All that the host does differently on Linux, macOS and Windows. No other crate asks which system it runs on.

mod desktop;
mod files;
mod lock;
mod names;
mod private;
mod process;
mod run;

pub use self::{
    desktop::{HAS_LAUNCHD, browser_opener},
    files::{FileIdentity, change_time, sync_folder},
    lock::FileLock,
    names::{decode_name, encode_name, encode_path},
    private::{create_private_folder, make_folder_private, open_private, private_file_options},
    process::{BASIC_VARIABLES, lower_thread_priority},
    run::{Output, run_bounded},
};
