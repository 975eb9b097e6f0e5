//! A channel's identity and scopes.

use std::collections::BTreeSet;

use autorag_sdk::{Document, Mode, Placement, Result, Scope, SyncRun, TimeRange, state};

use crate::Message;

const PLACEMENT_KEY: &str = "chat/placement";

type Decorator = Box<dyn Fn(Document, &Message) -> Document>;

/// A channel, room or direct chat, which makes the documents of its messages. It is one partition, and keeps what it
/// must remember in that partition's state, under `chat/`.
pub struct Channel {
    pub(crate) id: String,
    pub(crate) title: String,
    pub(crate) placement: Placement,
    pub(crate) decorator: Decorator,
}

impl Channel {
    /// A channel titled `#<name>`, with the scopes `<kind>/<name>` and `<kind>/<id>`.
    ///
    /// A name that could pass for another channel's id is written `name:<name>` in its scope, so that nobody can
    /// rename a channel into a grant by id.
    pub fn new(kind: &str, id: &str, name: &str) -> Self {
        let mut placement = Placement::default();
        if !name.is_empty() && name != id {
            let segment = if looks_like_an_id(name) { format!("name:{name}") } else { name.to_owned() };
            placement = placement.scope([kind, &segment]);
        }
        Self {
            id: id.to_owned(),
            title: format!("#{}", if name.is_empty() { id } else { name }),
            placement: placement.scope([kind, id]),
            decorator: Box::new(|document, _| document),
        }
    }

    /// Replaces what each document's title starts with.
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Adds a further scope, such as a category.
    pub fn scope(mut self, segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.placement = self.placement.scope(segments);
        self
    }

    /// Adds a scope that it once had, which counts for denials only.
    pub fn former_scope(mut self, segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.placement = self.placement.former_scope(segments);
        self
    }

    /// Sets what adds the service's link and metadata to each document. It is given the document's first message.
    pub fn decorate(mut self, decorator: impl Fn(Document, &Message) -> Document + 'static) -> Self {
        self.decorator = Box::new(decorator);
        self
    }

    /// Where its documents lie.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// Moves the partition's stored documents to the channel's present scopes, and remembers each scope that it ever
    /// had as a former one. Call it first in every sync.
    pub fn follow_renames(&mut self, run: &mut SyncRun) -> Result<()> {
        let previous: Option<Placement> = state::get(PLACEMENT_KEY)?;
        let earlier = previous.iter().flat_map(|previous| previous.former_scopes.iter().chain(&previous.scopes));
        let mut seen: BTreeSet<&Scope> = self.placement.scopes.iter().collect();
        let former = earlier.chain(&self.placement.former_scopes).filter(|scope| seen.insert(scope));
        self.placement.former_scopes = former.cloned().collect();
        let moved = previous.as_ref() != Some(&self.placement);
        // A crash can leave documents ahead of the state, so the slower cycles do not trust it.
        if moved || run.mode() != Mode::Incremental {
            let ids: Vec<String> = run.stored(TimeRange::ALL).into_iter().map(|item| item.id).collect();
            run.set_placement(&ids, &self.placement);
        }
        if moved { state::set(PLACEMENT_KEY, &self.placement) } else { Ok(()) }
    }
}

fn looks_like_an_id(name: &str) -> bool {
    name.len() >= 9
        && name.bytes().all(|byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())
        && name.bytes().any(|byte| byte.is_ascii_digit())
}
