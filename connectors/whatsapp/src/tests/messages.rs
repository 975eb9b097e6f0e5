//! People's words, and the app's.

use super::*;

#[test]
fn android_has_its_words_without_the_apps() {
    let mut rig = Rig::new();
    let lines = [
        "Messages and calls are end-to-end encrypted.",
        "Ava changed the subject to \"Roof: 2024\"",
        "Ava: one\n\ntwo: three\n18/03/24 10:00 - 11:00 suits me\n[18/03/24, 09:00:00] Ben: pasted",
        "Ava: <Media omitted>",
        "Ava: <Без медиафайлов>\ncaption",
        "Ava: IMG-20240318-WA0001.jpg (αρχείο)",
        "Ava: <L>Lease.pdf (fișier atașat)\nsigned",
        "Ava: plan.pdf (second try)",
        "Ava: <br>",
        "Ava: see <Roof Plan>",
        "Ava: This message was deleted",
        "\u{202A}+44 20 7946 0000\u{202C}: on Tuesday <Diese Nachricht wurde bearbeitet.>",
    ];
    let receipt = rig.add(CHAT, marked(&lines.map(|line| format!("18/03/2024, 10:00 - {line}\n")).concat()));
    let expected = "Ava: one | two: three\n18/03/24 10:00 - 11:00 suits me\n[18/03/24, 09:00:00] Ben: pasted | \
                    Ava: caption | Ava: Lease.pdf\nsigned | Ava: plan.pdf (second try) | Ava: <br> | \
                    Ava: see <Roof Plan> | +44 20 7946 0000: on Tuesday";
    assert_eq!(rig.text(), expected);
    assert_eq!(receipt.ignored, [("no-text".to_owned(), 2), ("notice".to_owned(), 3)].into());
}

#[test]
fn ios_has_its_words_without_the_apps() {
    let mut rig = Rig::new();
    let lines = [
        ("", "Roof: <L>Ava added you"),
        ("<L>", "Ava: <L>Bild weggelassen"),
        ("<L>", "Ava: caption <L>image omitted"),
        ("<L>", "Ava: Lease.pdf • <L>2 pages <L>document omitted"),
        ("<L>", "Ava: <L><pièce jointe : 00000042-Ben.vcf>"),
        ("", "Ava: <L>Location: https://maps.example/?q=1,2"),
        ("", "Ava: <L>POLL:\nWhen?\n<L>OPTION: Monday (2 votes)"),
        ("", "~\u{202F}Ben: on Tuesday <L><Tämä viesti on uusi>"),
        ("", "Dana: <R>שלום"),
    ];
    let lines = lines.map(|(mark, line)| format!("{mark}[18/03/2024, 10:00:00] {line}\r\n"));
    let receipt = rig.add(CHAT, marked(&lines.concat()));
    let expected = "Ava: caption | Ava: Lease.pdf • 2 pages | Ava: Ben.vcf | Ava: Location: https://maps.example/?q=1,2 | \
                    Ava: POLL:\nWhen?\nOPTION: Monday | Ben: on Tuesday | Dana: שלום";
    assert_eq!(rig.text(), expected);
    assert_eq!(receipt.ignored, [("no-text".to_owned(), 1), ("notice".to_owned(), 1)].into());
}

#[test]
fn however_a_file_was_saved_again_it_reads_the_same() {
    let clean = "18/03/2024, 10:00 - Zoë: one\ntwo\n18/03/2024, 10:01 - Ben: three\n";
    let utf16: Vec<u8> = format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), format!("\u{FEFF}My chat\n\n{clean}")];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(Rig::with(CHAT, bytes).text(), "Zoë: one\ntwo | Ben: three");
    }
}
