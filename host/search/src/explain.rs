//! Why a source or a scope is or is not visible to a caller. This is the operator's tool: it sees past the filter.

use std::sync::Arc;

use autorag_model::{
    access::Verdict,
    error::{Error, ErrorKind},
    pattern::{Pattern, PatternSet},
    scope::Hierarchy,
    text::nfc,
};
use autorag_semantic::Models;
use autorag_workspace::{Instance, Workspace};
use serde::Serialize;

use crate::{caller::Caller, explain_person::explain_permissions, view::View};

/// Why something is or is not visible.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Explanation {
    /// Whether the caller sees it.
    pub visible: bool,
    /// The test that decided.
    #[serde(flatten)]
    pub verdict: Verdict,
    /// That, in a sentence, with what to change.
    pub reason: String,
    /// The instance's tags.
    pub tags: Vec<String>,
    /// The scopes that were tested.
    pub scopes: Vec<String>,
    /// The former scopes that were tested for denial.
    pub former_scopes: Vec<String>,
    /// For a source: its document's audiences.
    pub audiences: Vec<String>,
    /// For a scope: the documents at or below it.
    pub documents: Option<u64>,
    /// For a scope: how many of those the caller sees.
    pub visible_documents: Option<u64>,
}

/// Explains why a caller does or does not see a source or a scope.
pub fn explain(
    workspace: &Arc<Workspace>,
    models: &Arc<Models>,
    caller: &Caller,
    target: &str,
) -> Result<Explanation, Error> {
    let (filter, profile) = (caller.grant(&workspace.config)?, caller.profile());
    let target = format!("/{}", nfc(target.trim().trim_matches('/')));
    let is_inside =
        |instance: &&Arc<Instance>| format!("{target}/").starts_with(&format!("{}/", instance.key().root()));
    let instance = workspace.with_companions().find(is_inside).ok_or_else(|| {
        let roots: Vec<String> = workspace.supported().map(|instance| instance.key().root()).collect();
        ErrorKind::Argument.because(format!(
            "{target} lies in no configured instance; a source or scope starts with one of [{}]",
            roots.join(", ")
        ))
    })?;
    let (root, tags) = (instance.key().root(), instance.tags());
    let unreadable = |error: autorag_store::StoreError| ErrorKind::Unavailable.because(error.advice());

    let (mut scopes, mut former_scopes, mut counts, mut audiences) = (Vec::new(), Vec::new(), None, None);
    if let Some(chunk) = instance.key().chunk_id(&target) {
        let snapshot = instance.store.snapshot().map_err(unreadable)?;
        let found = snapshot
            .zip(chunk.parse().ok())
            .map(|(snapshot, id)| snapshot.find(id, None))
            .transpose()
            .map_err(unreadable)?;
        let found = found.flatten().ok_or_else(|| {
            ErrorKind::Argument.because("no stored chunk has that source; copy one from `search --json`")
        })?;
        let whole = |scope: &Hierarchy| scope.whole(&root);
        scopes.extend(found.scopes.current.iter().map(whole));
        former_scopes.extend(found.scopes.former.iter().map(whole));
        audiences = Some(found.audiences);
    } else {
        let subtree = Pattern::parse(&target).map_err(|error| ErrorKind::Argument.because(error.to_string()))?;
        let count = |filter: &autorag_model::access::AccessFilter| {
            let access = filter.instance(instance.key(), &tags).and_then(|access| access.narrowed(Some(&subtree)));
            access
                .map_or(Ok(0), |access| instance.census(Some(&access)).map(|census| census.documents))
                .map_err(unreadable)
        };
        let mut open = filter.clone();
        (open.allowed_tags, open.allowed_scopes, open.denied_scopes) =
            (tags.clone(), PatternSet::from_iter([subtree.clone()]), PatternSet::default());
        let mut seen = count(filter)?;
        if caller.person().is_some() {
            let view = View::open_for(caller.clone(), workspace, models)?;
            let target = view.targets(Some(&subtree)).into_iter().find(|it| it.store.instance.key() == instance.key());
            seen = target
                .map_or(Ok(0), |it| instance.census(Some(&it.access)).map(|it| it.documents))
                .map_err(unreadable)?;
        }
        counts = Some((count(&open)?, seen));
        scopes.push(autorag_model::scope::as_scope(&target));
    }

    // A companion's documents also have their folders' scopes, which deny for all and grant only without a profile.
    let (own, folders): (Vec<_>, Vec<_>) =
        scopes.iter().cloned().partition(|scope| format!("{scope}/").starts_with(&format!("{root}/")));
    let mut verdict = filter.explain(&tags, &own, &[&folders[..], &former_scopes].concat());
    if let (Verdict::NoAllowedTag | Verdict::NoAllowedScope, Some(owner), None) =
        (&verdict, &instance.files.owner, profile)
    {
        let by_folder = filter.explain(&owner.tags(), &folders, &[]);
        verdict = if by_folder.is_visible() { by_folder } else { verdict };
    }
    let place = caller.grant_name();
    let mut reason = match &verdict {
        Verdict::Visible { tag, pattern } => format!(
            "the tag {tag:?} is in {place}.allowedTags, {pattern:?} of allowedScopes matches, and nothing in deniedScopes does"
        ),
        Verdict::Listed => "it lies in one of searchPaths, and nothing in deniedScopes matches".to_owned(),
        Verdict::NoAllowedTag if tags.is_empty() => {
            "the instance has no tags; give it `tags`, and allow one of them".to_owned()
        }
        Verdict::NoAllowedTag => {
            format!("none of the instance's tags is in {place}.allowedTags; add one of {tags:?}")
        }
        Verdict::NoAllowedScope => {
            format!("nothing in {place}.allowedScopes matches; add {:?}", own.first().unwrap_or(&root))
        }
        Verdict::Denied { pattern } if !matches!(filter.explain(&tags, &scopes, &[]), Verdict::Denied { .. }) => {
            format!(
                "{pattern:?} of deniedScopes matches where it used to lie; if you moved it to open it, run \
                 `autorag-host access forget-moves` with it"
            )
        }
        Verdict::Denied { pattern } => {
            format!("{pattern:?} of deniedScopes matches, and a denial outranks every grant")
        }
        Verdict::NotMirrored | Verdict::Unconfirmed | Verdict::NotAMember { .. } => String::new(),
    };
    if let Some(address) = caller.person().filter(|_| verdict.is_visible()) {
        let (refusal, why) = explain_permissions(workspace, instance, address, audiences.as_deref())?;
        reason = if refusal.is_some() { format!("{place} grants it, but {why}") } else { format!("{reason}; {why}") };
        verdict = refusal.unwrap_or(verdict);
    }
    let mut visible =
        verdict.is_visible() && !(caller.person().is_some() && counts.is_some_and(|(all, seen)| all > 0 && seen == 0));
    if !visible && instance.files.owner.is_some() && counts.is_some_and(|(_, seen)| seen > 0) {
        visible = true;
        reason = "its documents are granted with the folders that they were found in".to_owned();
    }
    if visible
        && instance.key().chunk_id(&target).is_some()
        && matches!(View::open_for(caller.clone(), workspace, models)?.get(&target), Ok(None))
    {
        visible = false;
        reason =
            "it is new, and hidden from callers with a denial until a refresh has read all of the source".to_owned();
    }
    let (documents, visible_documents) = counts.unzip();
    Ok(Explanation {
        visible,
        verdict,
        reason,
        tags,
        scopes,
        former_scopes,
        audiences: audiences.unwrap_or_default(),
        documents,
        visible_documents,
    })
}
