//! The sources that lie in the usual places, on any system.

use std::{
    fs,
    path::{Path, PathBuf},
};

use autorag_model::{
    config::{json::read_text, path_variable},
    manifest::{Claim, DetectRule},
};
use autorag_sandbox::{Candidate, Detector, FolderEntry};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::engine::Engine;

/// Where programs keep their settings, below the home folder: Linux, macOS, Windows, Flatpak and Snap.
const SETTINGS_FOLDERS: [&str; 5] = [
    ".config",
    "Library/Application Support",
    "AppData/Roaming",
    ".var/app/md.obsidian.Obsidian/config",
    "snap/obsidian/current/.config",
];

const THUNDERBIRD_FOLDERS: [&str; 5] = [
    ".thunderbird",
    "Library/Thunderbird/Profiles",
    "AppData/Roaming/Thunderbird/Profiles",
    ".var/app/org.mozilla.Thunderbird/.thunderbird",
    "snap/thunderbird/common/.thunderbird",
];

/// Something that could be added.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Suggestion {
    /// Its absolute path, which `add` takes.
    pub path: String,
    /// What it is.
    pub kind: String,
}

impl Engine {
    /// The vaults, mail profiles, documents and downloaded exports that are not yet added.
    pub fn suggestions(&self) -> Vec<Suggestion> {
        let Some(home) = &self.config().paths.home else { return Vec::new() };
        let mut found: Vec<(PathBuf, String)> = Vec::new();
        let mut offer =
            |kind: &str, paths: Vec<PathBuf>| found.extend(paths.into_iter().map(|it| (it, kind.to_owned())));

        let settings = SETTINGS_FOLDERS.iter().map(|folder| home.join(folder)).chain(path_variable("XDG_CONFIG_HOME"));
        offer("Obsidian vault", settings.flat_map(|folder| vaults(&folder.join("obsidian/obsidian.json"))).collect());
        let profiles = THUNDERBIRD_FOLDERS.iter().flat_map(|folder| children(&home.join(folder)));
        let has_mail = |profile: &PathBuf| ["Mail", "ImapMail"].iter().any(|folder| profile.join(folder).is_dir());
        offer("Thunderbird profile", profiles.filter(has_mail).collect());
        let versions = children(&home.join("Library/Mail")).into_iter().filter(|it| it.join("MailData").is_dir());
        offer("Apple Mail", versions.collect());
        offer("documents", [home.join("Documents")].into_iter().filter(|it| !children(it).is_empty()).collect());
        let detector = Detector::new(self.builtins().manifests());
        for path in children(&home.join("Downloads")) {
            if let Some(skill) = export_kind(&detector, &path) {
                offer(&format!("export, for {skill}"), vec![path]);
            }
        }

        let mut suggestions: Vec<Suggestion> = Vec::new();
        for (path, kind) in found.into_iter().filter(|(path, _)| path.exists()) {
            let path = path.to_string_lossy().into_owned();
            if self.instance_with(&path).is_none() && suggestions.iter().all(|other| other.path != path) {
                suggestions.push(Suggestion { path, kind });
            }
        }
        suggestions
    }
}

fn vaults(list: &Path) -> Vec<PathBuf> {
    let list: Value = read_text(list).ok().and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let vaults = list["vaults"].as_object().into_iter().flat_map(|vaults| vaults.values());
    vaults.filter_map(|vault| Some(vault["path"].as_str()?.into())).collect()
}

/// The skill that reads a downloaded file or folder, by the strict rules that hold in a mixed folder.
fn export_kind(detector: &Detector, path: &Path) -> Option<String> {
    // An unpacked export has a few files at its top. A folder of a thousand is something else.
    const MAX_OPENED_FILES: usize = 20;
    let is_strict = |rule: &DetectRule| rule.in_folders.is_some_and(|claim| claim != Claim::Attachment);
    let of_file = |file: &Path| {
        let is_one_mail =
            file.extension().is_some_and(|it| ["eml", "msg"].iter().any(|end| it.eq_ignore_ascii_case(end)));
        if file.is_file() && !is_one_mail { detector.find(Candidate::File(file), is_strict) } else { None }
    };
    let inside = children(path);
    let entry =
        |child: &PathBuf| Some(FolderEntry { relative: child.file_name()?.into(), is_document: child.is_file() });
    let entries: Vec<FolderEntry> = inside.iter().filter_map(entry).collect();
    let rule = match path.is_dir() {
        true => detector.find(Candidate::Folder(path, &entries), is_strict),
        false => of_file(path),
    };
    let files = inside.iter().filter(|child| child.is_file()).take(MAX_OPENED_FILES);
    rule.into_iter().chain(files.filter_map(|file| of_file(file))).next().map(|rule| rule.skill.clone())
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path()).collect();
    paths.sort();
    paths
}
