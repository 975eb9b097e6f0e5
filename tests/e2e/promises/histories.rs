//! Random config edits, moves, purges and changes during a sync, played against a model: no only copy is lost, and
//! nothing that was purged is anywhere. Each feed item, message and note has one word of its own.

use std::{collections::BTreeSet, fs, process::Stdio, sync::LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use regex::bytes::Regex;
use serde_json::{Value, json};

use super::rename;
use crate::support::{Workspace, files_below};

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"zq[fmn]\d+x").unwrap());

fn words_in(bytes: &[u8]) -> BTreeSet<String> {
    WORD.find_iter(bytes).map(|word| String::from_utf8_lossy(word.as_bytes()).into_owned()).collect()
}

struct World {
    workspace: Workspace,
    random: fastrand::Rng,
    counter: u32,
    /// Each feed's file, its items, and whether the config lists it.
    feeds: Vec<(String, Vec<u32>, bool)>,
    is_feeds_key_misspelt: bool,
    excluded_channel: Option<&'static str>,
    vault_instance: &'static str,
    stored: BTreeSet<String>,
    purged: BTreeSet<String>,
}

#[test]
fn no_only_copy_is_lost_and_nothing_purged_is_anywhere() {
    let first: u64 = std::env::var("PROPTEST_RNG_SEED").map_or(1, |seed| seed.parse().unwrap());
    for seed in first..first + 2 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for round in 0..12 {
            (0..3).for_each(|_| world.change_a_source());
            world.edit_the_config();
            world.refresh();
            if round % 2 == 1 {
                world.purge();
            }
        }
        assert!(world.purged.len() >= 6 && world.stored.iter().any(|word| !world.in_sources().contains(word)));
    }
}

impl World {
    fn new(seed: u64) -> Self {
        let mut world = Self {
            workspace: Workspace::empty(),
            random: fastrand::Rng::with_seed(seed),
            counter: 0,
            feeds: (0..2).map(|number| (format!("sources/feed{number}.xml"), Vec::new(), true)).collect(),
            is_feeds_key_misspelt: false,
            excluded_channel: None,
            vault_instance: "default",
            stored: BTreeSet::new(),
            purged: BTreeSet::new(),
        };
        (0..2).for_each(|feed| world.publish(feed));
        (0..2).for_each(|_| world.export_chat());
        world.workspace.write("sources/Notes/Index.md", "An index.");
        world.write_note();
        world.write_config();
        world.refresh();
        world
    }

    fn next(&mut self) -> u32 {
        self.counter += 1;
        self.counter
    }

    /// A feed shows its last two items.
    fn publish(&mut self, feed: usize) {
        let number = self.next();
        let (file, items, _) = &mut self.feeds[feed];
        items.push(number);
        let item = |n: &u32| {
            format!("<item><guid>{n}</guid><title>zqf{n}x</title><description>On zqf{n}x.</description></item>")
        };
        let shown: String = items.iter().rev().take(2).map(item).collect();
        self.workspace.write(file, format!("<rss><channel><title>News {feed}</title>{shown}</channel></rss>"));
    }

