//! `service install`. A unit is readable by others and a service has no shell, so secrets come from files.

mod unit;

use std::{
    env,
    ffi::OsStr,
    fs,
    io::{self, Write},
    net::SocketAddr,
    path::{Path, PathBuf},
};

use autorag_engine::{
    Engine,
    model::{
        config::{Location, SECRETS_VARIABLE, parse_address, path_variable},
        diagnostic::{Code, Diagnostic, Severity},
    },
    setup,
};
use serde_json::json;

use self::unit::{Manager, Unit};
use crate::{
    args::Global,
    output::{self, Failure, Outcome, printable},
};

/// Without these a service would find other programs, certificates, caches or times than the shell does.
const INHERITED: [&str; 8] = [
    "PATH",
    "TZ",
    "AUTORAG_CACHE",
    "AUTORAG_TESSERACT",
    "AUTORAG_OCR_LANGUAGES",
    "XDG_CACHE_HOME",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a unit that runs `serve` for this user and this config
    Install(Install),
}

#[derive(clap::Args)]
pub struct Install {
    /// The service manager [default: launchd on macOS, else systemd]
    #[arg(long)]
    manager: Option<Manager>,
    /// The service's name; each config needs its own
    #[arg(long, default_value = "autorag-host", value_parser = plain_name)]
    name: String,
    /// The address for `serve` to listen on
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Run `watch`, which listens nowhere, in place of `serve`
    #[arg(long, conflicts_with = "listen")]
    watch: bool,
    /// Copy the secrets that are in this shell's variables into files that only you can read
    #[arg(long)]
    save_secrets: bool,
    /// Print the unit, and write nothing
    #[arg(long, conflicts_with_all = ["save_secrets", "force"])]
    print: bool,
    /// Replace a unit of this name that differs
    #[arg(long)]
    force: bool,
}

fn plain_name(name: &str) -> Result<String, &'static str> {
    let is_plain = name.len() <= 100
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || "._-".contains(character));
    is_plain.then(|| name.to_owned()).ok_or("start with a letter or digit, and go on with those, `.`, `_` and `-`")
}

impl Command {
    pub fn run(self, global: &Global) -> Outcome {
        let Self::Install(install) = self;
        install.run(global)
    }
}

impl Install {
    fn run(self, global: &Global) -> Outcome {
        let manager =
            self.manager.unwrap_or(if autorag_platform::HAS_LAUNCHD { Manager::Launchd } else { Manager::Systemd });
        let config = Location::find(global.config.as_deref())?.file;
        // The unit names the file, so it has to exist.
        let engine = global.engine_for(setup::load(Some(&config))?)?;
        let mut diagnostics = engine.check()?;
        let secrets = path_variable(SECRETS_VARIABLE)
            .map_or(Ok(engine.config().data_folder().join("secrets")), std::path::absolute);
        let secrets = secrets.map_err(|error| Failure::Failed(format!("cannot find ${SECRETS_VARIABLE}: {error}")))?;
        let text = manager.render(&self.unit(&engine, &config, &secrets, global)?);
        if self.print {
            match global.json {
                true => output::json(&json!({"ok": true, "manager": manager, "unit": text}))?,
                false => output::stdout().write_all(text.as_bytes())?,
            }
            return Ok(true);
        }

        let file = manager.file(&self.name).ok_or(Failure::Usage("there is no home folder; use --print".to_owned()))?;
        if !self.force && fs::read(&file).is_ok_and(|existing| existing != text.as_bytes()) {
            let advice = "pass --force to replace it, or --name for a second service";
            return Err(Failure::Usage(format!("{} exists and differs; {advice}", file.display())));
        }
        for folder in [&secrets, &engine.config().data_folder().join("logs")] {
            autorag_platform::create_private_folder(folder)
                .map_err(|error| Failure::Failed(format!("cannot create {}: {error}", folder.display())))?;
        }
        let saved = self.settle_secrets(&engine, &secrets, &mut diagnostics)?;
        write(&file, &text)?;

        let start = manager.start_commands(&self.name);
        if global.json {
            output::json(&json!({
                "ok": true, "manager": manager, "file": file.to_string_lossy(), "secretsFolder": secrets,
                "savedSecrets": saved, "start": start, "diagnostics": diagnostics,
            }))?;
            return Ok(true);
        }
        let mut out = output::stdout();
        for written in saved.iter().map(|name| secrets.join(name)).chain([file]) {
            writeln!(out, "wrote {}", printable(&written.to_string_lossy()))?;
        }
        writeln!(out, "start it with:\n  {}", start.join("\n  "))?;
        output::diagnostics(&diagnostics);
        Ok(true)
    }

