//! From the configured paths to partitions, and which of the known ones are gone.
//!
//! A partition's id is its path, with a final `/` for a folder of messages. A path goes on into a ZIP as into a folder.

use std::collections::HashSet;

use autorag_sdk::{Partition, Plan, Result};

use crate::{
    config::Config,
    discovery::{Discovery, FormatCache},
    job::{Failure, Job, Mailbox, lies_in},
    volume,
};

pub fn plan(config: &Config, known: &[String]) -> Result<Plan> {
    let mut roots: Vec<(usize, &str)> =
        config.paths.iter().map(|path| path.trim_end_matches('/')).enumerate().collect();
    // Where paths overlap the innermost decides, so that naming a trash folder indexes it.
    roots.sort_by_key(|(_, root)| std::cmp::Reverse(root.len()));

    let mut recognised = FormatCache::load();
    let mut listed = HashSet::new();
    let mut partitions = Vec::new();
    for (index, root) in roots {
        let survey = Discovery::of(root, known, &mut recognised);
        for (id, job) in jobs(root, survey, known).into_iter().filter(|(id, _)| listed.insert(id.clone())) {
            let size = if let Job::Mbox(mailbox) | Job::Folder(mailbox, _) | Job::Pack(mailbox, _) = &job {
                mailbox.size
            } else {
                0
            };
            let shown = id[root.rfind('/').map_or(0, |slash| slash + 1)..].trim_end_matches("/.").trim_end_matches('/');
            let partition = Partition::new(&id).name(shown).config_key(format!("paths[{index}]")).size(size);
            partitions.push(partition.data(&job)?);
        }
    }
    recognised.save()?;
    // Start the largest mailboxes first, so that none runs alone at the end.
    partitions.sort_by_key(|partition| std::cmp::Reverse(partition.size));
    let gone: Vec<&String> = known.iter().filter(|id| !listed.contains(*id)).collect();
    // A program that replaces a mailbox may take it away first. The host notices if its folder changes meanwhile.
    let parents: HashSet<&str> =
        gone.iter().filter_map(|id| Some(id.trim_end_matches('/').rsplit_once('/')?.0)).collect();
    let is_granted = |folder: &&str| config.paths.iter().any(|root| lies_in(folder, root.trim_end_matches('/')));
    volume::wait_for_writers(parents.into_iter().filter(is_granted));
    Ok(Plan::new(partitions).gone(gone))
}

fn jobs(root: &str, survey: Discovery, known: &[String]) -> Vec<(String, Job)> {
    let Discovery { mut jobs, unread, mut unseen } = survey;
    let report_id = format!("{root}/.");
    if !jobs.iter().any(|(_, job)| {
        matches!(
            job,
            Job::Mbox(Mailbox { size: 1.., .. } | Mailbox { is_live: true, .. }) | Job::Folder(..) | Job::Pack(..)
        )
    }) {
        let earlier = known.iter().filter(|id| lies_in(id, root) && *id != root && **id != report_id);
        match (jobs.is_empty() && unseen.is_empty(), earlier.clone().next()) {
            (true, Some(_)) => jobs.extend(earlier.map(|id| (id.clone(), Job::Vanished))),
            (true, None) => jobs.push((root.to_owned(), Job::Fail(Failure::NoMail, format!("no mail in {root}")))),
            (false, _) => unseen.push(root.to_owned()),
        }
    }
    if !unread.is_empty() {
        jobs.push((report_id, Job::Report(unread)));
    }
    let kept = known.iter().filter(|id| unseen.iter().any(|path| lies_in(id, path)));
    jobs.extend(kept.map(|id| (id.clone(), Job::Keep)));
    jobs
}
