//! Gmail's REST API: one pass over the account, newest first, and its history from then on.
//!
//! The history id is taken before a pass and moves only when all that came before it is applied. Applying a change
//! twice is harmless, so a sync that is cut off anywhere ends as one that was not.

mod api;
mod fetch;
mod history;
pub mod labels;
mod lock;
mod pass;
mod selection;
mod stored;

use std::collections::HashSet;

use autorag_sdk::{Mode, Partition, Plan, Result, SyncRun, report, state};
use serde::{Deserialize, Serialize};

pub use self::fetch::original;
use self::{
    api::{Api, Label, Profile},
    labels::Labels,
    pass::Pass,
    selection::Selection,
};
use crate::{
    budget::{Budget, Priority},
    config::Config,
};

const LABELS_KEY: &str = "labels";

#[derive(Serialize, Deserialize)]
struct Account {
    profile: Option<Profile>,
    labels: Vec<Label>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    history_id: Option<String>,
    /// The selection at the last sync. A change starts a pass and not a full sync, which would download everything
    /// again.
    selection: String,
    pass: Option<Pass>,
}

/// The account is one partition, named by its address: a token of another account must not sweep this one's mail.
pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let api = Api { base_url: config.base_url() };
    lock::check(known)?;
    let account = Account { labels: api.labels().map_err(lock::note)?, profile: api.profile().map_err(lock::note)? };
    Selection::new(config, &account.labels)?;
    let address = account.profile.as_ref().map_or("me", |profile| &profile.email_address);
    let mut partition = Partition::new(format!("rest:{}", address.to_lowercase())).name(address);
    partition.size = account.profile.as_ref().and_then(|profile| profile.messages_total);
    Plan::new([partition]).gone(known.iter().filter(|id| !id.starts_with("rest:"))).shared(&account)
}

/// The address of the token's account, if the server has a profile.
pub fn address(config: &Config) -> Result<Option<String>> {
    Ok(Api { base_url: config.base_url() }.profile()?.map(|profile| profile.email_address))
}

pub fn sync(config: &Config, run: &mut SyncRun) -> Result<()> {
    let account: Account = run.shared()?;
    let earlier: Labels = state::get(LABELS_KEY)?.unwrap_or_default();
    let mut sync = Sync {
        config,
        api: Api { base_url: config.base_url() },
        selection: Selection::new(config, &account.labels)?,
        labels: earlier.updated(&account.labels),
        profile: account.profile,
        cursor: run.cursor()?.unwrap_or_default(),
        run,
        budget: Budget::load(config.daily_bytes(true), Vec::new())?,
        failed: HashSet::new(),
        faults_in_a_row: 0,
        is_paused: false,
    };
    sync.follow_renames(&earlier)?;
    let outcome = sync.catch_up().map_err(lock::note);
    if outcome.is_err() {
        // Save the downloaded byte count and any lock, even if the sync fails.
        sync.checkpoint()?;
    }
    outcome
}

struct Sync<'a> {
    config: &'a Config,
    run: &'a mut SyncRun,
    api: Api<'a>,
    selection: Selection,
    labels: Labels,
    profile: Option<Profile>,
    cursor: Cursor,
    budget: Budget,
    /// The messages that failed in this sync, each of which is counted once.
    failed: HashSet<String>,
    faults_in_a_row: u32,
    is_paused: bool,
}

impl Sync<'_> {
    fn catch_up(&mut self) -> Result<()> {
        // History comes first, so that new mail does not wait for a pass that takes days.
        let is_current = self.cursor.selection == self.selection.fingerprint() && self.replay_history()?;
        if !is_current || (self.cursor.pass.is_none() && self.run.mode() != Mode::Incremental) {
            self.begin_pass()?;
        }
        // Gmail's ids rise with time.
        self.fetch(&Vec::from_iter(stored::failures().into_iter().rev()), Priority::Backlog)?;
        if self.cursor.pass.is_some() && !self.is_paused {
            self.go_on_with_pass()?;
            self.replay_history()?;
        }
        let waiting = stored::failures().iter().filter(|id| !self.failed.contains(*id)).count() as u64;
        if !self.is_paused {
            report::unread("daily-bytes", waiting);
        }
        if waiting > 0 && self.cursor.pass.is_none() {
            self.budget.report_time_left(waiting, self.budget.mean_bytes()?)?;
        }
        stored::report_ignored();
        Ok(())
    }

    /// Ask only while some of the backlog is left, since the host then syncs again in the same mode.
    fn should_pause(&mut self) -> bool {
        self.is_paused = self.run.should_pause();
        self.is_paused
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.run.checkpoint(&self.cursor)
    }

    /// History says nothing of a label that is renamed, and need not of one that is deleted.
    fn follow_renames(&mut self, earlier: &Labels) -> Result<()> {
        if self.labels == *earlier {
            return Ok(());
        }
        let mut moved = Vec::new();
        for id in stored::ids() {
            let mut labels = stored::labels(&id)?.unwrap_or_default();
            if labels.iter().any(|label| self.labels.differs(earlier, label)) {
                labels.retain(|label| self.labels.contains(label) || !earlier.contains(label));
                moved.push((id, labels));
            }
        }
        stored::relabel(self.run, &self.labels, moved)?;
        state::set(LABELS_KEY, &self.labels)
    }

    /// A label that was made during this sync has a name too, which `deniedScopes` may hold.
    fn learn_labels<'l>(&mut self, mut ids: impl Iterator<Item = &'l String>) -> Result<()> {
        if ids.any(|id| id.starts_with("Label_") && !self.labels.contains(id)) {
            let earlier = self.labels.clone();
            self.labels = earlier.updated(&self.api.labels()?);
            self.follow_renames(&earlier)?;
        }
        Ok(())
    }

    fn remove(&mut self, ids: &[String]) {
        self.run.delete(ids);
        ids.iter().for_each(|id| stored::forget(id));
    }
}
