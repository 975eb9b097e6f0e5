//! All that the host does differently on Linux, macOS and Windows. No other crate asks which system it runs on.

mod descriptors;
mod desktop;
mod files;
mod lock;
mod names;
mod private;
mod process;
mod replace;
mod run;

pub use self::{
    descriptors::{is_lack_of_descriptors, raise_descriptor_limit},
    desktop::{HAS_LAUNCHD, browser_opener},
    files::{FileIdentity, change_time, file_stamp, is_in_cloud, sync_folder},
    lock::FileLock,
    names::{decode_name, encode_name, encode_path},
    private::{create_private_folder, make_folder_private, open_private, private_file_options},
    process::{BASIC_VARIABLES, lower_thread_priority},
    replace::{rename, retry_while_in_use, write_atomically},
    run::{Output, run_bounded, run_bounded_with_input},
};
