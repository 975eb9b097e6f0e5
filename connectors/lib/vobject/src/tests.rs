use crate::to_text;

#[test]
fn an_event_reads_as_a_calendar_shows_it() {
    let calendar =
        b"BEGIN:VCALENDAR\r\nBEGIN:VTIMEZONE\r\nBEGIN:STANDARD\r\nDTSTART:16010101T030000\r\nEND:STANDARD\r\n\
        END:VTIMEZONE\r\nBEGIN:VEVENT\r\nSUMMARY:Caf\xC3\r\n \xA9\r\nDTSTART;TZID=\"W: Europe\":20260317T090000\r\n\
        ATTENDEE;CN=\"Reyl; Tomas\":mailto:t@example.org\r\nDESCRIPTION:one\\ntwo\\, three\r\n\
        BEGIN:VALARM\r\nDESCRIPTION:Reminder\r\nEND:VALARM\r\nEND:VEVENT\r\n";
    let text = "## Café\n\nStart: 2026-03-17 09:00 W: Europe\nAttendee: Reyl; Tomas <t@example.org>\n\none\ntwo, three";
    assert_eq!(to_text(calendar, None).unwrap(), text);
}

#[test]
fn an_old_phones_card_is_decoded_and_its_photo_and_key_are_left_out() {
    let card = "BEGIN:VCARD\nFN;CHARSET=UTF-8;ENCODING=QUOTED-PRINTABLE:=EA=B9=80=EB=AF=\n=B8=EB=9D=BC\n\
        item1.ADR:;;1 Quay\\; rear;Leeds\nPHOTO;ENCODING=b:AAAA\n BBBB\nKEY:secret\nEND:VCARD";
    let text = "## 김미라\n\nAddress: 1 Quay; rear, Leeds";
    assert_eq!(to_text(card.as_bytes(), None).unwrap(), text);
    let wide: Vec<u8> = format!("\u{FEFF}{card}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(to_text(&wide, None).unwrap(), text);
    assert_eq!(to_text(b"Begin: the plan", None), None);
}
