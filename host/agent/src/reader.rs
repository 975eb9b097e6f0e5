//! A caller's view, with the tools as its methods.

use std::ops::Deref;

use autorag_search::View;

/// One caller's [`View`] of the stores. Each reading tool is one of its methods.
#[derive(Clone)]
pub struct Reader {
    pub(crate) view: View,
}

impl From<View> for Reader {
    fn from(view: View) -> Self {
        Self { view }
    }
}

impl Deref for Reader {
    type Target = View;

    fn deref(&self) -> &View {
        &self.view
    }
}
