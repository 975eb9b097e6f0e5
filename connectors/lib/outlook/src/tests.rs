use std::io::Cursor;

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{
    DAMAGED, Mime, msg_to_mime,
    pst::{Folder, Pst},
    rtf,
    testing::{Sample, Version, pst},
};

const VERSIONS: [Version; 3] = [Version::Ansi, Version::Unicode, Version::Ost];

/// The items that can be read, and how many errors there were.
fn read_all(file: &[u8], limit: usize) -> (Vec<(Folder, Mime)>, usize) {
    let Ok(mut pst) = Pst::open(Cursor::new(file)) else { return (Vec::new(), 1) };
    let (mut items, mut errors, mut next) = (Vec::new(), 0, Some(0));
    while let Some(first) = next {
        let entries;
        (entries, next) = pst.entries_from(first);
        errors += usize::from(entries.is_err());
        for entry in entries.unwrap_or_default() {
            match pst.folder(&entry).and_then(|folder| Ok((folder, pst.read(&entry, limit)?))) {
                Ok(item) => items.push(item),
                Err(_) => errors += 1,
            }
        }
    }
    (items, errors)
}

fn text(sample: &Sample) -> String {
    String::from_utf8(msg_to_mime(&sample.msg(), 1 << 20).unwrap().bytes).unwrap()
}

fn rich() -> Sample {
    let forwarded = Sample::mail("Inner", "within").file("inner.txt", "deep");
    let mail = Sample::mail("Grüße", &"long ".repeat(5000)).recipient(2, "Doe, \"J\"", "/O=EX/CN=JD");
    mail.file("plan.bin", vec![7; 900_000]).item("Inner", forwarded)
}

#[test]
fn an_item_is_the_same_message_in_every_kind_of_file() {
    let expected = msg_to_mime(&rich().msg(), 64 << 20).unwrap();
    let written = String::from_utf8_lossy(&expected.bytes);
    let headers = "From: \"Mira\" <mira@example.org>\r\nTo: \"Tomas\" <tomas@example.org>\r\nCc: \"Doe, \\\"J\\\"\"\r\n\
        Subject: =?utf-8?B?R3LDvMOfZQ==?=\r\nDate: Mon, 2 Mar 2026 09:15:00 -0000\r\n";
    assert!(written.starts_with(headers), "{}", &written[..300]);
    assert!(written.contains("filename*=utf-8''Inner.eml") && written.contains(&STANDARD.encode("deep")));
    for version in VERSIONS {
        let (items, errors) = read_all(&pst(version, [("Inbox/Work", rich()), ("Bin bag/Old", rich())]), 64 << 20);
        let folders: Vec<_> = items.iter().map(|(folder, _)| (folder.path.join("/"), folder.is_trash)).collect();
        assert_eq!((folders, errors), (vec![("Inbox/Work".into(), false), ("Bin bag/Old".into(), true)], 0));
        assert!(items.iter().all(|(_, it)| it.bytes == expected.bytes && !it.is_cut && !it.is_damaged), "{version:?}");
    }
}

#[test]
fn no_property_starts_a_header_of_its_own() {
    let forged = "x\r\nX-Gmail-Labels: Secret";
    let sample = Sample::mail(forged, "").text(0x0C1A, forged).text(0x1035, forged).recipient(1, forged, forged);
    assert!(!text(&sample.file(forged, "")).contains("\nX-Gmail"));
}

#[test]
fn an_exchange_sender_gets_the_address_that_the_mail_arrived_with() {
    let headers =
        "Received: by a\r\nFROM: Mira\r\n <mira@corp.example>\r\nReferences: <a@x>\r\n\t<b@x>\r\n\r\nTo: body";
    let written = text(&Sample::mail("s", "b").text(0x0C1F, "/O=CORP/CN=MIRA").text(0x007D, headers));
    assert!(written.starts_with("From: Mira <mira@corp.example>\r\nTo: \"Tomas\""), "{written}");
    assert!(written.contains("References: <a@x>\r\n <b@x>\r\n"), "{written}");
}

#[test]
fn a_text_that_is_not_unicode_is_read_in_the_items_code_page() {
    for (id, codepage) in [(0x3FFD, 1251), (0x3FDE, 20866)] {
        let sample = Sample::mail("", "").value(0x0037, 0x1E, *b"\xC4\xE0").number(id, codepage);
        assert!(text(&sample).contains(&STANDARD.encode("Да")));
    }
}

#[test]
fn rtf_gives_what_a_reader_sees() {
    let rtf = r"{\rtf1\ansi\ansicpg1252\fromhtml1{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset129 Gulim;}}
{\*\htmltag64 <p>}\htmlrtf {\htmlrtf0 caf\'e9 \{1\}\par{\f1\'c8\'b8\'c0\'c7} \u-10179?\u-8704?{\pict 00ff}}}";
    let packed = compressed_rtf::compress_rtf(rtf).unwrap();
    assert_eq!(rtf::to_text(&packed).unwrap(), "café {1}\n회의 😀");
    assert!((0..packed.len()).all(|length| rtf::to_text(&packed[..length]).is_none()));
}

#[test]
fn an_attachment_over_the_limit_keeps_its_name_and_costs_no_other() {
    let sample = Sample::mail("s", "b").file("big.bin", vec![1; 2 << 20]).file("small.txt", "small");
    let in_pst = read_all(&pst(Version::Unicode, [("Inbox", sample.clone())]), 1 << 20).0.remove(0).1;
    for mime in [msg_to_mime(&sample.msg(), 1 << 20).unwrap(), in_pst] {
        let written = String::from_utf8(mime.bytes).unwrap();
        assert!(mime.is_cut && written.len() < 2000);
        assert!(written.contains("big.bin") && written.contains(&STANDARD.encode("small")));
    }
}

#[test]
fn endless_nesting_is_cut() {
    let nested = (0..40).fold(Sample::mail("core", ""), |inner, _| Sample::mail("shell", "").item("next", inner));
    assert!(msg_to_mime(&nested.msg(), 1 << 20).unwrap().is_cut);
    assert!(read_all(&pst(Version::Unicode, [("Inbox", nested)]), 1 << 20).0[0].1.is_cut);
}

#[test]
fn damage_is_noticed_and_changes_no_other_item() {
    for version in VERSIONS {
        let file = pst(version, (0..20).map(|number| ("Inbox", Sample::mail(&format!("n{number}"), "text"))));
        let sound: Vec<Vec<u8>> = read_all(&file, 0).0.into_iter().map(|(_, mime)| mime.bytes).collect();
        let mut partly_read = 0;
        for at in (4096..file.len()).step_by(251) {
            let mut broken = file.clone();
            broken[at] ^= 0x55;
            let (items, errors) = read_all(&broken, 0);
            assert!(items.iter().all(|(_, mime)| mime.is_damaged || sound.contains(&mime.bytes)));
            assert_eq!(errors == 0, items.len() == 20);
            partly_read += usize::from(items.len() == 19);
        }
        assert!(partly_read > 0, "{version:?}");
    }
    let file = rich().msg();
    assert_eq!(msg_to_mime(&file[..600], 0).unwrap_err().reason.as_deref(), Some(DAMAGED));
}
