use autorag_sdk::extractor::{Extraction, Failure, FailureKind, File};

use crate::MailFile;

fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Result<Extraction, Failure> {
    File::new(name, bytes).extract::<MailFile>()
}

fn files(extraction: &Extraction) -> Vec<(&str, &[u8])> {
    extraction.files().iter().map(|file| (file.name.as_str(), file.content.as_deref().unwrap())).collect()
}

#[test]
fn a_saved_page_gives_its_words_and_a_message_its_attachments() {
    let page = "From: <Saved by Blink>\nSubject: Otters\nContent-Type: multipart/related; boundary=b\n\n--b\n\
        Content-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n<p>es=\ntuary\n--b\n\
        Content-Type: text/css\n\np{}\n--b\nContent-Type: image/png\n\nx\n--b\n\
        Content-Disposition: attachment; filename=a.pdf\n\n%PDF\n--b--";
    let extraction = read("a.mht", page).unwrap();
    assert!(extraction.text().starts_with("## Otters\n\n") && extraction.text().ends_with("\n\nestuary"));
    assert_eq!((extraction.title(), files(&extraction)), (Some("Otters"), vec![("a.pdf", &b"%PDF"[..])]));
    assert_eq!(read("a.doc", "<html>").unwrap_err().kind, FailureKind::Unsupported);
}

#[test]
fn each_message_of_an_mbox_is_decoded() {
    let mbox = "From a\nFrom: a@b\n\none\nFrom here on\n\nFrom b\nContent-Transfer-Encoding: base64\n\ndHdv";
    assert_eq!(read("a.mbox", mbox).unwrap().text(), "From: a@b\n\none\nFrom here on\n\ntwo");
}

#[test]
fn a_signature_gives_what_it_wraps_and_an_envelope_is_encrypted() {
    let kind = |last: u8| [&b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x07"[..], &[last]].concat();
    let pieces = b"\xa0\x80\x24\x80\x04\x02%P\x04\x81\x02DF\0\0";
    let cms =
        |last| [b"\x30\x80", &*kind(last), b"\xa0\x80\x30\x80\x02\x01\x01\x31\x00\x30\x80", &kind(1), pieces].concat();
    assert_eq!(files(&read("deed.pdf.p7m", cms(2)).unwrap()), [("deed.pdf", &b"%PDF"[..])]);
    assert_eq!(read("a.p7m", cms(3)).unwrap_err().kind, FailureKind::Encrypted);
    assert_eq!(read("a.p7m", &cms(2)[..43]).unwrap_err().kind, FailureKind::Damaged);
}

#[test]
fn winmail_gives_its_body_and_its_files_by_their_long_names() {
    let counted = |data: &[u8]| [&(data.len() as u32).to_le_bytes(), data].concat();
    let attribute = |id: u32, data: &[u8]| [&[1][..], &id.to_le_bytes(), &counted(data), &[0, 0]].concat();
    let property = |tag: u32, data: &[u8]| [[1, tag, 1].map(u32::to_le_bytes).concat(), counted(data)].concat();
    let bytes = [
        b"\x78\x9f\x3e\x22\0\0".to_vec(),
        attribute(0x9003, &property(0x1009_0102, &compressed_rtf::compress_rtf("{\\rtf1 hi}").unwrap())),
        attribute(0x9002, b""),
        attribute(0x8010, b"A~1.TXT\0"),
        attribute(0x800f, b"one"),
        attribute(0x9005, &property(0x3707_001f, b"\x00\xac.\0t\0\0\0")),
    ]
    .concat();
    assert_eq!(files(&read("", bytes.clone()).unwrap()), [("body.rtf", &b"{\\rtf1 hi}"[..]), ("가.t", b"one")]);
    assert_eq!(read("", &bytes[..bytes.len() - 5]).unwrap().partial().unwrap(), "it is cut off");
}

#[test]
fn outlooks_message_gives_its_body_and_its_files() {
    let bytes = autorag_outlook::testing::Sample::mail("Boiler", "Friday").file("a.pdf", "%PDF").msg();
    let extraction = read("a.msg", bytes.clone()).unwrap();
    assert!(extraction.text().ends_with("Friday"));
    assert_eq!((extraction.title(), files(&extraction)), (Some("Boiler"), vec![("a.pdf", &b"%PDF"[..])]));
    assert_eq!(read("a.msg", &bytes[..600]).unwrap_err().kind, FailureKind::Damaged);
}
