//! Other people's servers, started on loopback for one test.

use std::{
    io::{Read, Seek},
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

/// A port on which nothing listened a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A child process that is ended when this is dropped.
pub struct Daemon {
    child: Child,
    output: std::fs::File,
}

impl Daemon {
    /// Starts a program, and does not wait for it.
    pub fn spawn(command: &mut Command) -> Self {
        let output = tempfile::tempfile().unwrap();
        command.stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output.try_clone().unwrap());
        let child =
            command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?} ({error}); run .ci/install"));
        Self { child, output }
    }

    /// Starts a server, and waits until it accepts connections on `port`.
    pub fn start(command: &mut Command, port: u16) -> Self {
        let mut daemon = Self::spawn(command);
        let deadline = Instant::now() + Duration::from_secs(180);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let is_starting = daemon.child.try_wait().unwrap().is_none() && Instant::now() < deadline;
            assert!(is_starting, "{command:?} did not come up:\n{}", daemon.output());
            std::thread::sleep(Duration::from_millis(50));
        }
        daemon
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Ends it as a crash would.
    pub fn kill(mut self) {
        self.child.kill().unwrap();
    }

    /// All that it has printed.
    pub fn output(&mut self) -> String {
        let mut bytes = Vec::new();
        self.output.rewind().and_then(|()| self.output.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // A server with workers takes them along only if it is asked first.
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = Command::new("kill").arg(self.child.id().to_string()).status();
        }
        let deadline = Instant::now() + Duration::from_secs(5);
        while self.child.try_wait().is_ok_and(|status| status.is_none()) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(20));
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
