//! Tables of passwords, as password managers, browsers and cloud consoles export them and as people keep them.

use super::names::Name;

/// Headings of the column with the secrets, in lower case and without punctuation.
const SECRET_COLUMNS: &str = "password passwords loginpassword consolepassword pwd pw passwort kennwort motdepasse \
    contraseña senha wachtwoord пароль 비밀번호 패스워드 암호 パスワード 密码 secretaccesskey";

/// Headings of a column that says what the secrets open.
const ACCOUNT_COLUMNS: &str = "username loginusername loginname login user userid id account email url loginuri \
    website site service name title benutzername identifiant usuario логин 아이디 계정 사이트 ユーザー名 用户名 accesskeyid";

/// A spreadsheet may have a title above its headings.
const MAX_HEADING_ROW: usize = 5;
const MAX_HEADING_BYTES: usize = 2000;

/// Whether the text starts with such a table's headings and goes on.
pub(super) fn has_passwords(name: &Name, text: &str) -> bool {
    let rows = if name.is_table() { MAX_HEADING_ROW } else { 1 };
    let mut with_next = text.lines().zip(text.lines().skip(1)).take(rows);
    with_next.any(|(row, _)| is_heading(row))
}

fn is_heading(row: &str) -> bool {
    // A Markdown table starts with a bar, and belongs to a note.
    if row.len() > MAX_HEADING_BYTES || row.starts_with('|') {
        return false;
    }
    let plain = |cell: &str| cell.to_lowercase().replace(|character: char| !character.is_alphanumeric(), "");
    let cells: Vec<String> = row.split(['|', ',', ';', '\t']).map(plain).collect();
    let has = |headings: &str| headings.split(' ').any(|heading| cells.iter().any(|cell| cell == heading));
    has(SECRET_COLUMNS) && has(ACCOUNT_COLUMNS)
}
