//! Dovecot, a real IMAP server, and a mail client that changes its mailboxes.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    path::PathBuf,
    process::Command,
};

use super::{Daemon, free_port, repository};

pub struct Dovecot {
    /// Plain, with STARTTLS on offer.
    pub port: u16,
    pub tls_port: u16,
    _daemon: Daemon,
    folder: tempfile::TempDir,
}

impl Dovecot {
    pub const USER: &str = "mira";
    /// Also the XOAUTH2 token.
    pub const PASSWORD: &str = "correct-horse";

    /// Starts it with these lines added to its config.
    pub fn start(settings: &[&str]) -> Self {
        // Its sockets need a short path, which it must reach without privileges.
        let (folder, port, tls_port) = (tempfile::tempdir_in("/tmp").unwrap(), free_port(), free_port());
        let mut command = Command::new(repository("tests/servers/dovecot"));
        command.arg(folder.path()).args([port.to_string(), tls_port.to_string()]).args(settings);
        Self { port, tls_port, _daemon: Daemon::start(&mut command, tls_port), folder }
    }

    /// `ca.pem`, `log`, or something below `mail/<user>`.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Runs commands in one session. All must succeed, and the answer is that to the last.
    #[track_caller]
    pub fn run(&self, commands: &[&str]) -> String {
        let mut stream = BufReader::new(TcpStream::connect(("127.0.0.1", self.port)).unwrap());
        let mut answer = String::new();
        for command in [format!("LOGIN {} {}", Self::USER, Self::PASSWORD).as_str()].iter().chain(commands) {
            stream.get_mut().write_all(format!("tag {command}\r\n").as_bytes()).unwrap();
            answer.clear();
            while !answer.lines().last().is_some_and(|line| line.starts_with("tag ")) {
                assert!(stream.read_line(&mut answer).unwrap() > 0, "{command}: {answer}");
            }
            assert!(answer.contains("tag OK"), "{command}: {answer}");
        }
        answer
    }

    /// Delivers messages, unread.
    #[track_caller]
    pub fn append(&self, folder: &str, messages: &[String]) {
        let literals = messages.iter().map(|message| format!(" {{{}+}}\r\n{message}", message.len()));
        self.run(&[&format!("APPEND {folder}{}", literals.collect::<String>())]);
    }

    pub fn set_uid_validity(&self, folder: &str, validity: u32) {
        let mut doveadm = Command::new("doveadm");
        doveadm.arg("-c").arg(self.path("dovecot.conf")).args(["mailbox", "update", "-u", Self::USER]);
        let output = doveadm.args(["--uid-validity", &validity.to_string(), folder]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// How many message bodies it has sent so far, by its own count, which it logs as each session ends.
    pub fn bodies_sent(&self) -> u64 {
        self.run(&["LOGOUT"]);
        for _ in 0..1000 {
            let log = std::fs::read_to_string(self.path("log")).unwrap();
            let counts: Vec<&str> = log.split("body_count=").skip(1).filter_map(|it| it.split(' ').next()).collect();
            if counts.len() == log.matches("Login: user=").count() {
                return counts.iter().map(|count| count.parse::<u64>().unwrap()).sum();
            }
            std::thread::sleep(std::time::Duration::from_millis(30));
        }
        panic!("a session is still open");
    }
}
