//! Finds the mistakes that a recipe's shape does not show: in its templates' syntax and names, and in its requests.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use autorag_recipe_format::{Comprehension, Paging, Recipe, Request, syntax};
use minijinja::Environment;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Mistake, lines::Lines};

/// Jinja's compiler recurses along a chain such as `1 + 1 + …`, so a template's length bounds the stack that it needs.
const MAX_TEMPLATE_BYTES: usize = 16 << 10;
pub(crate) const STACK_BYTES: usize = MAX_TEMPLATE_BYTES * 4096;

const GLOBALS: [&str; 7] = ["settings", "since", "now", "fail", "range", "dict", "namespace"];
const OF_AN_ANSWER: &[&str] = &["answer", "status", "headers"];
const OF_A_PAGE: &[&str] = &["answer", "status", "headers", "items", "count"];

/// The keys that take an expression, and the further names that it sees.
const EXPRESSIONS: [(&str, &[&str]); 9] = [
    ("if", &[]),
    ("login", &[]),
    ("deleted", &[]),
    ("gone", &["id"]),
    ("items", OF_AN_ANSWER),
    ("rateLimited", OF_AN_ANSWER),
    ("cursor", OF_A_PAGE),
    ("link", OF_A_PAGE),
    ("last", OF_A_PAGE),
];

/// The keys whose values are the recipe's own structure. Below any other, a key is only the author's data.
const BLOCKS: [&str; 6] = ["paging", "people", "attachments", "file", "members", "http"];

/// The keys whose values are no templates.
const PLAIN: [&str; 3] = ["allow", "others", "base"];

/// What was learnt of the templates.
#[derive(Default)]
pub(crate) struct Templates {
    pub lines: BTreeMap<String, u64>,
    pub uses_since: bool,
}

struct Checker<'a> {
    recipe: &'a Recipe,
    lines: &'a Lines,
    /// The names that every template sees.
    globals: BTreeSet<&'a str>,
    found: Templates,
}

type Checked = Result<(), Mistake>;

pub(crate) fn check(recipe: &Recipe, tree: &Value, lines: &Lines) -> Result<Templates, Mistake> {
    let mut checker = Checker { recipe, lines, globals: GLOBALS.into(), found: Templates::default() };
    let mut callables = Vec::new();
    for section in ["requests", "functions"] {
        for (key, body) in tree[section].as_object().into_iter().flatten() {
            let place = format!("{section}.{key}");
            let advice = "write a name and its parameters, as in `comments(issue)` or `issues()`";
            let (name, parameters) = syntax::signature(key).ok_or_else(|| lines.mistake(&place, advice))?;
            checker.check_unused(&place, name)?;
            checker.globals.insert(name);
            callables.push((place, body, parameters, section == "requests"));
        }
    }
    for (place, body, parameters, is_request) in callables {
        parameters.iter().try_for_each(|name| checker.check_unused(&place, name))?;
        checker.walk(&place, body, &parameters, is_request)?;
    }
    checker.walk("http", &tree["http"], &[], true)?;
    checker.expression("login", &tree["login"], &[])?;
    checker.walk("partitions", &tree["partitions"], &[], true)?;
    checker.walk("audiences", &tree["audiences"], &[], true)?;
    let loops = recipe.partitions.iter().flat_map(|partitions| partitions.each().loops);
    let names: Vec<&str> = loops.filter_map(|text| Some(syntax::clause(text)?.0)).collect();
    checker.walk("documents", &tree["documents"], &names, true)?;

    check_structure(recipe).map_err(|(place, message)| lines.mistake(&place, message))?;
    Ok(checker.found)
}

