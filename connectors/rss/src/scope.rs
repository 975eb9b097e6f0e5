//! A feed's scope. It comes from the config or from the title at the first sync, so that a publisher cannot get into a
//! grant by changing the title.

use std::collections::BTreeMap;

use autorag_sdk::{Placement, Result, Scope, SyncRun, TimeRange, retention, state};
use serde::{Deserialize, Serialize};

use crate::config::Subscription;

const KEY: &str = "place";

#[derive(Serialize, Deserialize)]
pub struct FeedScope {
    /// The title at the first sync.
    pinned_title: String,
    scope: Scope,
    former_scopes: Vec<Scope>,
}

impl FeedScope {
    /// Decides the place of a feed that is read for the first time.
    pub fn pin(subscription: &Subscription, title: &str) -> Result<Self> {
        let is_usable = !title.is_empty() && !title.contains("://");
        let pinned_title = if is_usable { title } else { subscription.source.label() }.to_owned();
        let place = Self { scope: scope(subscription, &pinned_title), pinned_title, former_scopes: Vec::new() };
        state::set(KEY, &place)?;
        Ok(place)
    }

    /// The place of a feed that was read before. If its name or category has changed, its stored items move.
    /// The second value says whether they did.
    pub fn follow_config(subscription: &Subscription, run: &mut SyncRun) -> Result<(Option<Self>, bool)> {
        let Some(mut place) = state::get::<Self>(KEY)? else { return Ok((None, false)) };
        place.pinned_title = subscription.source.secrets().redact(&place.pinned_title);
        let wanted = scope(subscription, &place.pinned_title);
        if wanted == place.scope {
            return Ok((Some(place), false));
        }
        place.former_scopes.retain(|former| *former != wanted);
        place.former_scopes.push(std::mem::replace(&mut place.scope, wanted));
        // A placement includes the labels, so items move in groups that share them.
        let mut by_labels: BTreeMap<Vec<String>, Vec<String>> = BTreeMap::new();
        for item in run.stored(TimeRange::ALL) {
            let labels = retention::content(&item.id)?.unwrap_or_default();
            by_labels.entry(labels).or_default().push(item.id);
        }
        for (labels, ids) in by_labels {
            run.set_placement(&ids, &place.placement().labels(labels));
        }
        state::set(KEY, &place)?;
        Ok((Some(place), true))
    }

    pub fn placement(&self) -> Placement {
        self.former_scopes.iter().fold(Placement::default().scope(&self.scope), Placement::former_scope)
    }

    /// What hits call the feed: the title that it has now, unless that is blank or an address.
    pub fn title<'a>(&'a self, current: &'a str) -> &'a str {
        if current.is_empty() || current.contains("://") { &self.pinned_title } else { current }
    }
}

fn scope(subscription: &Subscription, pinned_title: &str) -> Scope {
    let categories = subscription.categories.iter().map(String::as_str);
    let segment = subscription.name.as_deref().unwrap_or(pinned_title);
    ["feeds"].into_iter().chain(categories).chain([segment]).map(str::to_owned).collect()
}
