//! Keeps the secrets of a feed's address out of its documents.
//!
//! Nothing marks a part of an address as secret, so it is told by its name or its shape. What a relative link inherits
//! is judged strictly, since the publisher never wrote it. What the feed itself says loses only what is plainly a token,
//! since a user name or a project's name is often part of both its address and its links.

use url::Url;

const BLANK: &str = "[redacted]";

/// How the names of secret query parameters end, and the folders that a secret follows in a path.
const SECRET_NAMES: [&str; 9] = ["token", "key", "secret", "auth", "sig", "signature", "pass", "password", "private"];

/// Longer than ordinary words, and shorter than almost all tokens.
const TOKEN_LENGTH: usize = 16;

/// A value that is shorter may well occur in a text by chance.
const MIN_SECRET_LENGTH: usize = 6;

/// The secrets of the configured address, and of the one that it led to.
#[derive(Default)]
pub struct Secrets {
    /// What no document may hold.
    tokens: Vec<String>,
    /// The folders of the address that are no plain words.
    doubtful: Vec<String>,
    hosts: Vec<String>,
}

impl Secrets {
    pub fn add(&mut self, address: &Url) {
        self.hosts.extend(address.host_str().map(str::to_owned));
        let login = [address.username(), address.password().unwrap_or_default()];
        self.tokens.extend(login.into_iter().filter(|part| is_token(part)).map(str::to_owned));
        let mut before = "";
        for segment in address.path().split('/') {
            let stem =
                segment.rsplit_once('.').filter(|(_, extension)| extension.len() <= 4).map_or(segment, |it| it.0);
            if is_token(stem) {
                self.tokens.push(stem.to_owned());
            } else if SECRET_NAMES.contains(&before) && !matches!(stem, "" | "feed" | "rss" | "atom") {
                self.add_named(before, '/', stem);
            } else if !is_plain(stem) {
                self.doubtful.push(segment.to_owned());
            }
            before = segment;
        }
        for pair in address.query().unwrap_or_default().split('&') {
            let (name, value) = pair.split_once('=').unwrap_or(("", pair));
            if is_secret_name(name) && !value.is_empty() {
                self.add_named(name, '=', value);
            } else if is_token(value) && !name.to_lowercase().ends_with("id") {
                self.tokens.push(value.to_owned());
            }
        }
        let decoded = self.tokens.iter().filter(|token| token.contains('%')).map(|token| {
            url::form_urlencoded::parse(token.replace('=', "%3D").as_bytes()).map(|(text, _)| text).collect::<String>()
        });
        self.tokens.extend(decoded.collect::<Vec<_>>());
    }

    /// A text with each secret blanked.
    pub fn redact(&self, text: &str) -> String {
        let text = self.tokens.iter().fold(text.to_owned(), |text, token| text.replace(token, BLANK));
        // The host hides a configured login from the connector, so any login at the feed's host counts.
        let mut pieces = text.split("://");
        let mut redacted = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let authority = piece.split(|it: char| it == '/' || it.is_whitespace()).next().unwrap_or_default();
            let is_own = |(_, host): &(&str, &str)| self.hosts.iter().any(|own| host.starts_with(own));
            let login = authority.rsplit_once('@').filter(is_own).map_or(0, |(login, _)| login.len() + 1);
            redacted.extend(["://", &piece[login..]]);
        }
        redacted
    }

    /// A link without its login and its secret parameters. There is none if it has a secret elsewhere.
    pub fn link(&self, link: &str, is_relative: bool) -> Option<String> {
        let mut url = Url::parse(link).ok()?;
        url.set_username("").and(url.set_password(None)).ok()?;
        let is_secret = |text: &str| self.tokens.iter().any(|token| text.contains(token));
        if let Some(query) = url.query().filter(|query| is_secret(query)) {
            let query = query.split('&').filter(|pair| !is_secret(pair)).collect::<Vec<_>>().join("&");
            url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        }
        let is_doubtful = url.path().split('/').any(|segment| self.doubtful.iter().any(|it| it == segment));
        Some(url.to_string()).filter(|link| !(is_secret(link) || is_relative && is_doubtful))
    }

    /// A value that its name shows to be secret. One that could be a word counts only beside that name.
    fn add_named(&mut self, name: &str, separator: char, value: &str) {
        let is_telling = value.len() >= MIN_SECRET_LENGTH && !is_plain(value);
        self.tokens.push(if is_telling { value.to_owned() } else { format!("{name}{separator}{value}") });
    }
}

/// Whether a query parameter of this name holds a credential.
pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_NAMES.iter().any(|secret| name.ends_with(secret))
}

/// Whether it is made of lower-case words and short numbers, as `blog`, `rss2` and `news-2026` are.
fn is_plain(text: &str) -> bool {
    text.split(['-', '_', '.', '~', '@']).all(|part| {
        let word = part.trim_end_matches(|it: char| it.is_ascii_digit());
        word.len() < TOKEN_LENGTH && part.len() - word.len() <= 4 && word.bytes().all(|it| it.is_ascii_lowercase())
    })
}

/// Whether it is long, and switches between digits, capitals and small letters more often than any name does.
fn is_token(text: &str) -> bool {
    let kinds: Vec<_> = text
        .bytes()
        .filter(u8::is_ascii_alphanumeric)
        .map(|it| (it.is_ascii_digit(), it.is_ascii_uppercase()))
        .collect();
    let switches =
        kinds.windows(2).filter(|pair| pair[0] != pair[1] && pair != &[(false, true), (false, false)]).count();
    // An escaped name in another script switches all the time.
    kinds.len() >= TOKEN_LENGTH && switches >= 4 && text.matches('%').count() * 6 < text.len()
}
