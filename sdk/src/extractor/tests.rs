use super::*;

/// Each line is a page, and a line `!` is a page that cannot be read.
struct Lines;

impl Extractor for Lines {
    const MANIFEST: &str = "{}";

    fn extract(file: File) -> Result<Extraction, Failure> {
        let mut extraction = Extraction::default();
        extraction.set_title(&file.name);
        for (number, line) in (1..).zip(String::from_utf8_lossy(&file.bytes).lines()) {
            match line {
                "!" => extraction.lose(Failure::damaged("torn").at(format_args!("page {number}"))),
                _ => extraction.push(Some(Location::Page(number)), line),
            }
        }
        Ok(extraction)
    }
}

#[test]
fn blank_sections_and_titles_are_left_out() {
    let extraction = File::new(" \n", " \nword ").extract::<Lines>().unwrap();
    assert_eq!(extraction.sections(), [Section { location: Some(Location::Page(2)), text: "word".into() }]);
    assert_eq!((extraction.title(), extraction.partial()), (None, None));
}

#[test]
fn a_file_with_a_lost_part_is_partial() {
    let extraction = File::new("A\n title\0", "word\n!\n!").extract::<Lines>().unwrap();
    assert_eq!(extraction.partial().as_deref(), Some("page 2: torn (and 1 more)"));
    assert_eq!(extraction.title(), Some("A title"));
}

#[test]
fn a_file_without_text_fails_with_its_first_loss_or_as_blank() {
    assert_eq!(File::new("", "\n!").extract::<Lines>(), Err(Failure::damaged("page 2: torn")));
    assert_eq!(File::new("title", " ").extract::<Lines>().unwrap_err().kind, FailureKind::NoText);
}
