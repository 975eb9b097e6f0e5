//! A scratch home in which the real binary runs, with an environment of its own.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::{Value, json};

pub struct Workspace {
    folder: tempfile::TempDir,
    environment: BTreeMap<String, OsString>,
    memory_cap_mb: Option<u32>,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn expect_code(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{self:#?}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

impl Workspace {
    /// An empty folder that is the current folder, the home and `AUTORAG_HOME`, so `config.json` in it is the config.
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let environment = [
            ("HOME", folder.path().into()),
            ("AUTORAG_HOME", folder.path().into()),
            ("AUTORAG_CACHE", cache.into()),
            ("PATH", std::env::var_os("PATH").unwrap()),
            // No test downloads a model or pays for embedding unless it unsets this.
            ("AUTORAG_SEMANTIC", "off".into()),
            // Nor does one depend on whether Tesseract is installed.
            ("AUTORAG_TESSERACT", "off".into()),
            ("TZ", "UTC".into()),
        ];
        let environment = environment.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { environment, folder, memory_cap_mb: None }
    }

    /// A workspace with these `datasources`, all of them granted.
    pub fn with(datasources: Value) -> Self {
        let workspace = Self::empty();
        workspace.set_datasources(datasources);
        workspace
    }

    /// Replaces the config with these `datasources`, all of them granted by the tag of their skill's name.
    pub fn set_datasources(&self, datasources: Value) {
        let tags: Vec<&String> = datasources.as_object().unwrap().keys().collect();
        let access = json!({"allowedTags": tags, "allowedScopes": ["/**"]});
        self.set_config(&json!({"datasources": datasources, "datasourceAccess": access}));
    }

    pub fn set_config(&self, config: &Value) {
        self.write("config.json", format!("{config:#}"));
    }

    pub fn edit_config(&self, edit: impl FnOnce(&mut Value)) {
        let mut config = serde_json::from_str(&self.read("config.json")).unwrap();
        edit(&mut config);
        self.set_config(&config);
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) -> &mut Self {
        self.environment.insert(name.to_owned(), value.into());
        self
    }

    pub fn unset_env(&mut self, name: &str) -> &mut Self {
        self.environment.remove(name);
        self
    }

    /// From now on the system refuses the binary more writable memory than this, upon which it aborts.
    pub fn cap_memory(&mut self, mb: u32) -> &mut Self {
        self.memory_cap_mb = Some(mb);
        // The allocator would otherwise map far more than it uses.
        self.set_env("MIMALLOC_ARENA_RESERVE", "32MiB")
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    /// The binary, ready to be given arguments.
    pub fn command(&self) -> Command {
        let cap = self.memory_cap_mb.map(|mb| format!("-d {}", mb << 10));
        cap.map_or_else(|| self.command_through(&[]), |cap| self.command_with_ulimit(&cap))
    }

    /// The same, under a limit such as `-n 256`.
    pub fn command_with_ulimit(&self, limit: &str) -> Command {
        self.command_through(&["sh", "-c", &format!(r#"ulimit {limit} && exec "$0" "$@""#)])
    }

    /// The same, started by another program that has these arguments. `$AUTORAG_BIN` names another build.
    pub fn command_through(&self, program: &[&str]) -> Command {
        let binary = std::env::var("AUTORAG_BIN").unwrap_or(env!("CARGO_BIN_EXE_autorag-host").to_owned());
        let line = [program, &[&binary]].concat();
        let mut command = Command::new(line[0]);
        command.args(&line[1..]);
        command.current_dir(self.folder.path()).env_clear().envs(&self.environment).stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_in("", arguments)
    }

    pub fn run_in(&self, folder: &str, arguments: &[&str]) -> Output {
        let output = self.command().current_dir(self.path(folder)).args(arguments).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Output { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--json"], arguments].concat()).expect_code(0).json()
    }

    /// The first instance's receipt, from a refresh that must exit with 0.
    #[track_caller]
    pub fn refresh(&self) -> Value {
        self.json(&["refresh", "--verbose"])["datasources"][0].take()
    }

    /// The first instance's receipt, from a refresh that must exit with 1.
    #[track_caller]
    pub fn failing_refresh(&self) -> Value {
        self.run(&["refresh", "--json", "--verbose"]).expect_code(1).json()["datasources"][0].take()
    }

    #[track_caller]
    pub fn search(&self, query: &str) -> Vec<Value> {
        serde_json::from_value(self.json(&["search", "--top-k", "1000", query])["results"].take()).unwrap()
    }

    /// The titles of a search's hits, best first.
    #[track_caller]
    pub fn titles(&self, query: &str) -> Vec<String> {
        self.search(query).iter().map(|hit| hit["title"].as_str().unwrap().to_owned()).collect()
    }

    /// Every document that the default caller sees, newest first.
    #[track_caller]
    pub fn documents(&self) -> Vec<Value> {
        serde_json::from_value(self.json(&["search", "--top-k", "100000", "-label:no-such-label"])["results"].take())
            .unwrap()
    }

    /// Fails if any file below the workspace, or any stored document, holds the secret.
    #[track_caller]
    pub fn assert_nowhere(&self, secret: &str) {
        for file in files_below(self.folder.path()) {
            let holds = fs::read(&file).unwrap().windows(secret.len()).any(|window| window == secret.as_bytes());
            assert!(!holds, "{} holds the secret", file.display());
        }
        // The store compresses its text, so the files alone would not show it.
        for hit in self.documents() {
            assert!(!self.json(&["get", hit["source"].as_str().unwrap()]).to_string().contains(secret));
        }
    }
}

/// A receipt's `[added, updated, deleted, unchanged]`.
pub fn counts(receipt: &Value) -> [u64; 4] {
    ["added", "updated", "deleted", "unchanged"].map(|name| receipt[name].as_u64().unwrap())
}

/// The codes of the `diagnostics` of a receipt, a status or a search.
pub fn codes(answer: &Value) -> Vec<&str> {
    answer["diagnostics"].as_array().unwrap().iter().map(|diagnostic| diagnostic["code"].as_str().unwrap()).collect()
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

/// Copies a folder's files, without their permissions and without the store that `make demo` leaves.
pub fn copy_tree(from: &Path, to: &Path) {
    for file in files_below(from).into_iter().filter(|file| !file.starts_with(from.join(".autorag"))) {
        let copy = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::write(copy, fs::read(file).unwrap()).unwrap();
    }
}
