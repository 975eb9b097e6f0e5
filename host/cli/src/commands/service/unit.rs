//! The files that systemd and launchd read.

use std::{fmt::Write, path::PathBuf};

use autorag_engine::model::config::path_variable;

/// Longer than a scheduler waits for its runs to stop.
const STOP_SECONDS: u32 = 30;
const RESTART_SECONDS: u32 = 30;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Manager {
    Systemd,
    Launchd,
}

/// A process to keep running. None of its text has a control character.
pub struct Unit {
    pub name: String,
    /// The program, then its arguments.
    pub command: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
    /// Where launchd, which has no journal, is to put stderr.
    pub log: String,
}

impl Manager {
    /// Where the user's own unit belongs.
    pub fn file(self, name: &str) -> Option<PathBuf> {
        let home = std::env::home_dir();
        Some(match self {
            Self::Systemd => {
                let settings = path_variable("XDG_CONFIG_HOME").or_else(|| Some(home?.join(".config")))?;
                settings.join(format!("systemd/user/{name}.service"))
            }
            Self::Launchd => home?.join(format!("Library/LaunchAgents/{name}.plist")),
        })
    }

    /// The shell commands that start it, now and at each login.
    pub fn start_commands(self, name: &str) -> Vec<String> {
        match self {
            Self::Systemd => vec![
                "systemctl --user daemon-reload".to_owned(),
                format!("systemctl --user enable {name}"),
                format!("systemctl --user restart {name}"),
            ],
            Self::Launchd => vec![format!("launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/{name}.plist")],
        }
    }

    pub fn render(self, unit: &Unit) -> String {
        match self {
            Self::Systemd => systemd(unit),
            Self::Launchd => launchd(unit),
        }
    }
}

fn systemd(unit: &Unit) -> String {
    let quoted = |word: &str| format!("\"{}\"", word.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%"));
    let command = unit.command.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ");
    let mut environment = String::new();
    for (name, value) in &unit.environment {
        let _ = writeln!(environment, "Environment={}", quoted(&format!("{name}={value}")));
    }
    format!(
        "\
[Unit]
Description=autorag-host keeps the search index fresh

[Service]
Type=exec
# With the colon, a $ in a path stays as it is.
ExecStart=:{command}
{environment}Restart=on-failure
RestartSec={RESTART_SECONDS}
# Status 2 is a mistake in the config, which no restart mends.
RestartPreventExitStatus=2
# Only the host gets SIGTERM, and it ends its own programs.
KillMode=mixed
TimeoutStopSec={STOP_SECONDS}
UMask=0077
NoNewPrivileges=yes

[Install]
WantedBy=default.target
"
    )
}

fn launchd(unit: &Unit) -> String {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"))
    };
    let (label, log) = (string(&unit.name), string(&unit.log));
    let (mut command, mut environment) = (String::new(), String::new());
    for word in &unit.command {
        let _ = writeln!(command, "    {}", string(word));
    }
    for (name, value) in &unit.environment {
        let _ = writeln!(environment, "    <key>{name}</key>{}", string(value));
    }
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>{label}
  <key>ProgramArguments</key>
  <array>
{command}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{environment}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>{RESTART_SECONDS}</integer>
  <key>ExitTimeOut</key><integer>{STOP_SECONDS}</integer>
  <key>Umask</key><integer>63</integer>
  <key>StandardErrorPath</key>{log}
</dict>
</plist>
"#
    )
}
