//! Counting what a store holds.

use autorag_model::access::InstanceAccess;

use super::segment::{Segment, StoredScope};
use crate::{Census, Result};

pub(super) fn take(segments: &[Segment], access: Option<&InstanceAccess>) -> Result<Census> {
    let mut census = Census::default();
    for segment in segments {
        let gate = segment.gate(access)?;
        let scopes = segment.all_scopes()?;
        let mut counts = vec![0; scopes.len()];
        for chunk in segment.reader.doc_ids_alive() {
            let head = segment.head(chunk);
            if !gate.admits(head) {
                continue;
            }
            census.chunks += 1;
            if head == chunk {
                census.documents += 1;
                let shown = segment.scope_numbers(head).filter(|number| gate.shows(*number));
                shown.for_each(|number| counts.get_mut(number).into_iter().for_each(|count| *count += 1));
            }
        }
        for (scope, count) in scopes.into_iter().zip(counts).filter(|(_, count)| *count > 0) {
            match scope {
                StoredScope::Current(hierarchy) => *census.scopes.entry(hierarchy).or_default() += count,
                StoredScope::Former(hierarchy) if access.is_none() => drop(census.former_scopes.insert(hierarchy)),
                StoredScope::Former(_) => {}
            }
        }
    }
    Ok(census)
}
