use std::io::{self, Read};

use autorag_sdk::extractor::{Extractor, FailureKind, Picture};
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
fn a_scan_with_a_stamp_needs_ocr_and_a_cover_does_not() {
    let page = "q 612 0 0 792 0 0 cm /X Do Q BT /F 10 Tf 50 20 Td (Page 1) Tj ET";
    let scan = || Builder::new(HELVETICA).stream("/Subtype/Image", "x").stream("", page).make_page("");
    assert_eq!(scan().read().unwrap().scans(), [Some(1)]);
    assert_eq!(scan().page("(typed) Tj").read().unwrap().scans(), []);
}

#[test]
fn a_scanned_page_is_drawn_upright_from_its_strips() {
    let strip = "/Subtype/Image/Width 2/Height 1/BitsPerComponent 1/ColorSpace[/Indexed/DeviceRGB 1<ffffff000000>]";
    let page = "q 612 0 0 396 0 396 cm /X Do Q 306 0 0 396 306 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID @ EI";
    let scan = |entries| Builder::new(HELVETICA).stream(strip, [0x80]).stream("", page).make_page(entries);
    let mixed = scan("").page("(typed) Tj").read().unwrap();
    assert_eq!((mixed.text(), mixed.scans()), ("typed".into(), &[Some(1)][..]));
    for (entries, expected) in
        [("", [0, 255, 255, 64]), ("/Rotate 90", [255, 0, 64, 255]), ("/Rotate 270", [255, 64, 0, 255])]
    {
        let Picture { width, height, shades } = Pdf::picture(scan(entries).bytes(), Some(1)).unwrap();
        let quarters =
            [(1, 1), (3, 1), (1, 3), (3, 3)].map(|(x, y)| shades[(y * height / 4 * width + x * width / 4) as usize]);
        assert_eq!(quarters, expected, "{entries}");
    }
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
