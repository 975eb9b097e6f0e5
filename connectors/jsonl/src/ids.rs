//! Finds the ids that several lines or files have, before any of those lines is delivered.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Result, content_id, state};

use crate::{lines, record::Record};

/// The ids of a file that another file has too, and whether their readers differ.
pub type Repeated = BTreeMap<u128, bool>;

/// A file's stamp, and the readers of each of its ids.
type Saved = (Option<u64>, BTreeMap<u128, u128>);

/// What stands for a text in memory and in the state, which may hold no document's words.
pub fn hash(text: &str) -> u128 {
    u128::from_str_radix(&content_id([text]), 16).unwrap_or_default()
}

/// Gives `visit` each document's line number, id and readers. Returns whether the file is sure to have no other ids.
pub fn for_each(path: &str, mut visit: impl FnMut(u64, u128, &str)) -> Result<bool> {
    let (mut has_lines, mut is_broken) = (false, false);
    lines::for_each(path, |number, line| {
        has_lines = true;
        match line.and_then(Record::parse) {
            Ok(Record::Document { id, readers, .. }) => visit(number, hash(&id), &readers),
            other => is_broken |= other.is_err(),
        }
        Ok(())
    })?;
    Ok(has_lines && !is_broken)
}

/// Saves what [`repeated`] gives. `files` has each file's stamp, or `None` for one that is out of reach.
pub fn compare(files: &BTreeMap<String, Option<u64>>) -> Result<()> {
    let version = content_id([serde_json::to_vec(files)?]);
    if state::get("version")?.as_ref() == Some(&version) {
        return Ok(());
    }
    let files = Vec::from_iter(files.iter().filter(|_| files.len() > 1));
    // Each id's first readers, and once it is repeated whether they differ.
    let (mut all, mut is_sound) = (BTreeMap::<u128, (u128, Option<bool>)>::new(), true);
    let mut saved = Vec::new();
    for (path, stamp) in files {
        let mut file: Saved = state::get(&format!("ids:{path}"))?.unwrap_or_default();
        if stamp.is_some() && file.0 != *stamp {
            let mut ids = BTreeMap::new();
            let outcome = for_each(path, |_, id, readers| _ = ids.insert(id, hash(readers)));
            is_sound &= outcome.is_ok();
            file.0 = stamp.filter(|_| outcome.is_ok());
            // Nothing is deleted from a file that is not whole, so its former ids still count.
            if outcome.unwrap_or(false) {
                file.1.clear();
            }
            file.1.extend(ids);
            state::set(&format!("ids:{path}"), &file)?;
        }
        for (id, readers) in &file.1 {
            all.entry(*id)
                .and_modify(|(first, differ)| *differ = Some(*differ == Some(true) || first != readers))
                .or_insert((*readers, None));
        }
        saved.push((path, file.0, Vec::from_iter(file.1.into_keys())));
    }
    let mut unused = BTreeSet::from_iter(state::keys(""));
    for (path, stamp, ids) in saved {
        let repeated = Repeated::from_iter(ids.into_iter().filter_map(|id| Some((id, all.get(&id)?.1?))));
        state::set(&format!("repeated:{path}"), &(stamp, repeated))?;
        unused.remove(&format!("repeated:{path}"));
        unused.remove(&format!("ids:{path}"));
    }
    unused.iter().for_each(|key| state::remove(key));
    if is_sound { state::set("version", &version) } else { Ok(()) }
}

/// What a file has in common with the others, or `None` if this version of it has not been compared with them.
pub fn repeated(path: &str, stamp: u64) -> Result<Option<Repeated>> {
    let (compared, repeated) = state::of_plan(&format!("repeated:{path}"))?.unwrap_or((Some(stamp), Repeated::new()));
    Ok((compared == Some(stamp)).then_some(repeated))
}
