//! Makes a document of an item.

use autorag_recipe_format::{self as format, Documents, Files};
use autorag_sdk::{Blob, Document, Error, ErrorKind, Result, Role, content_id, http::Request};

use crate::{jinja::Mode, request, scope::Scope};

/// Where an item lies and who may read it. The version so far stands for just these.
pub fn outline(scope: &Scope, block: &Documents, id: &str) -> Result<Document> {
    let exact = scope.in_mode(Mode::Exact);
    let mut document = Document::new(id, "", "");
    document.placement.scopes.extend(Some(exact.texts(&block.scope)?).filter(|names| !names.is_empty()));
    document.details.audiences = exact.texts(&block.audiences)?;
    let version = content_id([serde_json::to_vec(&(&document.placement, &document.details.audiences))?]);
    Ok(document.version(version))
}

/// Adds the labels, and the rest of the version. These too are worked out for every listed item.
pub fn versioned(scope: &Scope, block: &Documents, outline: Document) -> Result<Document> {
    let mut document = outline.labels(scope.texts(&block.labels)?);
    let given = scope.texts(&block.version)?;
    // Not the partition's own item, whose counts and times change with every other document.
    let names = block.each().loops.iter().filter_map(|text| Some(format::syntax::clause(text)?.0));
    let items: Vec<_> = names.filter(|_| given.is_empty()).map(|name| &scope.variables()[name]).collect();
    document.version += &content_id([serde_json::to_vec(&(given, items, &document.placement.labels))?]);
    Ok(document)
}

/// Fills in the rest. The errors are those of attachments, which cost only themselves.
pub fn complete(scope: &Scope, block: &Documents, mut document: Document) -> Result<(Document, Vec<Error>)> {
    document.title = scope.text(&block.title)?.unwrap_or_default().trim().to_owned();
    document.text = scope.text(&block.text)?.unwrap_or_default().trim().to_owned();
    document.url = scope.text(&block.url)?;
    document.keywords = scope.texts(&block.keywords)?;
    document.details.thread = scope.text(&block.thread)?;
    document.details.timeline = scope.text(&block.timeline)?;
    document = document.created(scope.time(&block.created)?).updated(scope.time(&block.updated)?);
    for (key, value) in scope.map(&block.metadata)? {
        document = document.metadata(key, scope.json(&value)?);
    }
    for people in block.people.iter() {
        for scope in scope.each(people.each())? {
            let (name, address) = (scope.text(&people.name)?, scope.text(&people.address)?);
            let Some(shown) = name.as_ref().or(address.as_ref()) else { continue };
            let role = role(people.role);
            if role == Role::From && !document.authors.contains(shown) {
                document.authors.push(shown.clone());
            }
            if !document.details.people.iter().any(|it| (it.role, &it.name, &it.address) == (role, &name, &address)) {
                document = document.person(role, name.as_deref(), address.as_deref());
            }
        }
    }
    if let Some(file) = &block.file {
        document.file = scope.each(file.each())?.first().map(|scope| download(scope, file)).transpose()?;
    }
    let mut failures = Vec::new();
    for files in block.attachments.iter() {
        for scope in scope.each(files.each())? {
            match download(&scope, files) {
                Ok(attachment) => document.attachments.push(attachment),
                // Not for a 401, which a link to another account's file may always get.
                Err(error) if error.kind == ErrorKind::RateLimited => return Err(error),
                Err(error) => {
                    document.details.attachment_names.extend(scope.text(&files.name)?);
                    failures.push(error);
                }
            }
        }
    }
    Ok((document, failures))
}

fn download(scope: &Scope, files: &Files) -> Result<Blob> {
    let (name, media_type) = (scope.required(&files.name)?, scope.text(&files.media_type)?.unwrap_or_default());
    let size = scope.text(&files.size)?.and_then(|size| size.parse().ok());
    let fetch = || Ok(Request::get(request::url(scope, &files.get)?).send()?.success()?.body);
    Blob::fetch(&name, &media_type, size, fetch).or_else(|error| match error.reason.as_deref() {
        // Another try would end the same way. The host counts a stand-in.
        Some("too-large") => Blob::unwanted(&name, &media_type, Some(u64::MAX), &[]).ok_or(error),
        _ => Err(error),
    })
}

fn role(role: format::Role) -> Role {
    match role {
        format::Role::From => Role::From,
        format::Role::To => Role::To,
        format::Role::Cc => Role::Cc,
        format::Role::Bcc => Role::Bcc,
        format::Role::Assignee => Role::Assignee,
        format::Role::Attendee => Role::Attendee,
    }
}