impl<'a> Checker<'a> {
    fn walk(&mut self, place: &str, value: &'a Value, names: &[&'a str], is_block: bool) -> Checked {
        match value {
            Value::String(text) => self.check_names(place, text, names, |jinja, text| {
                Ok(jinja.template_from_str(text)?.undeclared_variables(true))
            }),
            Value::Array(list) => (0..)
                .zip(list)
                .try_for_each(|(index, element)| self.walk(&format!("{place}[{index}]"), element, names, is_block)),
            Value::Object(map) if is_block => self.block(place, map, names),
            Value::Object(map) if syntax::is_comprehension(map) => {
                Comprehension::deserialize(value).map_err(|error| self.lines.mistake(place, error.to_string()))?;
                self.block(place, map, names)
            }
            Value::Object(map) => {
                map.iter().try_for_each(|(key, value)| self.walk(&format!("{place}.{key}"), value, names, false))
            }
            _ => Ok(()),
        }
    }

    fn block(&mut self, place: &str, map: &'a Map<String, Value>, outer: &[&'a str]) -> Checked {
        let mut names = outer.to_vec();
        let loops = map.get("for").map(|loops| loops.as_array().map_or(std::slice::from_ref(loops), Vec::as_slice));
        for (index, text) in loops.into_iter().flatten().filter_map(Value::as_str).enumerate() {
            let place = format!("{place}.for[{index}]");
            let advice = "write `NAME in LIST`, as in `issue in issues()`";
            let (name, list) = syntax::clause(text).ok_or_else(|| self.lines.mistake(&place, advice))?;
            self.check_unused(&place, name)?;
            self.check_expression(&place, list, &names)?;
            names.push(name);
        }
        for (key, value) in map.iter().filter(|(key, _)| *key != "for" && !PLAIN.contains(&key.as_str())) {
            let place = format!("{place}.{key}");
            match EXPRESSIONS.iter().find(|(name, _)| name == key) {
                // The partition is no longer listed, so its loops' names have no values.
                Some((_, more)) if key == "gone" => self.expression(&place, value, more)?,
                Some((_, more)) => self.expression(&place, value, &[&names[..], more].concat())?,
                None => self.walk(&place, value, &names, BLOCKS.contains(&key.as_str()))?,
            }
        }
        Ok(())
    }

    fn expression(&mut self, place: &str, value: &'a Value, names: &[&str]) -> Checked {
        value.as_str().map_or(Ok(()), |text| self.check_expression(place, text, names))
    }

    fn check_expression(&mut self, place: &str, text: &'a str, names: &[&str]) -> Checked {
        if text.trim_start().starts_with("{{") {
            return Err(self.lines.mistake(place, "this is an expression; leave out the `{{` and `}}`"));
        }
        self.check_names(place, text, names, |jinja, text| {
            Ok(jinja.compile_expression(text)?.undeclared_variables(true))
        })
    }

    fn check_names(
        &mut self,
        place: &str,
        text: &str,
        names: &[&str],
        find_used: impl for<'t> FnOnce(&Environment<'t>, &'t str) -> Result<HashSet<String>, minijinja::Error>,
    ) -> Checked {
        if text.len() > MAX_TEMPLATE_BYTES {
            let advice = format!("a template may have {} KiB; move parts to `functions`", MAX_TEMPLATE_BYTES >> 10);
            return Err(self.lines.mistake(place, advice));
        }
        let line = self.lines.of(place);
        // A text of several lines starts below its key.
        let mistake = |within: usize, message: String| Mistake {
            line: if text.contains('\n') { line + within as u64 } else { line },
            message,
        };
        // Compiling works out constants, and a product of them can fill the memory. A sum has the same syntax and names.
        let tame = text.replace("**", "+").replace('*', "+");
        let used = find_used(&Environment::empty(), &tame).map_err(|error| {
            mistake(error.line().unwrap_or(1), format!("{}: {}", error.kind(), error.detail().unwrap_or_default()))
        })?;
        for path in &BTreeSet::from_iter(used) {
            let (name, known): (&str, Vec<&str>) = match path.split('.').collect::<Vec<_>>()[..] {
                ["settings", name, ..] => {
                    (name, self.recipe.settings.keys().map(String::as_str).chain(["baseUrl"]).collect())
                }
                [name, ..] => (name, self.globals.iter().chain(names).copied().collect()),
                [] => continue,
            };
            if !known.contains(&name) {
                let nearest = known.iter().min_by_key(|known| strsim::damerau_levenshtein(name, known));
                let advice = match nearest.filter(|nearest| strsim::damerau_levenshtein(name, nearest) <= 2) {
                    Some(nearest) => format!("did you mean `{nearest}`?"),
                    None => format!("here you can use {}", known.join(", ")),
                };
                let within = text.lines().position(|line| line.contains(path)).unwrap_or(0) + 1;
                return Err(mistake(within, format!("`{name}` is unknown; {advice}")));
            }
            self.found.uses_since |= path == "since";
        }
        // Jinja does not count a name that is sliced as used.
        self.found.uses_since |= text.contains("since[");
        self.found.lines.entry(text.to_owned()).or_insert(line);
        Ok(())
    }

    fn check_unused(&self, place: &str, name: &str) -> Checked {
        if self.globals.contains(name) {
            return Err(self.lines.mistake(place, format!("the name `{name}` is taken; choose another")));
        }
        Ok(())
    }
}

