//! Windows' code pages.

use autorag_sdk::text;

use crate::item::{Properties, id, kind};

/// The label by which the SDK knows a code page. `None` leaves it to be detected.
pub(crate) fn label(codepage: u64) -> Option<String> {
    let name = match codepage {
        874 | 1250..=1258 => return Some(format!("windows-{codepage}")),
        28591..=28606 => return Some(format!("iso-8859-{}", codepage - 28590)),
        866 => "ibm866",
        932 => "shift_jis",
        936 | 54936 => "gb18030",
        949 | 51949 => "euc-kr",
        950 => "big5",
        1200 => "utf-16le",
        10000 => "macintosh",
        20866 => "koi8-r",
        21866 => "koi8-u",
        38598 => "iso-8859-8-i",
        50220..=50222 => "iso-2022-jp",
        20932 | 51932 => "euc-jp",
        _ => return None,
    };
    Some(name.to_owned())
}

/// The charset of an item's texts that are not in Unicode.
pub(crate) fn of_item(properties: &Properties) -> Option<String> {
    // Mail travels in one charset, and is stored in the one that Windows has for the same script.
    let of_script = || match properties.number(id::INTERNET_CODEPAGE)? {
        20866 | 21866 | 28595 => Some(1251),
        20932 | 50220..=50222 | 51932 => Some(932),
        50225 | 51949 => Some(949),
        28592 => Some(1250),
        own @ (874 | 932 | 936 | 949 | 950 | 1250..=1258) => Some(own),
        _ => None,
    };
    properties.number(id::CODEPAGE).and_then(label).or_else(|| label(of_script()?)).or_else(|| {
        // A subject alone is too short to tell.
        let texts = properties.0.values().filter(|(kind, bytes)| *kind == kind::ANSI && !bytes.is_ascii());
        let sample = texts.map(|(_, bytes)| &bytes[..]).collect::<Vec<_>>().join(&b'\n');
        (!sample.is_empty()).then(|| text::encoding_name(&sample, None).to_owned())
    })
}
