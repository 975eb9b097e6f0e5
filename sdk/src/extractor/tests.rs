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

#[test]
fn inner_files_beyond_the_budget_are_listed_or_counted() {
    let mut extraction = Extraction::within(Budget { bytes: 5, files: 2 });
    ["abc", "def", ""].iter().for_each(|content| extraction.attach(*content, "", content.as_bytes()));
    let contents = extraction.files().iter().map(|file| file.content.as_deref().map_err(|failure| failure.kind));
    assert_eq!(contents.collect::<Vec<_>>(), [Ok(&b"abc"[..]), Err(FailureKind::TooLarge)]);
    assert_eq!(extraction.partial().as_deref(), Some("it holds more files than the host takes"));
}

#[test]
fn samples_of_any_depth_become_shades() {
    let shades = |channels, bits, data: &[u8]| Picture::from_samples(2, 2, channels, bits, data).unwrap().shades;
    assert_eq!(shades(Channels::Grey, 1, &[0b0100_0000, 0b1000_0000]), [0, 255, 255, 0]);
    assert_eq!(shades(Channels::Grey, 16, &[1, 2, 3, 4]), [1, 3, 255, 255]);
    assert_eq!(shades(Channels::Rgba, 8, &[0, 0, 0, 255, 0, 0, 0, 0]), [0, 255, 255, 255]);
    assert_eq!(shades(Channels::Cmyk, 4, &[0, 0x0f, 0, 0]), [0, 255, 255, 255]);
}
