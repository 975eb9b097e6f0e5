//! Lists all of a source, page by page and over as many refreshes as that takes.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Error, Result, SyncRun, TimeRange, report};

/// How many missing documents are asked about between two checkpoints.
const CHECKS_PER_CHECKPOINT: usize = 20;

/// How far an open listing has come. It is saved beside the connector's own cursor.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct OpenListing {
    stage: Stage,
    /// The items that could not be read, by reason. Each sync that goes on with the listing counts them again.
    pub unread: BTreeMap<String, u64>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Stage {
    /// Reading pages. This is the position of the next one, which is `null` for the first.
    Pages(Value),
    /// Asking about the stored documents that no page had, in order of their ids. This was the last.
    Checks(String),
}

impl Default for Stage {
    fn default() -> Self {
        Self::Pages(Value::Null)
    }
}

/// Makes the partition hold what a paged listing has. Call it once what is new has been delivered.
///
/// `read_page` delivers the page at a position (`None` for the first), and returns the position of the next.
/// Each page ends in a checkpoint. When the host [wants a pause](SyncRun::should_pause), or the sync fails, the next
/// sync goes on from there. If the service then refuses the saved position, the pages are read from the first again.
///
/// A listing may be a window or a sample, and a change during paging can push an item past it. So a stored document
/// that no page had is deleted only if `is_gone`, given its id, confirms that. One for which it fails is kept and
/// counted. Where a listing cannot miss anything, pass `|_, _| Ok(true)`.
///
/// Returns `false` after a pause. `source` is the [`SyncRun`], or a type of yours that holds it.
///
/// ```no_run
/// # use autorag_sdk::{Document, Result, SyncRun, http::Request, list_all};
/// # fn fetch_page(_: Option<&String>) -> Result<(Vec<Document>, Option<String>)> { Ok((Vec::new(), None)) }
/// # fn sync(run: &mut SyncRun) -> Result<bool> {
/// list_all(
///     run,
///     |run, token: Option<&String>| {
///         let (documents, next_token) = fetch_page(token)?;
///         documents.into_iter().for_each(|document| run.put(document));
///         Ok(next_token)
///     },
///     |_, id| Request::get(format!("https://api.example/items/{id}")).is_gone(),
/// )
/// # }
/// ```
pub fn list_all<S: AsMut<SyncRun>, P: Serialize + DeserializeOwned>(
    source: &mut S,
    mut read_page: impl FnMut(&mut S, Option<&P>) -> Result<Option<P>>,
    mut is_gone: impl FnMut(&mut S, &str) -> Result<bool>,
) -> Result<bool> {
    let run = source.as_mut();
    if run.listing.is_none() {
        run.begin_listing(TimeRange::ALL);
    }
    let listing = run.listing.get_or_insert_default();
    listing.unread.iter().for_each(|(reason, count)| report::unread(reason, *count));
    let mut stage = listing.stage.clone();

    let (mut is_saved_position, mut has_restarted) = (true, false);
    let mut followed = HashSet::new();
    while let Stage::Pages(position) = &stage {
        followed.insert(position.to_string());
        // Do not pause after a restart. If the service's positions expire during every pause, the listing would never
        // end.
        if !has_restarted && source.as_mut().should_pause() {
            return save(source.as_mut(), &stage).map(|()| false);
        }
        stage = match read_page(source, Option::<P>::deserialize(position)?.as_ref()) {
            Ok(None) => Stage::Checks(String::new()),
            Ok(Some(next)) => match serde_json::to_value(next)? {
                next if followed.contains(&next.to_string()) => {
                    return Err(Error::invalid_data("the next page's cursor leads to a page that has been read"));
                }
                next => Stage::Pages(next),
            },
            Err(error) if position.is_null() || !is_refusal(&error) => return Err(error),
            Err(_) if is_saved_position => {
                has_restarted = true;
                followed.clear();
                source.as_mut().listing = Some(OpenListing::default());
                Stage::default()
            }
            Err(error) => return Err(error.reason("refused-cursor")),
        };
        is_saved_position = false;
        save(source.as_mut(), &stage)?;
    }

    let mut missing = source.as_mut().unlisted();
    missing.retain(|id| !matches!(&stage, Stage::Checks(last) if id <= last));
    missing.sort_unstable();
    for (done, id) in (1..).zip(missing) {
        if source.as_mut().should_pause() {
            return save(source.as_mut(), &stage).map(|()| false);
        }
        match is_gone(source, &id) {
            // The sweep deletes it, unless the host finds that most of the source seems gone.
            Ok(true) => {}
            Ok(false) => source.as_mut().keep([&id]),
            Err(error) if error.stops_the_sync() => return Err(error),
            Err(error) => {
                source.as_mut().count_failure(&id, &error);
                source.as_mut().keep([&id]);
            }
        }
        stage = Stage::Checks(id);
        if done % CHECKS_PER_CHECKPOINT == 0 {
            save(source.as_mut(), &stage)?;
        }
    }
    let run = source.as_mut();
    run.end_listing();
    run.listing = None;
    run.save().map(|()| true)
}

fn save(run: &mut SyncRun, stage: &Stage) -> Result<()> {
    run.listing.get_or_insert_default().stage = stage.clone();
    run.save()
}

/// Whether this is how services typically reject an expired cursor.
fn is_refusal(error: &Error) -> bool {
    matches!(error.reason.as_deref(), Some("http-400" | "http-404" | "http-410" | "http-422" | "refused-cursor"))
}

impl AsMut<SyncRun> for SyncRun {
    fn as_mut(&mut self) -> &mut SyncRun {
        self
    }
}

#[cfg(test)]
mod tests;
