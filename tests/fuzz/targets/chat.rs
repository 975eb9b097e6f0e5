//! Exports of Slack, Discord, KakaoTalk, WhatsApp and Telegram, with their markup.
#![no_main]

use autorag_fuzz::{check_refreshes, files, first_line, folder_of};
use autorag_sdk::{Connector, testing::Host};
use fuzzed_discord::Discord;
use fuzzed_kakao::Kakao;
use fuzzed_slack::Slack;
use fuzzed_telegram::Telegram;
use fuzzed_whatsapp::WhatsApp;
use serde_json::json;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match first_line(input) {
    ("slack", bytes) => export::<Slack>(bytes),
    ("discord", bytes) => export::<Discord>(bytes),
    ("kakao", bytes) => export::<Kakao>(bytes),
    ("whatsapp", bytes) => export::<WhatsApp>(bytes),
    ("telegram", bytes) => export::<Telegram>(bytes),
    ("mrkdwn", bytes) => mrkdwn(&String::from_utf8_lossy(bytes)),
    _ => {}
});

fn export<C: Connector>(bytes: &[u8]) {
    let folder = folder_of(&files(bytes));
    check_refreshes(&mut Host::<C>::new(json!({"exportPath": folder.path()})));
}

/// Few mutations of an export leave it JSON, so here the markup alone varies. No markup costs another message.
fn mrkdwn(text: &str) {
    let said = |ts: &str, text: &str| json!({"ts": ts, "user": "U1", "text": text});
    let day = json!([said("1772409600.000100", text), said("1772409601.000100", "sound")]).to_string();
    let channels = br#"[{"id": "C1", "name": "general"}]"#;
    let folder = folder_of(&[("channels.json", channels), ("general/2026-03-02.json", day.as_bytes())]);
    let mut host = Host::<Slack>::new(json!({"exportPath": folder.path()}));
    assert!(host.refresh().complete());
    assert!(host.documents().iter().any(|document| document.text.ends_with("sound")));
}
