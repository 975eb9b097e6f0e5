//! Titles and names as plain text.

/// With each run of white space as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether there is an end tag, a break or an image, none of which prose has.
pub fn looks_like_html(text: &str) -> bool {
    text.split('<').skip(1).filter_map(|rest| rest.split_once('>')).any(|(tag, _)| {
        let is_end_tag = tag.strip_prefix('/').is_some_and(|name| name.starts_with(char::is_alphabetic));
        let name = tag.split([' ', '/']).next().unwrap_or(tag);
        is_end_tag || name.eq_ignore_ascii_case("br") || name.eq_ignore_ascii_case("img")
    })
}

/// A title that may be HTML. It loses its tags, but `Vec<T>` stays as it is.
pub fn title(text: &str) -> String {
    if !looks_like_html(text) {
        return one_line(&htmlize::unescape_attribute(text));
    }
    let mut pieces = text.split('<');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('>').filter(|_| piece.starts_with(|first: char| first.is_alphabetic() || first == '/')) {
            Some((tag, after)) => {
                let name = tag.trim_start_matches('/').split([' ', '/']).next().unwrap_or(tag).to_ascii_lowercase();
                plain.extend([if matches!(name.as_str(), "br" | "p" | "div" | "li") { " " } else { "" }, after]);
            }
            None => plain.extend(["<", piece]),
        }
    }
    one_line(&htmlize::unescape_attribute(plain))
}

/// RSS writes `address (Name)`. This gives `Name <address>`, as mail does, and leaves any other form alone.
pub fn person(text: &str) -> String {
    let text = title(text);
    match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((address, name)) if address.contains('@') && !address.trim().contains(' ') => {
            format!("{} <{}>", name.trim(), address.trim())
        }
        _ => text,
    }
}

/// The start of an untitled item's text, to stand for its title.
pub fn opening(text: &str) -> String {
    const LENGTH: usize = 80;
    let line = one_line(text.lines().find(|line| !line.trim().is_empty()).unwrap_or("(untitled)"));
    let line = line.trim_start_matches("# ");
    match line.char_indices().nth(LENGTH) {
        Some((end, _)) => format!("{}…", line[..end].rsplit_once(' ').map_or(&line[..end], |(words, _)| words)),
        None => line.to_owned(),
    }
}
