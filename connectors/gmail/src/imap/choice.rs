//! Which folders the config selects.

use autorag_mail::Junk;

use super::folders::Folder;
use crate::config::Config;

pub enum Choice {
    /// With the config key that names it, if one does.
    Indexed(Option<String>),
    /// With the reason under which its messages are counted.
    Junk(&'static str),
    Excluded,
}

pub struct FolderSelector<'a> {
    config: &'a Config,
    wanted: Vec<(String, &'a str)>,
    is_gmail: bool,
    /// Gmail shows each label as a folder, and every message once in one of them.
    all_mail_suffices: bool,
    excluded_labels: Vec<String>,
}

impl<'a> FolderSelector<'a> {
    pub fn new(config: &'a Config, folders: &[Folder], is_gmail: bool) -> Self {
        let wanted = config.folders();
        let (excluded, others): (Vec<_>, Vec<_>) = folders.iter().partition(|folder| is_excluded(config, folder));
        let all_mail_suffices = is_gmail && wanted.is_empty() && others.iter().any(|folder| folder.holds_all_mail);
        let excluded_labels = excluded.into_iter().map(|folder| folder.label.clone()).collect();
        Self { config, wanted, is_gmail, all_mail_suffices, excluded_labels }
    }

    pub fn choose(&self, folder: &Folder) -> Choice {
        let entry = self.wanted.iter().find(|(_, pattern)| folder.matches(pattern));
        let is_named = self.wanted.iter().any(|(_, pattern)| folder.is_named(pattern));
        // Without labels to go by, a folder of all mail would bring back what is excluded.
        let undoes_exclusions =
            folder.holds_all_mail && !self.is_gmail && !is_named && !self.excluded_labels.is_empty();
        match folder.junk {
            _ if !folder.is_selectable || is_excluded(self.config, folder) || undoes_exclusions => Choice::Excluded,
            _ if entry.is_none() && !self.wanted.is_empty() => Choice::Excluded,
            Some(Junk::Spam) if !self.config.include_spam && !is_named => Choice::Junk("spam"),
            Some(Junk::Trash) if !self.config.include_trash && !is_named => Choice::Junk("trash"),
            None if self.all_mail_suffices && !folder.holds_all_mail => Choice::Excluded,
            _ => Choice::Indexed(entry.map(|(key, _)| key.clone())),
        }
    }

    /// The Gmail labels whose messages are left out of this folder.
    pub fn excluded_labels(&self, folder: &Folder) -> Vec<String> {
        if self.is_gmail && folder.holds_all_mail { self.excluded_labels.clone() } else { Vec::new() }
    }
}

fn is_excluded(config: &Config, folder: &Folder) -> bool {
    config.exclude_folders.iter().any(|entry| folder.is_excluded_by(entry))
}
