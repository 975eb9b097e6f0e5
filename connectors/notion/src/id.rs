//! Notion's ids, which the API writes with dashes, and links and exports without.

/// The id as the API writes it, if `text` is one.
pub fn parse(text: &str) -> Option<String> {
    let hex = text.replace('-', "").to_ascii_lowercase();
    let is_id = matches!(text.len(), 32 | 36) && hex.len() == 32 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| format!("{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]))
}

/// What comes before the id that ends `text`, and that id.
pub fn split_off(text: &str) -> Option<(&str, String)> {
    [32, 36].into_iter().find_map(|length| {
        let (before, id) = text.split_at_checked(text.len().checked_sub(length)?)?;
        Some((before, parse(id)?)).filter(|_| !before.ends_with(|letter: char| letter.is_ascii_alphanumeric()))
    })
}

/// The page or database that a link or a bare id names. `?p=` is a page opened over another, and `?v=` only a view.
pub fn in_link(link: &str) -> Option<String> {
    let link = link.trim().split('#').next()?;
    let (path, query) = link.split_once('?').unwrap_or((link, ""));
    let peeked = query.split('&').find_map(|parameter| parse(parameter.strip_prefix("p=")?));
    peeked.or_else(|| Some(split_off(path.trim_end_matches('/'))?.1))
}
