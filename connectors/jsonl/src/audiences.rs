//! Lists the audiences that the files define. One that is in any doubt has no members.

use std::collections::BTreeMap;

use autorag_folder::TypedFiles;
use autorag_sdk::{Error, Member, Membership, Result, content_id, report};

use crate::{EXTENSIONS, lines, record::Record};

pub fn list(roots: &[String], cursor: Option<&str>) -> Result<Membership> {
    let (mut files, mut is_sound) = (Vec::new(), true);
    for root in roots {
        match TypedFiles::find(root, &EXTENSIONS) {
            Ok(found) => files.extend(found.files),
            Err(error) => report::failed(root, &error),
        }
    }
    let version = content_id(files.iter().flat_map(|(path, entry)| [path.clone(), entry.version()]));
    let mut membership = Membership::default();
    membership.changes_only = cursor == Some(&version);
    let mut audiences = BTreeMap::<String, Vec<Member>>::new();
    for (path, _) in files.iter().filter(|_| !membership.changes_only) {
        let outcome = lines::for_each(path, |number, line| {
            // Most lines are documents, which need not be parsed here.
            let line = line.ok().filter(|line| line.contains("\"audience\""));
            if let Some(Ok(Record::Audience(id, members))) = line.map(Record::parse)
                && let Err(error) = define(&mut audiences, id, members)
            {
                report::failed(&format!("{path}: line {number}"), &error.reason("bad-audience"));
                is_sound = false;
            }
            Ok(())
        });
        if let Err(error) = outcome {
            report::failed(path, &error);
            is_sound = false;
        }
    }
    audiences.into_iter().for_each(|(id, members)| membership.add(id, members));
    // Without a cursor, the next call reads and reports it all again.
    membership.cursor = Some(version).filter(|_| is_sound);
    Ok(membership)
}

fn define(audiences: &mut BTreeMap<String, Vec<Member>>, id: String, members: Result<Vec<Member>>) -> Result<()> {
    let mut written = members.clone().unwrap_or_default();
    written.sort();
    written.dedup();
    let known = audiences.entry(id).or_insert_with(|| written.clone());
    if *known != written {
        known.clear();
        members?;
        return Err(Error::invalid_data("another line gives this audience other members"));
    }
    members.map(drop)
}
