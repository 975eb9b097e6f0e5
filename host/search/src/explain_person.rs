//! Why a source does or does not let a person read something. Like `explain`, this is for the operator.

use autorag_model::{
    access::Verdict,
    audience::Member,
    error::{Error, ErrorKind},
};
use autorag_store::StoreError;
use autorag_workspace::{Instance, Workspace};

/// How many of an audience's members are named.
const MAX_NAMED: usize = 10;

/// The refusal, if there is one, and the reason. Without `audiences`, the question is about a whole scope.
pub(crate) fn explain_permissions(
    workspace: &Workspace,
    instance: &Instance,
    address: &str,
    audiences: Option<&[String]>,
) -> Result<(Option<Verdict>, String), Error> {
    let (person, _) = workspace.person(address)?;
    if !instance.config.is_mirrored {
        return Ok((None, "its mirrorPermissions is false, so the profile alone decides".to_owned()));
    }
    let unreadable = |error: StoreError| ErrorKind::Unavailable.because(error.advice());
    let key = instance.key();
    let confirmation = workspace.confirmations([key].into_iter()).map_err(unreadable)?.remove(0);
    if !instance.can_mirror().unwrap_or(!confirmation.cannot_mirror) {
        let why =
            r#"its source does not tell who may read it; "mirrorPermissions": false shows it to all with the profile"#;
        return Ok((Some(Verdict::NotMirrored), why.to_owned()));
    }
    if !workspace.config.people.as_ref().is_some_and(|people| confirmation.holds(instance, people)) {
        let why = "its members have not been confirmed lately; `autorag-host status` says why";
        return Ok((Some(Verdict::Unconfirmed), why.to_owned()));
    }
    let list = workspace.audiences(key).map_err(unreadable)?;
    let index = list.index();
    let joined = index.of(&person, key);
    let Some(audiences) = audiences else {
        return Ok((None, format!("{address} is in {} of the source's {} audiences", joined.len(), list.count())));
    };
    if audiences.is_empty() {
        let why = "the document has no audience; the next refresh gives it one, if its source still has it";
        return Ok((Some(Verdict::NotAMember { audience: None }), why.to_owned()));
    }
    if let Some(id) = audiences.iter().find(|id| !joined.contains_key(id.as_str())) {
        let name = |member: &Member| match member {
            Member::Account(account) => format!("{}:{account}", key.skill),
            member => member.to_string(),
        };
        let mut members: Vec<String> = list.members(id).take(MAX_NAMED).map(name).collect();
        members.extend(list.members(id).nth(MAX_NAMED).map(|_| "…".to_owned()));
        let members =
            if members.is_empty() { "none that the source has confirmed".to_owned() } else { members.join(", ") };
        let why = format!(
            "{address} is not in its audience {id:?}, whose members are {members}; people.aliases ties an account to a \
             person, and people.groups lists a group's members"
        );
        return Ok((Some(Verdict::NotAMember { audience: Some(id.clone()) }), why));
    }
    let path = |id: &String| {
        let through =
            |member: &&Member| if let Member::Audience(inner) = member { joined.get(inner.as_str()) } else { None };
        let steps: Vec<String> =
            std::iter::successors(joined.get(id.as_str()), through).map(Member::to_string).collect();
        format!("{id:?}, by {}", steps.join(", by "))
    };
    Ok((
        None,
        format!("{address} is in its audience {}", audiences.iter().map(path).collect::<Vec<_>>().join(", and in ")),
    ))
}
