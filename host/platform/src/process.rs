//! Other programs, and this one's threads.

use std::{
    io,
    process::{Child, Command},
};

/// The environment variables that any program needs.
pub const BASIC_VARIABLES: &[&str] = if cfg!(windows) {
    &["APPDATA", "HOME", "LOCALAPPDATA", "PATH", "Path", "SystemRoot", "TEMP", "TMP", "USERPROFILE"]
} else {
    &["HOME", "LANG", "LC_ALL", "PATH", "TMPDIR", "TMP", "TEMP"]
};

/// Has the calling thread yield to all others. Only on Linux is niceness a thread's own, so elsewhere it does nothing.
pub fn lower_thread_priority() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(19);
}

/// A program in a process group of its own. Nothing in that group outlives this value, or the host.
pub struct ProcessGroup {
    /// The program itself.
    pub leader: Child,
    tether: Option<Child>,
    /// Until the leader is reaped, its id, and so the group's, cannot go to another process.
    is_reaped: bool,
}

impl ProcessGroup {
    /// Starts the program.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let (leader, tether) = system::spawn(command)?;
        Ok(Self { leader, tether, is_reaped: false })
    }

    /// Does not wait.
    pub fn leader_has_ended(&mut self) -> io::Result<bool> {
        system::has_ended(&mut self.leader)
    }

    /// Kills whatever is left, and gives the leader's exit status.
    pub fn end(&mut self) -> io::Result<Option<i32>> {
        if !std::mem::replace(&mut self.is_reaped, true) {
            system::kill_group(&self.leader);
            // The leader may have moved to another group.
            let _ = self.leader.kill();
        }
        let _ = self.tether.take().map(|mut tether| tether.wait());
        Ok(self.leader.wait()?.code())
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

#[cfg(unix)]
mod system {
    use std::{os::unix::process::CommandExt, process::Stdio};

    use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

    use super::{Child, Command, io};

    /// The leader and its tether.
    ///
    /// Ctrl-C does not reach another group, and a killed host runs no code. So a second member waits on a pipe that
    /// closes when the host ends in any way, and then kills the group. It is given nothing but this fixed line.
    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Option<Child>)> {
        let leader = command.process_group(0).spawn()?;
        let mut tether = Command::new("/bin/sh");
        tether.args(["-c", "read _; kill -s KILL 0"]).env_clear();
        tether.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let tether = tether.process_group(Pid::from_child(&leader).as_raw_nonzero().get()).spawn();
        Ok((leader, tether.ok()))
    }

    pub(super) fn has_ended(leader: &mut Child) -> io::Result<bool> {
        let without_reaping = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        Ok(waitid(WaitId::Pid(Pid::from_child(leader)), without_reaping)?.is_some())
    }

    pub(super) fn kill_group(leader: &Child) {
        let _ = kill_process_group(Pid::from_child(leader), Signal::KILL);
    }
}

/// Without process groups, only the program itself is killed.
#[cfg(not(unix))]
mod system {
    use super::{Child, Command, io};

    pub(super) fn spawn(command: &mut Command) -> io::Result<(Child, Option<Child>)> {
        Ok((command.spawn()?, None))
    }

    pub(super) fn has_ended(leader: &mut Child) -> io::Result<bool> {
        Ok(leader.try_wait()?.is_some())
    }

    pub(super) fn kill_group(_leader: &Child) {}
}
