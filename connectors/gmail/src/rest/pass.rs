//! A pass over the whole account. It downloads only what the host lacks.

use std::collections::{HashMap, HashSet};

use autorag_sdk::{Item, Result, TimeRange, report};
use serde::{Deserialize, Serialize};

use super::{Sync, api::Filter, labels::LabelIds, stored};
use crate::{budget::Priority, message::VERSION};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pass {
    /// The token of the page that is being read.
    page: Option<String>,
    listed: u64,
    /// Whether messages were held before it began, whose labels may have changed unseen.
    relabels: bool,
    /// How many messages a narrowed selection holds, once an estimate has needed that.
    #[serde(default)]
    selected: Option<u64>,
}

impl Sync<'_> {
    pub(super) fn begin_pass(&mut self) -> Result<()> {
        self.cursor.history_id = match &self.profile {
            Some(profile) => Some(profile.history_id.clone()),
            None => self.api.history_id_of_newest()?,
        };
        self.cursor.selection = self.selection.fingerprint();
        self.cursor.pass = Some(Pass { relabels: !stored::ids().is_empty(), ..Pass::default() });
        // The listing meets those of them again that are still wanted.
        stored::failures().iter().filter(|id| !self.failed.contains(*id)).for_each(|id| stored::clear_failure(id));
        stored::clear_all_ignored();
        self.run.begin_listing(TimeRange::ALL);
        self.checkpoint()
    }

    pub(super) fn go_on_with_pass(&mut self) -> Result<()> {
        let mut pass = self.cursor.pass.clone().unwrap_or_default();
        let mut junk = self.list_junk()?;
        let total = self.profile.as_ref().and_then(|profile| profile.messages_total);
        let mut pages = self.api.pages(&self.selection.filter(), pass.page.clone());
        let mut pages_read = 0;
        while let Some(page) = pages.next() {
            let (mut ids, next) = match page {
                // A token from an earlier sync may have expired. Listing again downloads nothing twice.
                Err(error) if pages_read == 0 && pass.page.is_some() && error.reason.as_deref() == Some("http-400") => {
                    (pass.page, pass.listed) = (None, 0);
                    pages = self.api.pages(&self.selection.filter(), None);
                    continue;
                }
                Err(error) if pass.page.is_some() && error.reason.as_deref() == Some("http-400") => {
                    return Err(error.reason("refused-cursor"));
                }
                page => page?,
            };
            pass.listed += ids.len() as u64;
            if self.selection.may_list_junk() {
                ids.retain(|id| !junk.contains_key(id));
            } else {
                // Junk was listed earlier only to count it, so this newer listing wins.
                ids.iter().for_each(|id| _ = junk.remove(id));
            }
            let missing = self.missing(&ids)?;
            let waiting = self.fetch(&missing, Priority::Backlog)?.len() as u64;
            // A reconcile downloads little, so the number of messages left to list does not predict its duration.
            if waiting > 0 || next.is_some() && missing.len() > ids.len() / 2 {
                let unlisted =
                    if next.is_some() { self.count_selected(&mut pass)?.saturating_sub(pass.listed) } else { 0 };
                self.budget.report_time_left(waiting + unlisted, self.budget.mean_bytes()?)?;
                if waiting > 0 {
                    if !self.is_paused {
                        report::unread("daily-bytes", waiting + unlisted);
                    }
                    return self.checkpoint();
                }
            }
            report::progress(pass.listed, total.map(|total| total.max(pass.listed)));
            pages_read += 1;
            if next.is_none() {
                break;
            }
            pass.page = next;
            self.cursor.pass = Some(pass.clone());
            self.checkpoint()?;
            if self.config.max_pages.is_some_and(|cap| pages_read >= cap.get()) {
                report::unread("max-pages", total.map_or(0, |total| total.saturating_sub(pass.listed)).max(1));
                return Ok(());
            }
            if self.should_pause() {
                return Ok(());
            }
        }
        if pass.relabels {
            self.list_labels()?;
        }
        for (id, reason) in junk {
            stored::forget(&id);
            stored::note_ignored(&id, reason)?;
        }
        self.run.end_listing();
        self.cursor.pass = None;
        self.checkpoint()
    }

    /// The messages that are left out as junk, each with the reason.
    fn list_junk(&self) -> Result<HashMap<String, &'static str>> {
        let mut junk = HashMap::new();
        for (label, reason) in &self.selection.junk {
            let mut filter = Filter { spam_and_trash: true, ..self.selection.filter() };
            filter.label_ids.push(label);
            junk.extend(self.api.all_ids(&filter)?.into_iter().map(|id| (id, *reason)));
        }
        Ok(junk)
    }

    /// Gmail counts only the whole account. Listing costs little beside the downloads that follow.
    fn count_selected(&mut self, pass: &mut Pass) -> Result<u64> {
        let filter = self.selection.filter();
        if filter.label_ids.is_empty() && filter.query.is_none() {
            return Ok(self.profile.as_ref().and_then(|profile| profile.messages_total).unwrap_or(0));
        }
        if pass.selected.is_none() {
            pass.selected = Some(self.api.all_ids(&filter)?.len() as u64);
            self.cursor.pass.iter_mut().for_each(|saved| saved.selected = pass.selected);
        }
        Ok(pass.selected.unwrap_or(0))
    }

    /// Marks these messages as present, and returns those that the host lacks.
    fn missing(&mut self, ids: &[String]) -> Result<Vec<String>> {
        let items: Vec<Item> = ids.iter().map(|id| Item::from((id, VERSION))).collect();
        let mut missing = Vec::new();
        for (id, changed) in ids.iter().zip(self.run.changed(&items)) {
            // A crash can leave a document ahead of the state.
            if changed || stored::labels(id)?.is_none() {
                missing.push(id.clone());
            }
        }
        Ok(missing)
    }

    /// Lists each label's messages, which costs a two-thousandth of the quota of asking each message for its labels.
    fn list_labels(&mut self) -> Result<()> {
        let stored: HashSet<String> = self.run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
        let mut labels: HashMap<String, LabelIds> = HashMap::new();
        for id in stored::ids() {
            if stored.contains(&id) {
                labels.insert(id, LabelIds::new());
            } else {
                stored::forget(&id);
            }
        }
        if self.selection.query.is_some() {
            // What it no longer matches is in no label's listing. That keeps its labels, since the sweep may not come.
            let matching: HashSet<String> = self.api.all_ids(&self.selection.filter())?.into_iter().collect();
            labels.retain(|id, _| matching.contains(id));
        }
        for label in self.labels.ids() {
            let filter =
                Filter { label_ids: vec![label], query: self.selection.query.as_deref(), spam_and_trash: true };
            for id in self.api.all_ids(&filter)? {
                labels.entry(id).and_modify(|labels| labels.extend([label.to_owned()]));
            }
        }
        // One that has left the selection since it was listed is for history to remove.
        labels.retain(|_, labels| self.selection.admits(labels));
        stored::relabel(self.run, &self.labels, labels.into_iter().collect())
    }
}
