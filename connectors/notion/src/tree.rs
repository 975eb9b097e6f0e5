//! Where each page lies: `pages/<ancestors…>/<title>`, and `pages/<id>` or `databases/<id>` for each of them.

use autorag_sdk::Result;
pub use autorag_tree::{children, place, place_parent};
use serde::{Deserialize, Serialize};

use crate::id;

pub type Node = autorag_tree::Node<Kind>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    #[default]
    Page,
    Database,
    /// A teamspace in an export, which has a name and no id.
    Folder,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Page => "page",
            Self::Database => "database",
            Self::Folder => "folder",
        }
    }
}

impl autorag_tree::Kind for Kind {
    const ROOT: &str = "pages";

    fn collection(self) -> Option<&'static str> {
        match self {
            Self::Page => Some("pages"),
            Self::Database => Some("databases"),
            Self::Folder => None,
        }
    }

    fn is_leaf(self) -> bool {
        self == Self::Page
    }

    fn tidy(name: &str) -> String {
        title(name)
    }

    fn could_pass_for_an_id(name: &str) -> bool {
        id::parse(name).is_some()
    }
}

/// A title on one line, as Notion shows it.
pub fn title(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    if words.is_empty() { "Untitled".to_owned() } else { words.join(" ") }
}

pub fn get(id: &str) -> Result<Option<Node>> {
    autorag_tree::get(id)
}
