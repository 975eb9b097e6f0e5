//! Exports that other people published.

use autorag_sdk::testing::Host;
use serde_json::json;

use super::{complete, find, paths};
use crate::Discord;

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn every_message_of_the_public_exports_is_accounted_for() {
    let corpus = std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus");
    let mut host = Host::<Discord>::new(json!({"exportPath": format!("{corpus}/chat/discord")}));
    let receipt = complete(host.refresh());
    let indexed: u64 = host.documents().iter().map(|document| document.metadata["messages"].as_u64().unwrap()).sum();
    // Of 15 messages, one is there twice.
    assert_eq!((indexed, receipt.ignored["notice"], receipt.added), (10, 4, 6));

    let server = find(&host, "[Sticker] Laugh");
    assert_eq!(server.authors, ["Deleted User", "mlomb"]);
    assert_eq!(paths(&server.placement.scopes), ["channels/253601524398293010", "channels/general-chiptune"]);
    assert_eq!(find(&host, "honor nickname").authors, ["theplant", "lombi"]);
    assert_eq!(paths(&find(&host, "blah").placement.scopes), ["dms/530805775262679064", "dms/Someones name"]);
    assert_eq!(find(&host, "offline chat").created.unwrap().to_string(), "2023-01-06T14:03:03.853Z");
}