    /// An export of one message, which may come before or after the others of its conversation.
    fn export_chat(&mut self) {
        let (number, channel) = (self.next(), ["general", "random"][self.random.usize(..2)]);
        let second = 1_772_445_600 + 7200 * self.random.u32(..2) + 60 * self.random.u32(..30) + number % 60;
        let folder = format!("sources/exports/{number}");
        let channels = json!([{"id": "C1", "name": "general"}, {"id": "C2", "name": "random"}]);
        let message = json!([{"type": "message", "user": "U1", "ts": format!("{second}.{number:06}"), "text": format!("zqm{number}x")}]);
        self.workspace.write(&format!("{folder}/channels.json"), channels.to_string());
        self.workspace.write(&format!("{folder}/users.json"), r#"[{"id": "U1", "name": "office"}]"#);
        self.workspace.write(&format!("{folder}/{channel}/2026-03-02.json"), message.to_string());
    }

    fn write_note(&mut self) {
        let (number, folder) = (self.next(), self.random.u8(..3));
        self.workspace.write(&format!("sources/Notes/{folder}/{number}.md"), format!("A note on zqn{number}x."));
    }

    fn entries(&self, folder: &str) -> Vec<String> {
        let names = fs::read_dir(self.workspace.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        let mut paths: Vec<String> = names.map(|name| format!("{folder}/{}", name.display())).collect();
        paths.sort();
        paths
    }

    fn move_notes(&mut self) {
        let (folders, name) = (self.entries("sources/Notes"), self.next());
        let folders: Vec<_> = folders.iter().filter(|path| !path.ends_with(".md")).collect();
        let folder = self.random.choice(folders).unwrap();
        rename(&self.workspace, folder, &format!("sources/Notes/moved{name}"));
    }

    fn change_a_source(&mut self) {
        match self.random.u8(..8) {
            feed @ (0 | 1) => self.publish(feed.into()),
            2 | 3 => self.export_chat(),
            4 => self.write_note(),
            5 => self.move_notes(),
            6 => {
                let exports = self.entries("sources/exports");
                exports[1..].iter().take(2).for_each(|export| fs::remove_dir_all(self.workspace.path(export)).unwrap());
            }
            _ => {
                let (feed, file) = (self.random.usize(..2), format!("sources/moved{}.xml", self.next()));
                rename(&self.workspace, &std::mem::replace(&mut self.feeds[feed].0, file.clone()), &file);
            }
        }
    }

    fn edit_the_config(&mut self) {
        self.is_feeds_key_misspelt = false;
        match self.random.u8(..7) {
            feed @ (0 | 1) => self.feeds[usize::from(feed)].2 ^= true,
            2 => self.is_feeds_key_misspelt = true,
            3 => self.excluded_channel = self.random.choice([None, Some("general"), Some("random")]).unwrap(),
            4 => {
                let former = format!("obsidian/{}", self.vault_instance);
                self.vault_instance = if self.vault_instance == "default" { "home" } else { "default" };
                self.write_config();
                self.workspace.json(&["purge", &former, "--yes"]);
            }
            5 => drop(self.workspace.run(&["index", "reset", "--yes"])),
            _ => {}
        }
        self.write_config();
    }

    fn write_config(&self) {
        let feeds: Value = self.feeds.iter().filter(|feed| feed.2).map(|feed| json!({"path": feed.0})).collect();
        let excluded = Vec::from_iter(self.excluded_channel);
        self.workspace.set_datasources(json!({
            "rss": {"connector": {if self.is_feeds_key_misspelt { "feed" } else { "feeds" }: feeds}},
            "slack": {"connector": {"exportPath": self.entries("sources/exports"), "excludeChannels": excluded}},
            "obsidian": {"instanceId": self.vault_instance, "connector": {"vaultPath": "sources/Notes"}},
        }));
    }

    fn in_sources(&self) -> BTreeSet<String> {
        files_below(&self.workspace.path("sources"))
            .iter()
            .flat_map(|file| words_in(&fs::read(file).unwrap()))
            .collect()
    }

    /// One refresh while the notes move, and a quiet one.
    fn refresh(&mut self) {
        let flags = if self.random.u8(..4) == 0 { &["refresh", "--force"][..] } else { &["refresh"] };
        let mut refresh =
            self.workspace.command().args(flags).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let folder = self.entries("sources/Notes").into_iter().find(|path| !path.ends_with(".md")).unwrap();
        while refresh.try_wait().unwrap().is_none() {
            for (from, to) in [(folder.as_str(), "sources/Notes/~"), ("sources/Notes/~", folder.as_str())] {
                rename(&self.workspace, from, to);
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
        }
        let is_refused = self.workspace.run(&["refresh"]).code == 2;
        let (stored, in_sources) = (self.check(), self.in_sources());
        let only_copies = self.stored.iter().filter(|word| !in_sources.contains(*word));
        let notes =
            in_sources.iter().filter(|word| word.starts_with("zqn") && !self.purged.contains(*word) && !is_refused);
        let lost: Vec<_> = only_copies.chain(notes).filter(|word| !stored.contains(*word)).collect();
        assert!(lost.is_empty(), "{lost:?} are lost");
        self.stored = stored;
    }

    fn purge(&mut self) {
        let word = self.random.choice(&self.stored).unwrap().clone();
        for hit in self.workspace.search(&word) {
            let source = hit["source"].as_str().unwrap();
            self.purged.extend(words_in(self.workspace.json(&["get", source]).to_string().as_bytes()));
            self.workspace.json(&["purge", source, "--yes"]);
        }
        self.stored.retain(|word| !self.purged.contains(word));
        assert_eq!(self.check(), self.stored);
    }

    /// Asserts that no purged word is anywhere, and answers with the words of the stored documents.
    fn check(&self) -> BTreeSet<String> {
        let backup = self.workspace.run(&["export", "-"]).expect_code(0).stdout;
        let (mut stored, mut anywhere) = (BTreeSet::new(), words_in(backup.as_bytes()));
        for line in backup.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            stored.extend(words_in(line["document"]["text"].to_string().as_bytes()));
            let state = line["state"]["value"].as_str().map(|value| BASE64_STANDARD.decode(value).unwrap());
            anywhere.extend(words_in(&state.unwrap_or_default()));
        }
        for file in files_below(&self.workspace.path(".autorag")) {
            anywhere.extend(words_in(&fs::read(file).unwrap()));
        }
        assert_eq!(Vec::from_iter(anywhere.intersection(&self.purged)), [""; 0], "purged words are left");
        stored
    }
}
