//! From a path to the name that a mail program shows.

use autorag_mail::{Junk, decode_folder_name};
use autorag_sdk::Scope;

use crate::{format::has_extension, job::MailboxScope};

/// Thunderbird keeps a mailbox's children in `NAME.sbd`, and Apple Mail everything in `NAME.mbox`.
const CONTAINERS: &[&str] = &["sbd", "mbox"];
const EXTENSIONS: &[&str] =
    &["sbd", "mbox", "mbx", "mbs", "eml", "emlx", "msg", "pst", "ost", "txt", "zip", "tar", "tgz"];
/// Folders that hold no mail, or only a program's second copy of it.
const NOT_SEARCHED: &[&str] = &[".git", ".autorag", ".notmuch", "__MACOSX", "node_modules"];
/// OfflineIMAP writes `[Gmail]/Trash` as `[Gmail].Trash`. Any other dot may just be part of a name.
const FLAT_PARENTS: &[&str] = &["INBOX", "[Gmail]", "[Google Mail]"];

/// `mailboxes/<parent>/<stem>`, with the mailboxes that enclose it in between.
pub fn of_file(path: &str) -> Scope {
    let names = names(path);
    let Some((last, folders)) = names.split_last() else { return vec!["mailboxes".to_owned()] };
    let start = folders.iter().position(|name| has_extension(name, CONTAINERS)).unwrap_or(folders.len());
    let containers = folders[start..].iter().filter(|name| has_extension(name, CONTAINERS));
    let is_apples_own = start < folders.len() && (*last == "mbox" || has_extension(last, &["emlx"]));
    let shown = folders[..start].last().into_iter().chain(containers).chain((!is_apples_own).then_some(last));
    ["mailboxes"].into_iter().chain(shown.map(|name| stem(name))).map(str::to_owned).collect()
}

/// `enclosing` is the scope of its parent folder, if that is a Maildir or lies in one.
pub fn of_maildir(path: &str, enclosing: Option<&Scope>) -> Scope {
    let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
    let mut scope = match enclosing {
        Some(scope) => scope.clone(),
        None if name.starts_with('.') && !name.eq_ignore_ascii_case(".maildir") => of_file(parent),
        None => return of_file(&format!("{parent}/{}", decode_folder_name(name))),
    };
    scope.extend(levels(name));
    scope
}

/// The place of a tar's member, unless it is not searched. `names` are the end of `path` that lies in the tar.
pub fn in_tar(path: &str, names: &[&str], outer_junk: Option<Junk>) -> Option<MailboxScope> {
    let is_apples_copy = path.contains(".mbox/") && names.contains(&"Attachments");
    if is_apples_copy || !names.iter().all(|name| is_searched(name) && !name.starts_with("._")) {
        return None;
    }
    let scope = maildir_of(path).map_or_else(|| of_file(path), |maildir| of_maildir(maildir, None));
    let mailboxes = names.iter().filter(|name| !crate::format::named_as_message(name));
    Some(MailboxScope { scope, junk: outer_junk.or_else(|| mailboxes.copied().find_map(junk)) })
}

/// The Maildir of a file in a tar, where its other folders cannot be looked for. Its files' names start with a time.
pub fn maildir_of(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/')?;
    let is_delivered = name.starts_with(|first: char| first.is_ascii_digit()) && !name.ends_with(".eml");
    folder.strip_suffix("/cur").or_else(|| folder.strip_suffix("/new").filter(|_| is_delivered))
}

/// A Maildir file's name without its flags, and those.
pub fn unique_name_and_flags(path: &str) -> (&str, &str) {
    let name = path.rsplit('/').next().unwrap_or_default();
    // Where `:` cannot be in a name, programs write `;` or `!`.
    let flagged = name.rsplit_once("2,").filter(|(_, flags)| flags.bytes().all(|flag| flag.is_ascii_alphabetic()));
    flagged.and_then(|(unique, flags)| Some((unique.strip_suffix([':', ';', '!'])?, flags))).unwrap_or((name, ""))
}

pub fn is_flagged_as_deleted(path: &str) -> bool {
    unique_name_and_flags(path).1.contains('T')
}

pub fn is_searched(folder: &str) -> bool {
    !NOT_SEARCHED.contains(&folder) && !has_extension(folder, &["mozmsgs"])
}

/// What a file or folder of this name holds, if it is spam or trash.
pub fn junk(name: &str) -> Option<Junk> {
    let name = stem(name);
    let below = |parent: &&str| name.strip_prefix(parent).filter(|rest| rest.starts_with('.'));
    let name = FLAT_PARENTS.iter().find_map(below).unwrap_or(name);
    levels(name).iter().find_map(|level| Junk::of_name(level))
}

/// Maildir++ writes `Work/Clients` as `.Work.Clients`.
fn levels(name: &str) -> Vec<String> {
    match name.strip_prefix('.') {
        Some(dotted) => dotted.split('.').filter(|level| !level.is_empty()).map(decode_folder_name).collect(),
        None => vec![decode_folder_name(name)],
    }
}

fn stem(name: &str) -> &str {
    let name = name.strip_suffix(".gz").filter(|stem| !stem.is_empty()).unwrap_or(name);
    name.rsplit_once('.')
        .filter(|(stem, _)| !stem.is_empty() && has_extension(name, EXTENSIONS))
        .map_or(name, |it| it.0)
}

fn names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    names
}