/// The error has the place and the advice.
fn check_structure(recipe: &Recipe) -> Result<(), (String, &'static str)> {
    let at =
        |place: &str, advice: Option<&'static str>| advice.map_or(Ok(()), |advice| Err((place.to_owned(), advice)));
    at("http.paging", recipe.http.paging.as_ref().and_then(paging_mistake))?;
    for (key, request) in &recipe.requests {
        at(&format!("requests.{key}"), request_mistake(request))?;
        at(&format!("requests.{key}.paging"), request.paging.as_ref().and_then(paging_mistake))?;
    }
    at("documents", recipe.documents.is_empty().then_some("give at least one block"))?;
    for (index, block) in recipe.documents.iter().enumerate() {
        let place = format!("documents[{index}]");
        at(&place, block.each().loops.is_empty().then_some("say what to list, as in `for: issue in issues()`"))?;
        at(&place, block.attachments.iter().chain(&block.file).find_map(|files| path_mistake(&files.get)))?;
        let is_unmatched = block.audiences.is_null() != recipe.audiences.is_empty();
        let advice = "give `audiences` both in each block of documents and at the top level, or in neither";
        at(&place, is_unmatched.then_some(advice))?;
    }
    Ok(())
}

fn request_mistake(request: &Request) -> Option<&'static str> {
    match (&request.get, &request.post) {
        (Some(_), None) if request.graphql.is_some() || !request.body.is_empty() => {
            Some("`graphql` and `body` need `post` in place of `get`")
        }
        _ if request.paging.is_some() && request.items.is_none() => Some("`paging` needs `items`, where the list is"),
        _ if request.graphql.is_none() && !request.variables.is_empty() => Some("`variables` need `graphql`"),
        (Some(path), None) | (None, Some(path)) => path_mistake(path),
        _ => Some("give either `get` or `post`"),
    }
}

fn path_mistake(path: &str) -> Option<&'static str> {
    if path.contains("{%") {
        return Some("a path may have `{{ … }}`, but no `{% … %}`; use two requests");
    }
    let advice = "a path starts with `/`, and lies below `baseUrl`; for another server, see `http.others`";
    (!path.starts_with('/') && !path.starts_with("{{")).then_some(advice)
}

fn paging_mistake(paging: &Paging) -> Option<&'static str> {
    if [&paging.link, &paging.cursor, &paging.offset, &paging.page].into_iter().flatten().count() > 1 {
        return Some("give only one of `link`, `cursor`, `offset` and `page`");
    }
    (paging.cursor.is_some() != paging.param.is_some()).then_some("`cursor` and `param`, which takes it, go together")
}