    fn unit(&self, engine: &Engine, config: &Path, secrets: &Path, global: &Global) -> Result<Unit, Failure> {
        let program =
            program().map_err(|error| Failure::Failed(format!("cannot find this program's file: {error}")))?;
        let mut command = vec![text(&program)?, "--config".to_owned(), text(config)?];
        if global.workspace.is_some() || path_variable("AUTORAG_WORKSPACE").is_some() {
            command.extend(["--workspace".to_owned(), text(&engine.config().workspace)?]);
        }
        command.push(if self.watch { "watch" } else { "serve" }.to_owned());
        command.extend(self.listen.iter().flat_map(|address| ["--listen".to_owned(), address.to_string()]));
        let mut environment = vec![(SECRETS_VARIABLE, text(secrets)?)];
        for name in INHERITED {
            environment.extend(path_variable(name).map(text).transpose()?.map(|value| (name, value)));
        }
        let log = text(engine.config().data_folder().join("logs").join(format!("{}.log", self.name)))?;
        Ok(Unit { name: self.name.clone(), command, environment, log })
    }

    /// Saves the secrets if that was asked for, warns of each that the service will lack, and names those saved.
    fn settle_secrets(
        &self,
        engine: &Engine,
        folder: &Path,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Vec<String>, Failure> {
        let mut saved = Vec::new();
        for name in engine.secret_variables() {
            let value = env::var(&name).ok().filter(|value| !value.is_empty());
            // People paste the secret itself where its variable's name belongs.
            let is_a_name = name.chars().all(|character| match character {
                'A'..='Z' | '0'..='9' | '_' => true,
                _ => value.is_some() && (character.is_ascii_lowercase() || character == '-'),
            });
            let advice = match value {
                _ if !is_a_name => "a key that ends in `Env` names no variable that is set; correct it".to_owned(),
                Some(value) if self.save_secrets => {
                    write(&folder.join(&name), &format!("{value}\n"))?;
                    saved.push(name);
                    continue;
                }
                _ if folder.join(&name).is_file() => continue,
                value => format!(
                    "the service will not have ${name}; put the secret in {}{}",
                    folder.join(&name).display(),
                    if value.is_some() { ", or pass --save-secrets" } else { "" }
                ),
            };
            diagnostics.push(Diagnostic::new(Code::DatasourceUnavailable, Severity::Warning, advice));
        }
        Ok(saved)
    }
}

/// This program, by its name in `PATH` if it has one: a package manager keeps that link through upgrades.
fn program() -> io::Result<PathBuf> {
    let real = env::current_exe()?.canonicalize()?;
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut links = env::split_paths(&folders).map(|folder| folder.join(env!("CARGO_BIN_NAME")));
    let link = links.find(|link| link.is_absolute() && link.canonicalize().is_ok_and(|target| target == real));
    Ok(link.unwrap_or(real))
}

fn text(value: impl AsRef<OsStr>) -> Result<String, Failure> {
    let value = value.as_ref();
    let text = value.to_str().filter(|text| !text.contains(char::is_control)).map(str::to_owned);
    text.ok_or_else(|| Failure::Usage(format!("a unit cannot hold {value:?}; use a path of plain UTF-8")))
}

/// A new file is for its owner alone.
fn write(file: &Path, text: &str) -> Result<(), Failure> {
    // A unit kept among one's dotfiles is a symlink, which must stay one.
    let file = std::fs::canonicalize(file).unwrap_or_else(|_| file.to_owned());
    std::fs::create_dir_all(file.parent().unwrap_or(&file))
        .and_then(|()| autorag_platform::write_atomically(&file, text.as_bytes()))
        .map_err(|error| Failure::Failed(format!("cannot write {}: {error}", file.display())))
}
