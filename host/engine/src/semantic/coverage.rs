//! How much of a store has vectors, and how they are searched.

use autorag_model::access::InstanceAccess;
use autorag_semantic::Coverage;
use autorag_store::{ClusterCommit, EmbeddedCommit, Snapshot, StoreError};

use super::{Joined, Models, Shelf};
use crate::{InstanceStatus, SemanticSearch};

impl Models {
    /// Says how much of what a caller may see, or with `None` of everything, has vectors, and why not all.
    pub(crate) fn add_coverage(
        &self,
        snapshot: Option<&Snapshot>,
        access: Option<&InstanceAccess>,
        status: &mut InstanceStatus,
    ) {
        let Some(semantic) = &self.settings.semantic else { return };
        let identity = || self.identity(semantic).ok();
        // The status tells of a store that cannot be read already.
        let mut pending = status.chunks;
        if let Some(commit) = snapshot.and_then(Snapshot::embedded) {
            pending = pending_beside(&commit, identity(), access).unwrap_or(pending);
            status.semantic_search = Some(SemanticSearch::Scan);
            if pending > 0 && access.is_none_or(InstanceAccess::is_unrestricted) {
                status.diagnostics.extend(Shelf::of(&commit).problems());
            }
        } else if let Some(commit) = snapshot.and_then(Snapshot::in_cluster) {
            // A host without the model can still say what the others have done.
            let vectors = ClusterCommit::vectors(std::slice::from_ref(&commit), identity()).remove(0).ok().flatten();
            pending = vectors.as_ref().and_then(|vectors| vectors.pending(access).ok()).unwrap_or(pending);
            let has_knn = vectors.map(|vectors| vectors.has_knn()).or_else(|| commit.has_knn().ok());
            status.semantic_search = has_knn.map(|knn| if knn { SemanticSearch::Knn } else { SemanticSearch::Rescore });
        }
        status.embedded_chunks = Some(status.chunks.saturating_sub(pending));
    }
}

fn pending_beside(
    commit: &EmbeddedCommit,
    identity: Option<u64>,
    access: Option<&InstanceAccess>,
) -> Result<u64, StoreError> {
    let permitted = access.map(|access| commit.permitted_places(access, None)).transpose()?.flatten();
    let coverage = match identity.and_then(|identity| Joined::default().index(commit, identity).ok()?) {
        Some(index) => index.coverage(permitted.as_deref()),
        None => Coverage::none(&commit.text_hashes()?, permitted.as_deref()),
    };
    Ok(coverage.pending)
}
