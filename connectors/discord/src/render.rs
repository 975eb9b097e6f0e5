//! The text of a message: its content, and all that Discord shows in place of content.

use crate::{
    markup::{self, Names},
    message::{Attachment, Component, Embed, Message, Poll},
};

/// One line for each part of the message. It is empty if the message has no words at all.
pub fn text(message: &Message, names: &Names) -> String {
    let mut lines = Lines(String::new());
    lines.add(message.content.as_str());
    message.components.iter().for_each(|component| lines.component(component));
    message.embeds.iter().for_each(|embed| lines.embed(embed, &message.content));
    message.poll.iter().for_each(|poll| lines.poll(poll));
    message.attachments.iter().for_each(|attachment| lines.attachment(attachment));
    for sticker in message.sticker_items.iter().chain(&message.stickers).take(1).flatten() {
        lines.labelled("Sticker", [&sticker.name]);
    }

    let mut lines = Lines(markup::resolve(&lines.0, &message.mentions, names));
    let snapshots = message.message_snapshots.iter().filter_map(|snapshot| snapshot.message.as_ref());
    for forwarded in snapshots.chain(message.forwarded_message.as_deref()) {
        lines.labelled("Forwarded", [&Some(text(forwarded, names))]);
    }
    match message.interaction.as_ref().and_then(|command| command.name.as_ref()) {
        Some(command) if !lines.0.is_empty() => format!("/{command}\n{}", lines.0),
        _ => lines.0,
    }
}

struct Lines(String);

impl Lines {
    fn add<'a>(&mut self, line: impl Into<Option<&'a str>>) {
        let line = line.into().unwrap_or_default().trim();
        if !line.is_empty() && !self.0.is_empty() {
            self.0.push('\n');
        }
        self.0.push_str(line);
    }

    fn labelled<'a>(&mut self, label: &str, parts: impl IntoIterator<Item = &'a Option<String>>) {
        let parts = joined(parts, " | ");
        if !parts.is_empty() {
            self.add(format!("[{label}] {parts}").as_str());
        }
    }

    fn component(&mut self, component: &Component) {
        self.add(component.content.as_deref());
        self.add(joined([&component.label, &component.name, &component.description, &component.url], " ").as_str());
        let children = component.components.iter().chain(&component.items).flatten();
        children.chain(component.accessory.as_deref()).for_each(|child| self.component(child));
    }

    fn embed(&mut self, embed: &Embed, content: &str) {
        self.add(embed.author.as_ref().and_then(|author| author.name.as_deref()));
        self.add(embed.title.as_deref());
        // A link's preview repeats the link.
        self.add(embed.url.as_deref().filter(|url| !content.contains(url)));
        self.add(embed.description.as_deref());
        for field in embed.fields.iter().flatten() {
            self.add(joined([&field.name, &field.value], ": ").as_str());
        }
        embed.components.iter().flatten().for_each(|component| self.component(component));
        self.add(embed.footer.as_ref().and_then(|footer| footer.text.as_deref()));
    }

    fn poll(&mut self, poll: &Poll) {
        let answers = poll.answers.iter().flatten().filter_map(|answer| answer.poll_media.as_ref());
        self.labelled("Poll", poll.question.iter().chain(answers).map(|part| &part.text));
    }

    fn attachment(&mut self, attachment: &Attachment) {
        self.labelled("File", [&attachment.filename, &attachment.title, &attachment.description]);
    }
}

fn joined<'a>(parts: impl IntoIterator<Item = &'a Option<String>>, separator: &str) -> String {
    // Bots fill a field that must not be empty with a zero-width space.
    let parts = parts.into_iter().flatten().map(|part| part.trim().trim_matches('\u{200b}'));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(separator)
}
