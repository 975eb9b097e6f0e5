//! One spelling for each address, and what an address tells without a request.

use autorag_sdk::Scope;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

/// Parameters that follow a visitor around and select nothing, beside those that start with `utm_`.
const TRACKING: &str = "gclid gbraid wbraid dclid fbclid msclkid yclid twclid igshid srsltid mc_cid mc_eid mkt_tok _ga \
                        _gl _hsenc _hsmi phpsessid jsessionid";

const DOCUMENTS: &str = "pdf doc docx xls xlsx ppt pptx odt ods odp rtf hwp hwpx epub";

const NOT_DOCUMENTS: &str = "png jpg jpeg gif webp avif svg ico bmp tif tiff heic mp3 m4a wav ogg flac mp4 m4v mov avi mkv \
                             webm zip gz tgz bz2 xz zst 7z rar tar iso dmg exe msi deb rpm apk jar whl wasm css woff \
                             woff2 ttf rss atom";

/// The HTTP address that a link leads to, without its fragment, login and tracking parameters.
pub fn resolve(base: Option<&Url>, link: &str) -> Option<Url> {
    let mut url =
        Url::options().base_url(base).parse(link).ok().filter(|it| matches!(it.scheme(), "http" | "https"))?;
    url.set_username("").and(url.set_password(None)).ok()?;
    url.set_fragment(None);
    let path = normalize_escapes(url.path());
    url.set_path(path.split(";jsessionid=").next().unwrap_or_default());
    let selects = |pair: &&str| {
        let name = pair.split('=').next().unwrap_or_default().to_ascii_lowercase();
        !(pair.is_empty() || name.starts_with("utm_") || lists(TRACKING, &name))
    };
    let query = url.query().unwrap_or_default().split('&').filter(selects).collect::<Vec<_>>().join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    Some(url)
}

/// The text with only the escapes that RFC 3986 needs, in capitals. RFC 9309 compares paths in this form.
pub fn normalize_escapes(text: &str) -> String {
    let mut normal = String::new();
    let mut bytes = text.bytes().enumerate();
    while let Some((index, byte)) = bytes.next() {
        let digits = text.get(index + 1..index + 3).filter(|it| byte == b'%' && !it.starts_with('+'));
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let is_plain = match escaped {
            Some(byte) => byte.is_ascii_alphanumeric() || b"-._~".contains(&byte),
            None => byte.is_ascii_graphic() && !b"\"<>`{}".contains(&byte),
        };
        let byte = escaped.and_then(|escaped| bytes.nth(1).map(|_| escaped)).unwrap_or(byte);
        if is_plain { normal.push(byte.into()) } else { normal += &format!("%{byte:02X}") }
    }
    normal
}

/// What the patterns of robots.txt are matched against.
pub fn path_and_query(url: &Url) -> String {
    // In a pattern these two have a meaning unless they are escaped.
    normalize_escapes(&url[Position::BeforePath..]).replace('*', "%2A").replace('$', "%24")
}

/// The folder of an address, ending in `/`. A last segment without a dot is taken as a folder.
pub fn folder(url: &Url) -> String {
    let (parent, last) = url.path().rsplit_once('/').unwrap_or_default();
    if last.is_empty() || last.contains('.') { format!("{parent}/") } else { format!("{parent}/{last}/") }
}

/// Whether a server might read the path as a higher one, for which the host refuses to send it.
pub fn climbs(url: &Url) -> bool {
    decode(url.path()).split(['/', '\\', ';']).any(|segment| segment == "..")
}

/// Whether it is named as a PDF or an office file.
pub fn is_document(url: &Url) -> bool {
    lists(DOCUMENTS, &extension(url))
}

/// Whether it is named as something that is not worth a request.
pub fn is_no_document(url: &Url) -> bool {
    lists(NOT_DOCUMENTS, &extension(url))
}

/// The last segment of the path, or else the host.
pub fn file_name(url: &Url) -> String {
    decode(url.path().rsplit('/').find(|segment| !segment.is_empty()).or(url.host_str()).unwrap_or_default())
}

/// `sites/<host>/<folders>`.
pub fn scope(url: &Url) -> Scope {
    let mut scope = vec!["sites".to_owned(), url[Position::BeforeHost..Position::AfterPort].to_owned()];
    scope.extend(folder(url).split('/').filter(|segment| !segment.is_empty()).map(decode));
    scope
}

fn extension(url: &Url) -> String {
    url.path().rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase()
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}
