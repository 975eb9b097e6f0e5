use autorag_sdk::extractor::FailureKind;

use super::*;

fn open_document(body: &str) -> String {
    let styles = "<style:style style:name='T'><style:text-properties style:text-position='super 58%'/></style:style>";
    format!("<office:document>{styles}<office:body>{body}</office:body></office:document>")
}

#[test]
fn an_open_text_reads_the_same_packed_or_flat() {
    let document = open_document(
        "<text:tracked-changes><text:p>old</text:p></text:tracked-changes><text:h text:outline-level='2'>Top</text:h>\
        <text:p>frost<text:span text:style-name='T'>1</text:span><text:s/><text:a xlink:href='https://example.org'>here</text:a>\
        <office:annotation><dc:creator>Kim</dc:creator><text:p>note</text:p></office:annotation> \
        <text:ruby><text:ruby-base>東</text:ruby-base><text:ruby-text>とう</text:ruby-text></text:ruby>京</text:p>",
    );
    for bytes in [zip(&[("mimetype", ""), ("content.xml", &document)]), document.into_bytes()] {
        assert_eq!(whole(bytes).text(), "## Top\n\nfrost 1 here 東京\n\nhttps://example.org\n\nnote");
    }
}

#[test]
fn sheets_and_slides_are_sections_and_a_repeated_row_is_read_once() {
    let cells = "<table-cell><p>$4.50</p></table-cell><table-cell date-value='1987-05-19'><p>19 May</p></table-cell>";
    let sheets = format!(
        "<spreadsheet><table name='A'><table-row number-rows-repeated='999999'>{cells}</table-row></table></spreadsheet>"
    );
    let expected = [(Location::Sheet("A".into()), "$4.50 | 19 May (1987-05-19)")];
    assert_eq!(sections(&whole(open_document(&sheets).into_bytes())), expected);
    let slides = "<presentation><page/><page><frame class='title'><p>Top</p></frame><notes><p>say</p></notes></page></presentation>";
    assert_eq!(sections(&whole(open_document(slides).into_bytes())), [(Location::Slide(2), "# Top\n\nsay")]);
}

#[test]
fn a_book_follows_its_spine_unless_it_has_drm() {
    let book = "<p><dc:title>Tides</dc:title><item id='a' href='a%20b.html'/><item id='c' href='c.html'/><itemref idref='c'/><itemref idref='a'/></p>";
    let parts = [
        ("META-INF/container.xml", "<rootfile full-path='t/book.opf'/>"),
        ("t/book.opf", book),
        ("t/a b.html", "<p>second&nbsp;page"),
        ("t/c.html", "<h1>First</h1>"),
        ("META-INF/encryption.xml", "<e><CipherReference URI='t/c.html'/><CipherReference URI='t/a%20b.html'/></e>"),
    ];
    let extraction = whole(zip(&parts[..4]));
    assert_eq!((extraction.title(), &*extraction.text()), (Some("Tides"), "# First\n\nsecond page"));
    assert_eq!(read(zip(&parts)).unwrap_err().kind, FailureKind::Encrypted);
}

#[test]
fn rtf_is_decoded_by_its_fonts_and_keeps_its_sentences_whole() {
    let rtf = r#"{\rtf1\ansicpg1251{\fonttbl{\f1\fcharset129 Batang;}}{\*\generator x}{\info{\title t}}
        \'e4\'e0 {\f1 \'b0\'a1}\u-10178?\u-8823? frost{\super 1}{\footnote note}{\deleted old}\bin2 {{ more\par
        \intbl a\cell{\field{\*\fldinst HYPERLINK "http://example.org"}{\fldrslt b}}\cell\row\pard end}"#;
    let text = "да 가🦉 frost 1 more\n\na | b http://example.org\n\nend\n\nnote";
    assert_eq!(whole(rtf.into()).text(), text);
    assert_eq!(whole(r"{\rtf1 crème \'e0 가}".into()).text(), "crème à 가");
    assert_eq!(read(br"{\rtf1 one".into()).unwrap().partial().unwrap(), "it is cut off");
}
