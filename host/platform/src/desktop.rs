//! The programs that come with the system.

use std::{env, process::Command};

/// Whether launchd, and not systemd, is the usual service manager.
pub const HAS_LAUNCHD: bool = cfg!(target_os = "macos");

/// The command that shows `url` in the user's browser, unless there is no display.
pub fn browser_opener(url: &str) -> Option<Command> {
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env::var_os(name).is_some());
    let (program, arguments): (_, &[&str]) = match env::consts::OS {
        "macos" => ("open", &[]),
        "windows" => ("rundll32", &["url.dll,FileProtocolHandler"]),
        _ if has_display => ("xdg-open", &[]),
        _ => return None,
    };
    let mut opener = Command::new(program);
    opener.args(arguments).arg(url);
    Some(opener)
}
