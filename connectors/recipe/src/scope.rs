//! Works out templates and expressions, with the names that are known at one place in a recipe.

use std::{collections::BTreeMap, fmt::Display, sync::Arc};

use autorag_recipe_format::{Comprehension, Each, Template, syntax};
use autorag_sdk::{Error, ErrorKind, Result, Timestamp};
use minijinja::{
    Value,
    value::{Object, Serde, ValueKind},
};
use serde::Deserialize;

use crate::{
    jinja::{self, Mode},
    session::{Session, misfit},
};

pub type Variables = BTreeMap<String, Value>;

#[derive(Clone, Debug)]
pub struct Scope {
    session: Arc<Session>,
    variables: Variables,
    mode: Mode,
    /// How many calls lead here.
    depth: usize,
}

impl Object for Scope {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        self.variables.get(name).cloned().or_else(|| self.session.global(name, self))
    }
}

impl Scope {
    pub fn new(session: Arc<Session>) -> Self {
        Self { session, variables: Variables::new(), mode: Mode::Lenient, depth: 0 }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn variables(&self) -> &Variables {
        &self.variables
    }

    pub fn is_exact(&self) -> bool {
        self.mode != Mode::Lenient
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn with(&self, name: &str, value: Value) -> Self {
        let mut scope = self.clone();
        scope.variables.insert(name.to_owned(), value);
        scope
    }

    pub fn in_mode(&self, mode: Mode) -> Self {
        Self { mode, ..self.clone() }
    }

    /// The scope of something that is called from here. It is as exact as its caller, who does any encoding.
    pub fn callee(&self, variables: Variables) -> Self {
        let mode = if self.mode == Mode::Path { Mode::Exact } else { self.mode };
        Self { session: Arc::clone(&self.session), variables, mode, depth: self.depth + 1 }
    }

    /// An error that names the line of a template.
    pub fn misfit(&self, source: &str, what: impl Display) -> Error {
        match self.session.job.lines.get(source) {
            Some(line) => misfit(format!("line {line} of the recipe: {what}")),
            None => misfit(format!("`{source}` in the recipe: {what}")),
        }
    }

    /// A request that failed on the way counts, whatever Jinja made of it.
    fn settle<T>(&self, source: &str, outcome: Result<T, minijinja::Error>) -> Result<T> {
        self.session.take_failure()?;
        outcome.map_err(|error| match error.detail() {
            Some(detail) => self.misfit(source, format_args!("{}: {detail}", error.kind())),
            None => self.misfit(source, error.kind()),
        })
    }

    pub fn evaluate(&self, expression: &str) -> Result<Value> {
        self.evaluate_part(expression, expression)
    }

    fn evaluate_part(&self, expression: &str, source: &str) -> Result<Value> {
        let compiled = self.mode.jinja().compile_expression_owned(expression.to_owned());
        self.settle(source, compiled.and_then(|compiled| compiled.eval(Value::from_object(self.clone()))))
    }

    pub fn render(&self, source: &str) -> Result<String> {
        self.settle(source, self.mode.jinja().render_str(source, Value::from_object(self.clone())))
    }

    /// Whether a condition is true, or there is none.
    pub fn holds(&self, condition: Option<&str>) -> Result<bool> {
        let Some(condition) = condition else { return Ok(true) };
        let value = self.evaluate(condition)?;
        let is_known = !self.is_exact() || !value.is_undefined();
        self.settle(condition, is_known.then(|| value.is_true()).ok_or_else(|| jinja::invalid("a value is missing")))
    }

    pub fn check_login(&self) -> Result<()> {
        match self.holds(self.session.job.recipe.login.as_deref())? {
            true => Ok(()),
            false => Err(Error::new(ErrorKind::Auth, "the recipe's `login` is not true").reason("anonymous")),
        }
    }

    pub fn value(&self, template: &Template) -> Result<Value> {
        match template {
            Template::String(source) => match syntax::sole_expression(source) {
                Some(expression) => self.evaluate_part(expression, source),
                None => Ok(self.render(source)?.into()),
            },
            Template::Array(list) => list.iter().map(|element| self.value(element)).collect(),
            Template::Object(map) if syntax::is_comprehension(map) => {
                let list = Comprehension::deserialize(template)?;
                self.each(list.each())?.iter().map(|scope| scope.value(&list.value)).collect()
            }
            Template::Object(map) => self.map(map).map(Value::from_pairs),
            literal => Ok(Serde(literal).into()),
        }
    }

    pub fn map<'a>(&self, map: impl IntoIterator<Item = (&'a String, &'a Template)>) -> Result<Variables> {
        map.into_iter().map(|(key, template)| Ok((key.clone(), self.value(template)?))).collect()
    }

    pub fn json(&self, value: &Value) -> Result<serde_json::Value> {
        let json = serde_json::to_value(value)?;
        self.session.take_failure().map(|()| json)
    }

    /// A template's text, unless that is empty.
    pub fn text(&self, template: &Template) -> Result<Option<String>> {
        let text = jinja::text(&self.value(template)?);
        self.session.take_failure().map(|()| text)
    }

    pub fn required(&self, template: &Template) -> Result<String> {
        self.text(template)?.ok_or_else(|| self.misfit(&source_of(template), "it is missing or empty"))
    }

    /// The texts in a template and in the lists within it.
    pub fn texts(&self, template: &Template) -> Result<Vec<String>> {
        match template {
            Template::Null => Ok(Vec::new()),
            Template::Array(list) => Ok(list.iter().map(|part| self.texts(part)).collect::<Result<Vec<_>>>()?.concat()),
            _ => {
                let mut texts = Vec::new();
                let outcome = self.flatten(&self.value(template)?, &mut texts);
                self.settle(&source_of(template), outcome).map(|()| texts)
            }
        }
    }

    fn flatten(&self, value: &Value, texts: &mut Vec<String>) -> Result<(), minijinja::Error> {
        if is_list(value) {
            return value.try_iter()?.checked().try_for_each(|element| self.flatten(&element?, texts));
        }
        match jinja::text(value) {
            None if self.is_exact() => return Err(jinja::invalid("a value is missing or empty")),
            text => texts.extend(text),
        }
        Ok(())
    }

    pub fn time(&self, template: &Template) -> Result<Option<Timestamp>> {
        self.settle(&source_of(template), jinja::time(&self.value(template)?))
    }

    /// The elements of what an expression gave.
    pub fn elements(&self, expression: &str, value: &Value) -> Result<Vec<Value>> {
        if !is_list(value) {
            return Err(self.misfit(expression, format_args!("`{expression}` is {}, and not a list", value.kind())));
        }
        self.settle(expression, value.try_iter().and_then(|elements| elements.checked().collect()))
    }

    /// A scope for each round of these loops.
    pub fn loops(&self, loops: &[String]) -> Result<Vec<Self>> {
        let Some((first, inner)) = loops.split_first() else { return Ok(vec![self.clone()]) };
        let (name, list) = clause(first)?;
        let mut scopes = Vec::new();
        for element in self.elements(list, &self.evaluate(list)?)? {
            scopes.extend(self.with(name, element).loops(inner)?);
        }
        Ok(scopes)
    }

    /// A scope for each round of a block's loops in which its condition holds.
    pub fn each(&self, each: Each<'_>) -> Result<Vec<Self>> {
        let kept = |scope: Self| scope.holds(each.condition).map(|holds| holds.then_some(scope)).transpose();
        self.loops(each.loops)?.into_iter().filter_map(kept).collect()
    }
}

pub fn clause(text: &str) -> Result<(&str, &str)> {
    syntax::clause(text).ok_or_else(|| misfit(format!("`{text}` is not `NAME in LIST`")))
}

fn is_list(value: &Value) -> bool {
    matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
}

fn source_of(template: &Template) -> String {
    template.as_str().or(template["value"].as_str()).map_or_else(|| template.to_string(), str::to_owned)
}
