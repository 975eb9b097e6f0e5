//! What the app itself writes among the messages.

const ENDINGS: [&str; 11] = [
    "님이 들어왔습니다.",
    "님이 나갔습니다.",
    "님을 초대했습니다.",
    "님을 초대하였습니다.",
    "님을 내보냈습니다.",
    " joined this chatroom.",
    " left this chatroom.",
    " has been removed from this chatroom.",
    "님이 부방장이 되었습니다.",
    "님이 부방장에서 해제되었습니다.",
    "채팅방 관리자가 메시지를 가렸습니다.",
];

const DELETIONS: [&str; 4] = [
    "삭제된 메시지입니다.",
    "메시지가 삭제되었습니다.",
    "The message has been deleted.",
    "This message has been deleted.",
];

/// Whether a text is a notice of joining, leaving or deleting, and nothing more.
pub fn is_notice(text: &str) -> bool {
    is_deletion(text) || (!text.contains('\n') && ENDINGS.iter().any(|ending| text.ends_with(ending)))
}

/// Whether a text stands in place of a deleted message.
pub fn is_deletion(text: &str) -> bool {
    DELETIONS.contains(&text)
}

/// Like [`is_notice`], for a text that has no sender and thus cannot be somebody's own sentence.
pub fn is_unsigned_notice(text: &str) -> bool {
    is_notice(text) || (!text.contains('\n') && text.contains(" invited "))
}
