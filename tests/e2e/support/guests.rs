//! The workspace's components that are not built in: templates, examples and test guests.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use super::repository;

/// The component of the package `autorag-NAME`. All are built at once, beside the built-ins and with their flags.
pub fn guest(name: &str) -> PathBuf {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let folder = BUILT.get_or_init(|| {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("guests");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(repository("")).args(["build", "--target=wasm32-wasip2", "--profile=guest-dev"]);
        cargo.args(["template", "example", "guest"].map(|kind| format!("--package=autorag-{kind}-*")));
        cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_BUILD_BUILD_DIR", &target).env_remove("CARGO_INCREMENTAL");
        let output = cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        target.join("wasm32-wasip2/guest-dev")
    });
    folder.join(format!("autorag_{}.wasm", name.replace('-', "_")))
}
