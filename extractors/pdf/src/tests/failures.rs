use std::io::{self, Read};

use autorag_sdk::extractor::FailureKind;
use flate2::{Compression, read::ZlibEncoder};

use super::*;

fn deflate(data: impl Read) -> Vec<u8> {
    let mut deflated = Vec::new();
    ZlibEncoder::new(data, Compression::fast()).read_to_end(&mut deflated).unwrap();
    deflated
}

#[test]
fn the_content_decides_whether_it_is_a_pdf() {
    let failure = File::new("a.pdf", "<html>not found</html>").extract::<Pdf>().unwrap_err();
    assert_eq!(failure.kind, FailureKind::Unsupported);
    let after_junk = [b"junk\n".to_vec(), Builder::new(HELVETICA).page("(word) Tj").bytes()].concat();
    assert_eq!(File::new("a.txt", after_junk).extract::<Pdf>().unwrap().text(), "word");
}

#[test]
fn a_scan_with_a_stamp_is_partial_and_a_cover_is_not() {
    let page = "q 612 0 0 792 0 0 cm /X Do Q BT /F 10 Tf 50 20 Td (Page 1) Tj ET";
    let scan = || Builder::new(HELVETICA).stream("/Subtype/Image", "x").stream("", page).make_page("");
    assert_eq!(scan().read().unwrap().partial(), Some("each page is an image, with no more text than a stamp".into()));
    assert_eq!(scan().page("(typed) Tj").read().unwrap().partial(), None);
}

#[test]
fn a_scan_has_no_text_and_a_scanned_page_makes_a_file_partial() {
    let scan = || Builder::new(HELVETICA).stream("/Subtype/Image", "x").stream("", "/X Do").make_page("");
    assert_eq!(scan().read(), Err(Failure::no_text("page 1: an image without a text layer")));
    let mixed = scan().page("(typed) Tj").read().unwrap();
    assert_eq!((mixed.text(), mixed.partial()), ("typed".into(), Some("page 1: an image without a text layer".into())));
}

#[test]
fn a_password_is_reported() {
    let key = "ab".repeat(32);
    let trailer = format!("/ID[<01><01>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>");
    let failure = Builder::new(HELVETICA).page("(word) Tj").trailer(&trailer).read().unwrap_err();
    assert_eq!(failure.kind, FailureKind::Encrypted);
}

#[test]
fn a_cut_file_gives_what_is_left_or_is_damaged() {
    let bytes = Builder::new(HELVETICA).page("(word) Tj").bytes();
    let table = memchr::memmem::find(&bytes, b"xref").unwrap();
    let extraction = File::new("", &bytes[..table]).extract::<Pdf>().unwrap();
    assert_eq!(
        (extraction.text(), extraction.partial()),
        ("word".into(), Some("the end of the file is missing".into()))
    );
    assert_eq!(File::new("", &bytes[..40]).extract::<Pdf>().unwrap_err().kind, FailureKind::Damaged);
}

#[test]
fn a_corrupt_page_costs_only_itself() {
    let pdf = Builder::new(HELVETICA).stream("/Filter/FlateDecode", [0xff; 9]).make_page("");
    let extraction =
        pdf.stream("/Filter/FlateDecode", deflate(&b"BT /F 9 Tf (kept) Tj ET"[..])).make_page("").read().unwrap();
    assert_eq!((extraction.text(), extraction.partial()), ("kept".into(), Some("page 1: a stream is corrupt".into())));
}

#[test]
fn a_stream_that_expands_without_bound_is_too_large() {
    let bomb = deflate(&*deflate(io::repeat(b' ').take(129 << 20)));
    let pdf = Builder::new(HELVETICA).stream("/Filter[/FlateDecode/FlateDecode]", bomb).make_page("");
    assert_eq!(pdf.read(), Err(Failure::too_large("page 1: a stream unpacks to over 128 MiB")));
}

#[test]
fn a_form_that_draws_itself_ends() {
    let pdf =
        Builder::new(HELVETICA).stream("/Subtype/Form", "BT /F 9 Tf (once) Tj ET /X Do /X Do").stream("", "/X Do");
    let extraction = pdf.make_page("").read().unwrap();
    assert_eq!(
        (extraction.text(), extraction.partial()),
        ("once".into(), Some("page 1: its forms nest without end".into()))
    );
}
