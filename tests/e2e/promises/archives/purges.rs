//! What is purged leaves no word behind, and never returns.

use super::*;
use crate::support::whole;

#[test]
fn a_purged_slack_conversation_returns_with_no_reply_earlier_line_or_deletion() {
    let workspace = workspace(json!({"slack": {"connector": {"exportPath": "slack"}}}));
    let old =
        [said(100, "walrus"), said(101, "narwhal"), said(300, "ocelot"), replied(300, 301, "lemur"), said(500, "kept")];
    write_slack(&workspace, "1", &old);
    workspace.refresh();
    purge(&workspace, "walrus");
    purge(&workspace, "ocelot");
    let words = ["walrus", "narwhal", "ocelot", "lemur"];
    assert_erased(&workspace, &words);

    let deletion = json!({"ts": ts(900), "subtype": "message_deleted", "deleted_ts": ts(100)});
    let news = [said(90, "earlier"), replied(101, 700, "answer"), replied(300, 800, "late"), deletion];
    write_slack(&workspace, "2", &[&old[..], &news].concat());
    assert_eq!(whole(workspace.refresh())["skipped"], 2);
    workspace.json(&["refresh", "--force"]);
    assert_eq!(texts(&workspace), ["answer", "earlier", "kept", "late"]);
    assert_erased(&workspace, &words);

    workspace.json(&["purge", "slack", "--readmit"]);
    workspace.json(&["refresh", "--force"]);
    assert_eq!(texts(&workspace), ["earlier", "kept", "narwhal | answer", "ocelot | lemur | late"]);
}

#[test]
fn a_purged_channel_or_instance_takes_only_new_messages() {
    for target in ["/slack/default/channels/general", "slack/default"] {
        let workspace = workspace(json!({"slack": {"connector": {"exportPath": "slack"}}}));
        write_slack(&workspace, "1", &[said(100, "walrus"), said(101, "narwhal")]);
        workspace.refresh();
        workspace.json(&["purge", "--yes", target]);
        write_slack(&workspace, "2", &[said(90, "earlier"), replied(101, 700, "answer")]);
        whole(workspace.refresh());
        assert_eq!(texts(&workspace), ["answer", "earlier"], "{target}");
        assert_erased(&workspace, &["walrus", "narwhal"]);
    }
}

#[test]
fn a_purged_kakaotalk_conversation_stays_out_of_a_renamed_room() {
    let workspace = workspace(json!({"kakao": {"connector": {"exportPath": "kakao"}}}));
    let old = [("1:00", "kept"), ("3:00", "walrus"), ("3:01", "narwhal")];
    write_kakao(&workspace, "1", "가족 4", &old);
    workspace.refresh();
    purge(&workspace, "walrus");
    write_kakao(&workspace, "2", "우리집 5", &[&old[..], &[("3:02", "later")]].concat());
    write_kakao(&workspace, "3", "우리집 6", &[("2:59", "earlier"), old[1]]);
    whole(workspace.refresh());
    workspace.json(&["refresh", "--force"]);
    assert_eq!(texts(&workspace), ["민수: earlier | 지아: later", "민수: kept"]);
    assert_erased(&workspace, &["walrus", "narwhal"]);
}

#[test]
fn a_purged_feed_item_leaves_no_word() {
    let workspace = workspace(json!({"rss": {"connector": {"feeds": [{"path": "town.xml"}]}}}));
    workspace.write("town.xml", feed(&["walrus", "kept"]));
    workspace.refresh();
    purge(&workspace, "walrus");
    workspace.json(&["refresh", "--force"]);
    assert_erased(&workspace, &["walrus"]);
}
