//! Reads a list, page by page.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use autorag_recipe_format::Paging;
use autorag_sdk::{Result, content_id, http::Response};
use minijinja::{
    Value,
    value::{Enumerator, Object, ObjectRepr},
};
use serde::{Deserialize, Serialize};

use crate::{
    jinja, request,
    scope::{Scope, clause},
    session::misfit,
};

/// Where a page is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Position {
    /// The parameter's value, or else the page's link.
    next: serde_json::Value,
    /// How many items came before.
    count: usize,
    /// A hash of the page before.
    previous: String,
}

/// A page's items, and where the next is.
pub type Page<T> = (Vec<T>, Option<Position>);

/// What a call of a request with `items` gives. Nothing is sent until it is read, so a sync can take it a page at a time.
#[derive(Debug)]
pub struct Listing {
    scope: Scope,
    key: String,
    whole: OnceLock<Result<Vec<Value>>>,
}

impl Listing {
    pub fn new(scope: Scope, key: &str) -> Self {
        Self { scope, key: key.to_owned(), whole: OnceLock::new() }
    }

    fn page(&self, position: Option<&Position>, is_kept: bool) -> Result<Page<Value>> {
        let (session, default) = (self.scope.session(), Paging::default());
        let spec = &session.job.recipe.requests[&self.key];
        let paging = spec.paging.as_ref().or(session.job.recipe.http.paging.as_ref()).unwrap_or(&default);
        let parameter = paging.param.as_deref().or(paging.offset.as_deref()).or(paging.page.as_deref());
        let is_connection = spec.graphql.is_some() && spec.paging.is_none() && parameter.is_none();
        let parameter = parameter.or(is_connection.then_some("after"));
        let next = position.map(|position| &position.next);
        let mut request = request::build(&self.scope, spec, parameter.zip(next))?;
        if let Some(link) = next.and_then(|next| next.as_str()).filter(|_| parameter.is_none()) {
            request.url = follow(&request.url, link, &session.base_url);
        }
        let response = if is_kept { session.send(&request)? } else { Arc::new(request.send()?) };
        let Some(scope) = request::read(&self.scope, spec, &response)? else {
            // A list that goes missing after its first page is not whole.
            return position
                .map_or(Ok(Page::default()), |_| Err(misfit(format!("a page of `{}` is missing", self.key))));
        };
        let expression = spec.items.as_deref().unwrap_or_default();
        let found = scope.evaluate(expression)?;
        let (list, cursor) = match is_connection {
            true => connection(&found).map_err(|what| scope.misfit(expression, what))?,
            false => (found, None),
        };
        let items = scope.elements(expression, &list)?;
        let hash = content_id([serde_json::to_vec(&Vec::from_iter(items.iter().map(identity)))?]);
        if !items.is_empty() && position.is_some_and(|position| position.previous == hash) {
            return Err(scope.misfit(expression, "the service gave the same page twice; check `paging`"));
        }
        let count = position.map_or(0, |position| position.count) + items.len();
        let scope = scope.with("items", items.clone().into()).with("count", count.into());
        let next = match paging {
            Paging { last: Some(last), .. } if scope.holds(Some(last))? => None,
            _ if is_connection => cursor,
            Paging { link: Some(next), .. } | Paging { cursor: Some(next), .. } => {
                Some(scope.evaluate(next)?).filter(|next| jinja::text(next).is_some())
            }
            _ if parameter.is_some() && items.is_empty() => None,
            Paging { offset: Some(_), .. } => Some(count.into()),
            Paging { page: Some(_), first, .. } => {
                Some((next.and_then(|next| next.as_u64()).or(*first).unwrap_or(1) + 1).into())
            }
            _ => Response::link(&response, "next").map(Value::from),
        };
        let next = next.map(|next| scope.json(&next)).transpose()?;
        Ok((items, next.map(|next| Position { next, count, previous: hash })))
    }

    fn items(&self) -> &[Value] {
        let whole = self.whole.get_or_init(|| {
            let mut all = Vec::new();
            each_page(|position| self.page(position, true).map(|(items, next)| (all.extend(items), next).1))?;
            Ok(all)
        });
        whole.as_deref().inspect_err(|&failure| self.scope.session().defer(failure.clone())).unwrap_or_default()
    }
}

impl Object for Listing {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.items().get(key.as_usize()?).cloned()
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.items().len())
    }
}

/// A scope for each item on one page of a loop. What is not a request's list is one page.
pub fn page_of(scope: &Scope, first_loop: &str, position: Option<&Position>) -> Result<Page<Scope>> {
    let (name, expression) = clause(first_loop)?;
    let list = scope.evaluate(expression)?;
    let (items, next) = match list.downcast_object_ref::<Listing>() {
        Some(listing) => listing.page(position, false)?,
        None => (scope.elements(expression, &list)?, None),
    };
    Ok((items.into_iter().map(|item| scope.with(name, item)).collect(), next))
}

/// Calls `read` for the first page, and for each that it names. Returns how many there were.
pub fn each_page(mut read: impl FnMut(Option<&Position>) -> Result<Option<Position>>) -> Result<usize> {
    let (mut position, mut followed) = (None, HashSet::new());
    while let Some(next) = read(position.as_ref())? {
        next.check_new(&mut followed)?;
        position = Some(next);
    }
    Ok(followed.len() + 1)
}

impl Position {
    /// Fails if pages lead in a circle.
    pub fn check_new(&self, followed: &mut HashSet<String>) -> Result<()> {
        // Some services keep one cursor for a whole list, so the page before counts too.
        let is_new = followed.insert(format!("{} {}", self.next, self.previous));
        if is_new { Ok(()) } else { Err(misfit("the next page is one that has been read; check `paging`")) }
    }
}

/// What tells an item from others. The rest of it, such as a signed address, may differ from one answer to the next.
pub fn identity(item: &Value) -> Value {
    item.get_attr("id").ok().filter(|id| jinja::text(id).is_some()).unwrap_or_else(|| item.clone())
}

/// The nodes of a GraphQL connection, and the cursor after them.
fn connection(value: &Value) -> Result<(Value, Option<Value>), &'static str> {
    let field = |value: &Value, name: &str| value.get_attr(name).unwrap_or_default();
    let (nodes, page) = (field(value, "nodes"), field(value, "pageInfo"));
    match (bool::try_from(field(&page, "hasNextPage")), field(&page, "endCursor")) {
        (Ok(false), _) => Ok((nodes, None)),
        (Ok(true), cursor) if cursor.is_true() => Ok((nodes, Some(cursor))),
        _ => Err(
            "expected a connection with `pageInfo { hasNextPage endCursor }`; for a list without pages, write `paging: {}`",
        ),
    }
}

/// The address of the next page. Behind a proxy, a server's links often have another origin or prefix than we know it by.
fn follow(first: &str, link: &str, base_url: &str) -> String {
    let (path, _) = first.split_once('?').unwrap_or((first, ""));
    let (link_path, query) = link.split_once('?').unwrap_or((link, ""));
    let ending = |path: &str| path.trim_end_matches('/').rsplit('/').next().map(str::to_owned);
    match link {
        _ if !query.is_empty() && (link_path.is_empty() || ending(link_path) == ending(path)) => {
            format!("{path}?{query}")
        }
        _ if link.contains("://") => link.to_owned(),
        _ => autorag_sdk::http::join(base_url, link),
    }
}
