//! The kinds of file that are Obsidian's own. Any other is an attachment.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Note,
    Canvas,
}

impl Format {
    pub fn of(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        let formats = [("md", Self::Note), ("markdown", Self::Note), ("canvas", Self::Canvas)];
        formats.into_iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|(_, format)| format)
    }
}
