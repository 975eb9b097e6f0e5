//! The binary on a real terminal, which util-linux's `script` provides.

use std::{
    fs,
    io::Write,
    process::{Child, Command, Stdio},
};

use super::{Workspace, eventually};

pub struct Terminal {
    child: Child,
    screen: tempfile::NamedTempFile,
    /// How much of the screen has been waited past.
    seen: usize,
}

impl Terminal {
    /// The arguments are read by a shell.
    pub fn start(workspace: &Workspace, arguments: &str) -> Self {
        let screen = tempfile::NamedTempFile::new().unwrap();
        let line = format!("exec '{}' {arguments}", env!("CARGO_BIN_EXE_autorag-host"));
        let mut script = Command::new("script");
        script
            .args(["--quiet", "--flush", "--return", "--command", &line, "/dev/null"])
            .current_dir(workspace.path(""));
        script.env_clear().envs(workspace.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
        let child = script.env("NO_COLOR", "1").stdin(Stdio::piped()).stdout(screen.reopen().unwrap()).spawn().unwrap();
        Self { child, screen, seen: 0 }
    }

    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.screen.path()).unwrap()).into_owned()
    }

    /// Waits until the text appears, and answers with what came before it.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let before = eventually(text, || {
            let has_ended = self.child.try_wait().unwrap().is_some();
            let before = self.screen()[self.seen..].split_once(text).map(|(before, _)| before.to_owned());
            assert!(before.is_some() || !has_ended, "it ended without {text:?}:\n{}", self.screen());
            before
        });
        self.seen += before.len() + text.len();
        before
    }

    pub fn press(&mut self, keys: &str) {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn answer(&mut self, question: &str, answer: &str) -> &mut Self {
        self.expect(question);
        // A prompt for a secret drops what is typed before it has turned the echo off.
        std::thread::sleep(std::time::Duration::from_millis(300));
        self.press(&format!("{answer}\n"));
        self
    }

    /// Waits for this exit status, and answers with the screen.
    #[track_caller]
    pub fn ends_with(&mut self, code: i32) -> String {
        let status = eventually("the command to end", || self.child.try_wait().unwrap());
        assert_eq!(status.code(), Some(code), "{}", self.screen());
        self.screen()
    }

    /// Waits for the link that `serve` prints.
    pub fn sign_in_link(&mut self) -> String {
        self.expect("Sign in: ");
        self.expect("\r")
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // `script` passes this signal on. Killing it would only hang up, which under `nohup` ends nothing.
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = Command::new("kill").arg(self.child.id().to_string()).status();
        }
        let _ = self.child.wait();
    }
}
