use super::*;

fn longs(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn wide(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn a_doc_is_its_pieces_in_order_without_instructions_and_hands_over_its_objects() {
    let (first, second) = (b"Caf\xe9 \x13 HYPERLINK \"http://example.org\" \x14here", wide("\u{15} 가\r"));
    let mut main = [&b"\xec\xa5\xc1"[..], &[0; 0x3fd], &second, first].concat();
    let (length, narrow) = (first.len() as u32, (2 * (0x400 + second.len() as u32)) | 1 << 30);
    let piece = |offset| [&[0, 0][..], &longs(&[offset]), &[0, 0]].concat();
    let table = [vec![2], longs(&[28, 0, length, length + 4]), piece(narrow), piece(0x400)].concat();
    main[0x1a6] = table.len() as u8;
    let dragged = [&b"\0\0\0\0\x02\0a.txt\0C:\\a.txt\0\0\0\x03\0"[..], &longs(&[0, 3]), b"one"].concat();
    let extraction = whole(compound(&[
        ("WordDocument", &main),
        ("0Table", &table),
        ("ObjectPool/_1/\u{1}Ole10Native", &dragged),
        ("ObjectPool/_2/WordDocument", &main),
        ("ObjectPool/_2/0Table", &table),
    ]));
    assert_eq!(extraction.text(), "Café here 가\n\nhttp://example.org");
    let [file, document] = extraction.files() else { panic!("{extraction:?}") };
    assert_eq!((&*file.name, &file.content), ("a.txt", &Ok(b"one".to_vec())));
    assert_eq!(whole(document.content.clone().unwrap()).text(), extraction.text());
}

#[test]
fn an_xls_string_goes_on_in_the_next_record_and_a_number_has_its_format() {
    let record = |kind: u16, data: &[u8]| [&kind.to_le_bytes(), &(data.len() as u16).to_le_bytes(), data].concat();
    let globals = |sheet: u32| {
        let records = [
            record(0x809, b"\0\x06"),
            record(0x41e, b"\xa4\0\x05\0\0$0.00"),
            record(0xe0, b"\0\0\xa4\0"),
            record(0x85, &[&*longs(&[sheet]), b"\0\0\x01\0A"].concat()),
            record(0xfc, b"\0\0\0\0\0\0\0\0\x03\0\0ab"),
            record(0x3c, b"\x01\x00\xac"),
            record(0x0a, b""),
        ];
        records.concat()
    };
    let cells = [record(0xfd, &[0; 10]), record(0x27e, &[&[0; 6], &*longs(&[450 << 2 | 3])].concat())].concat();
    let stream = [globals(globals(0).len() as u32), record(0x809, b"\0\x06"), cells, record(0x0a, b"")].concat();
    assert_eq!(sections(&whole(compound(&[("Workbook", &stream)]))), [(Location::Sheet("A".into()), "ab가 | $4.50")]);
    let cut = read(compound(&[("Workbook", &stream[..stream.len() - 6])])).unwrap();
    assert_eq!((cut.text(), cut.partial()), ("ab가".into(), Some("the workbook is cut off".into())));
}

#[test]
fn a_ppt_shows_its_last_save() {
    let record = |flags: u32, kind: u32, data: &[u8]| [&longs(&[kind << 16 | flags, data.len() as u32]), data].concat();
    let list = [record(0, 1011, &longs(&[2, 0, 0, 256])), record(0, 3999, &longs(&[0])), record(0, 4008, b"Top")];
    let mut stream = record(15, 1000, &record(15, 4080, &list.concat()));
    let mut last_save = u32::MAX;
    for text in ["old", "새\rnew"] {
        let slide = stream.len() as u32;
        stream.extend(record(15, 1006, &[record(0, 3999, &longs(&[4])), record(0, 4000, &wide(text))].concat()));
        let directory = stream.len() as u32;
        stream.extend(record(0, 6002, &longs(&[2 << 20 | 1, 0, slide])));
        let earlier = std::mem::replace(&mut last_save, stream.len() as u32);
        stream.extend(record(0, 4085, &longs(&[0, 0, earlier, directory, 1])));
    }
    let extraction =
        whole(compound(&[("Current User", &longs(&[0, 0, 0, 0, last_save])), ("PowerPoint Document", &stream)]));
    assert_eq!(sections(&extraction), [(Location::Slide(1), "# Top\n\n새\n\nnew")]);
}
