//! An item's sender and recipients.

use crate::item::{Item, Properties, id};

/// The ids of a name, and of the addresses that may go with it.
type Source = (u32, &'static [u32]);

/// In whose name it was sent, and who sent it.
const SENDERS: [Source; 2] = [(0x0042, &[0x5D02, 0x0065]), (0x0C1A, &[0x5D01, 0x0C1F])];
const RECIPIENT: Source = (id::DISPLAY_NAME, &[0x39FE, 0x3003]);
const RECIPIENT_TYPE: u32 = 0x0C15;
/// Each field, its recipient type, and the property with only its names.
const FIELDS: [(&str, u64, u32); 3] = [("To", 1, 0x0E04), ("Cc", 2, 0x0E03), ("Bcc", 3, 0x0E02)];

pub(crate) struct Person {
    pub name: Option<String>,
    /// `None` also for someone who is known only by their place in an Exchange directory.
    pub address: Option<String>,
}

/// The people of each header field.
pub(crate) fn by_field(item: &Item, charset: Option<&str>) -> Vec<(&'static str, Vec<Person>)> {
    let sender = SENDERS.iter().find_map(|source| person(&item.properties, *source, charset));
    let mut fields = vec![("From", Vec::from_iter(sender))];
    for (field, recipient_type, names) in FIELDS {
        // The high bits are flags.
        let is_here =
            |it: &&Properties| it.number(RECIPIENT_TYPE).map_or(1, |bits| (bits & 3).max(1)) == recipient_type;
        let mut people: Vec<Person> =
            item.recipients.iter().filter(is_here).filter_map(|it| person(it, RECIPIENT, charset)).collect();
        if let Some(names) = item.properties.text(names, charset).filter(|_| item.recipients.is_empty()) {
            people.extend(names.split(';').map(|name| Person { name: Some(name.trim().to_owned()), address: None }));
        }
        fields.push((field, people));
    }
    fields
}

fn person(properties: &Properties, (name, addresses): Source, charset: Option<&str>) -> Option<Person> {
    // Outlook puts quotes around a name that was typed.
    let name = properties.text(name, charset).map(|name| name.trim().trim_matches('\'').to_owned());
    let written = addresses.iter().filter_map(|id| properties.text(*id, charset)).chain(name.clone());
    let address = written.map(|address| address.trim().to_owned()).find(|address| is_address(address));
    let name = name.filter(|name| Some(name) != address.as_ref());
    (name.is_some() || address.is_some()).then_some(Person { name, address })
}

fn is_address(text: &str) -> bool {
    let is_syntax =
        |character: char| character.is_whitespace() || character.is_control() || "<>\",;".contains(character);
    text.contains('@') && !text.starts_with('/') && !text.contains(is_syntax)
}
