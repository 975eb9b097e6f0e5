//! Bringing a store of format 1 up to date, from its stored text alone.
//!
//! The store has the new format only with the last commit, so an upgrade that is cut off simply runs again.

mod chat;
mod conversion;
mod details;
mod feeds;
mod links;
mod message;
mod trees;

use autorag_model::manifest::ContentTraits;
pub(super) use conversion::Conversion;
use conversion::OldState;

use super::{Incoming, Writer};
use crate::{Changes, DocumentKey, Result, chunked::Chunked};

/// The skills that format 1 had built in. Their names were closed to other connectors.
const FEEDS_AND_CHATS: [&str; 4] = ["discord", "kakao", "rss", "slack"];
const OTHER_BUILT_INS: [&str; 7] = ["files", "gdrive", "github", "gmail", "mail-export", "notion", "obsidian"];

impl Writer {
    pub(super) fn upgrade(&mut self) -> Result<()> {
        let Some(snapshot) = self.committed()? else { return Ok(()) };
        self.session.check()?;
        self.session.begin_upgrade()?;
        let mut has_dropped_text = !self.purged_keys()?.is_empty();
        let conversion = self.plan_conversion(&[])?;
        snapshot.0.for_each_document(&mut |(document, mut starts)| {
            let slot = self.listed(&document.description.id)?;
            let length = document.text.len();
            let Some(document) = conversion.mend(document) else {
                self.documents()?.set_holds(slot, &[]);
                return self.rewrite(slot, true, None);
            };
            let is_shortened = document.text.len() != length;
            let Incoming { document, content, .. } = Incoming::new(document, String::new());
            let documents = self.documents()?;
            has_dropped_text |= content.withheld.is_some() || document.description.has_lost_secrets();
            documents.set_content(slot, content);
            if is_shortened {
                return self.rewrite(slot, true, Some(document));
            }
            // The chunks stay as they are, and so do their sources and their vectors.
            starts.push(document.text.len());
            let ranges = starts.windows(2).map(|bounds| bounds[0]..bounds[1]).collect();
            self.rewrite_chunked(slot, true, Some(Chunked::cut(document, ranges, 0)))
        })?;
        self.upgrade_state(conversion)?;
        self.pointers.is_outdated = false;
        self.documents()?;
        match has_dropped_text {
            true => self.commit_and_erase()?,
            false => self.write_commit(true)?,
        }
        // None of this is a change for the refresh that may follow to report.
        self.documents = None;
        self.changes = Changes::default();
        Ok(())
    }

    /// Works out how the state and the documents of format 1 change. `purged` are keys beside the store's own.
    pub(super) fn plan_conversion(&mut self, purged: &[DocumentKey]) -> Result<Conversion> {
        let mut keys = self.purged_keys()?;
        keys.extend(purged);
        let is_purged = |id: &str| keys.contains(&DocumentKey::of(id));
        let conversion = match self.skill() {
            "rss" => feeds::convert(&OldState::all(&self.positions)),
            skill if FEEDS_AND_CHATS.contains(&skill) => {
                chat::convert(skill, &OldState::all(&self.positions), &is_purged)
            }
            _ => Conversion::default(),
        };
        Ok(Conversion { skill: self.skill().to_owned(), ..conversion })
    }

    /// Says what format 1 did not know of a store's connector, and clears purged documents out of its state.
    pub(super) fn upgrade_state(&mut self, conversion: Conversion) -> Result<()> {
        conversion.apply(&mut self.positions);
        let skill = self.skill();
        let only_copy = FEEDS_AND_CHATS.contains(&skill);
        let clean_state = only_copy || OTHER_BUILT_INS.contains(&skill);
        if matches!(skill, "gdrive" | "notion") {
            trees::move_leaves_to_content(&mut self.positions);
        }
        self.pointers.traits = ContentTraits { only_copy, stable_scopes: only_copy, clean_state };
        self.clear_purged_from_state()
    }

    fn skill(&self) -> &str {
        self.store.path().split('/').next().unwrap_or_default()
    }
}
