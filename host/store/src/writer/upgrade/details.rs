//! Works out the people, threads and attachments of a document of format 1, as far as its stored text tells.

use autorag_model::{
    details::{Part, PartKind},
    document::Document,
    person::{Person, Role},
};
use serde_json::Value;

pub(super) fn derive(skill: &str, Document { description, text, .. }: &mut Document) {
    let metadata: Value = serde_json::from_str(&description.metadata).unwrap_or_default();
    let string = |key: &str| metadata[key].as_str().map(str::to_owned);
    let strings = |key: &str| metadata[key].as_array().into_iter().flatten().filter_map(Value::as_str);
    // An attachment with text has a heading. One without looks like the file that a document is.
    let only_carries = matches!(skill, "discord" | "kakao" | "notion" | "slack");
    let attached = description.files.iter().filter(|file| only_carries || file.start < file.text.start);
    description.attachments = attached.map(|file| file.name.clone()).collect();
    match skill {
        "gmail" | "mail-export" => {
            description.thread.reference = string("messageId");
            description.attachments = strings("attachments").map(str::to_owned).collect();
            let mut end = 0;
            for line in text.lines() {
                let (role, list) = match line.split_once(": ") {
                    Some(("From" | "Attachments", list)) => (None, list),
                    Some(("To", list)) => (Some(Role::To), list),
                    Some(("Cc", list)) => (Some(Role::Cc), list),
                    Some(("Bcc", list)) => (Some(Role::Bcc), list),
                    _ => break,
                };
                description.people.extend(role.into_iter().flat_map(|role| people(role, list)));
                end += line.len() + usize::from(end > 0);
            }
            description.parts.extend((end > 0).then_some(Part(PartKind::Header, 0, end)));
        }
        "discord" | "kakao" | "slack" => {
            description.thread.timeline = string("channelId").or(string("chatId"));
            // A thread that goes on in further documents has `+1` and so on after their ids.
            let id = &description.id;
            let first = id.rsplit_once('+').filter(|_| metadata["kind"] == "thread").map_or(&**id, |(first, _)| first);
            description.thread.key = Some(first.to_owned());
        }
        "github" => description.people.extend(strings("assignees").map(|login| Person::parse(Role::Assignee, login))),
        _ => {}
    }
}

/// A name may have a comma, so a person ends only with an address.
fn people(role: Role, list: &str) -> Vec<Person> {
    let (mut people, mut start, mut end) = (Vec::new(), 0, 0);
    for piece in list.split_inclusive(", ") {
        end += piece.len();
        if piece.contains('@') || piece.ends_with(">, ") || end == list.len() {
            people.push(Person::parse(role, list[start..end].trim_end_matches(", ")));
            start = end;
        }
    }
    people
}

#[test]
fn a_mails_header_block_names_its_recipients() {
    let text =
        "From: a@example.org\nTo: Okafor, Mira <m@example.org>, b@example.org\nCc: team\n\nTo: no one".to_owned();
    let mut document = Document { text, ..Document::default() };
    derive("gmail", &mut document);
    let people: Vec<_> = document.description.people.iter().map(|it| (it.role, it.to_string())).collect();
    let expected = [(Role::To, "Okafor, Mira <m@example.org>"), (Role::To, "b@example.org"), (Role::Cc, "team")];
    assert_eq!(people, expected.map(|(role, name)| (role, name.to_owned())));
    assert_eq!(autorag_model::details::own_words(&document.description.parts, &document.text, 0), "To: no one");
}
