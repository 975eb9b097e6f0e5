//! Syncs one partition: what is new, what failed before, and when it is due a listing of everything.

use std::{collections::HashSet, sync::Arc};

use autorag_recipe_format::Job;
use autorag_sdk::{Error, Mode, Result, SyncRun, Timestamp, list_all};
use serde::{Deserialize, Serialize};

use crate::{
    Listed,
    delivery::Delivery,
    paging::{Position, each_page},
};

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    /// What changed before this is stored.
    complete_until: Option<Timestamp>,
    /// When the last look for news began.
    last_look: Option<Timestamp>,
    /// The partition's version at that look.
    version: Option<String>,
}

/// How far a listing of everything has come.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Place {
    /// The first round lacked some stored documents, so this one confirms that they are gone.
    is_second_round: bool,
    block: usize,
    page: Option<Position>,
}

pub fn sync(job: &Arc<Job>, run: &mut SyncRun) -> Result<()> {
    let (mut cursor, now): (Cursor, _) = (run.cursor()?.unwrap_or_default(), Timestamp::now());
    let (Listed { variables, version }, is_resumed) = (run.data()?, run.is_listing());
    let may_have_news = version.is_none() || version != cursor.version;
    let is_due =
        run.mode() != Mode::Incremental || cursor.last_look.is_none() || (may_have_news && !job.is_incremental);
    let mut delivery = Delivery::new(job, run, variables);
    if is_due && !is_resumed {
        delivery.forget_failures();
    }

    match cursor.complete_until {
        Some(until) if job.is_incremental && may_have_news => {
            let overlap = i64::from(job.recipe.overlap_minutes.unwrap_or(10)) * 60_000;
            let root = delivery.root(Some(Timestamp::from_millis(until.min(now).millis() - overlap)));
            let mut has_many_pages = false;
            for block in 0..job.recipe.documents.len() {
                has_many_pages |= each_page(|page| delivery.read_page(&root, block, page))? > 1;
            }
            // While the source is changing, an item can slip between two pages. The next look then covers this one again.
            cursor = match has_many_pages && delivery.has_delivered {
                true => Cursor { complete_until: cursor.last_look, last_look: Some(now), version: None },
                false => Cursor { complete_until: Some(now), last_look: Some(now), version },
            };
        }
        _ if is_due && !is_resumed => cursor = Cursor { complete_until: Some(now), last_look: Some(now), version },
        _ => {}
    }
    delivery.retry()?;
    if is_due || is_resumed {
        list(job, &mut delivery, &cursor)?;
    }
    run.checkpoint(&cursor)
}

fn list(job: &Job, delivery: &mut Delivery<'_>, cursor: &Cursor) -> Result<()> {
    let (mut root, mut followed, mut has_begun) = (delivery.root(None), HashSet::new(), false);
    let read_page = |delivery: &mut Delivery<'_>, place: Option<&Place>| {
        let is_first = !std::mem::replace(&mut has_begun, true);
        if is_first {
            // Only now that the listing is open, or a sync that is cut off would take it for done.
            delivery.as_mut().checkpoint(cursor)?;
        }
        let place = place.cloned().unwrap_or_default();
        match &place.page {
            Some(page) => page.check_new(&mut followed)?,
            None => followed.clear(),
        }
        delivery.is_second_round = place.is_second_round;
        let next = delivery.read_page(&root, place.block, place.page.as_ref()).map_err(|error: Error| {
            // An earlier sync saved this position, and it may never work again. The reason makes the listing start over.
            let is_stale = is_first && place.page.is_some() && !error.stops_the_sync();
            if is_stale { error.reason("refused-cursor") } else { error }
        })?;
        if next.is_some() || place.block + 1 < job.recipe.documents.len() {
            return Ok(Some(Place { block: place.block + usize::from(next.is_none()), page: next, ..place }));
        }
        if delivery.as_mut().unlisted().is_empty() {
            return Ok(None);
        }
        root = delivery.root(None);
        match place.is_second_round {
            true => root.check_login().map(|()| None),
            false => Ok(Some(Place { is_second_round: true, ..Place::default() })),
        }
    };
    list_all(delivery, read_page, |delivery, _| Ok(!delivery.is_unsure())).map(drop)
}
