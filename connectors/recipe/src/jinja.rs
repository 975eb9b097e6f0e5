//! Jinja as recipes have it: how values are printed, and the further filters.

use std::{borrow::Cow, sync::LazyLock};

use autorag_sdk::{Timestamp, html, http::encode, json};
use minijinja::{
    Environment, Error, ErrorKind, State, UndefinedBehavior, Value, filters,
    syntax::SyntaxConfig,
    value::{Rest, ValueKind, ValueOrKwargs},
};

/// What a missing value does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It is empty text.
    Lenient,
    /// It is an error, even in a condition.
    Exact,
    /// The same, and each value is encoded as a segment.
    Path,
}

impl Mode {
    pub fn jinja(self) -> &'static Environment<'static> {
        static ALL: LazyLock<[Environment<'static>; 3]> =
            LazyLock::new(|| [Mode::Lenient, Mode::Exact, Mode::Path].map(environment));
        &ALL[self as usize]
    }
}

fn environment(mode: Mode) -> Environment<'static> {
    let mut jinja = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    jinja.set_syntax(syntax.unwrap_or_default());
    jinja.set_undefined_behavior(match mode {
        Mode::Lenient => UndefinedBehavior::Chainable,
        Mode::Exact | Mode::Path => UndefinedBehavior::Strict,
    });
    jinja.set_formatter(move |output, _, value| {
        let printed = match (mode, text(value)) {
            (Mode::Lenient, text) => text.unwrap_or_default(),
            (Mode::Path, Some(text)) if text == "." || text == ".." => return Err(invalid("a segment is only dots")),
            (Mode::Path, Some(text)) if !value.is_safe() => encode(&text),
            (Mode::Exact, None) if value.as_str().is_some() => String::new(),
            (_, text) => text.ok_or_else(|| invalid("a value is missing"))?,
        };
        Ok(output.write_str(&printed)?)
    });
    jinja.add_filter("html", |value: &Value| text(value).map(|markup| html::to_text(&markup)).unwrap_or_default());
    jinja
        .add_filter("seconds", |value: &Value| Ok::<_, Error>(time(value)?.map(|time| time.millis().div_euclid(1000))));
    jinja.add_filter("fromjson", |value: &Value| json::parse(value.to_string()).unwrap_or(Value::from(())));
    jinja.add_filter("date", date);
    jinja.add_filter("matches", matches);
    // Jinja's own is for HTML: it writes `'` and `&` as escapes, which query languages do not read.
    jinja.add_filter("tojson", |value: &Value| serde_json::to_string(value).map_err(invalid));
    if mode != Mode::Lenient {
        jinja.add_filter("selectattr", exactly(filters::selectattr));
        jinja.add_filter("rejectattr", exactly(filters::rejectattr));
    }
    jinja
}

type Selected = Result<Vec<Value>, Error>;
type Selection = fn(&mut State, Value, Cow<str>, Option<Cow<str>>, Rest<ValueOrKwargs>) -> Selected;

/// Jinja's own filter would keep or drop an element that lacks the attribute, even in its strict mode.
fn exactly(select: Selection) -> impl Fn(&mut State, Value, String, Option<String>, Rest<ValueOrKwargs>) -> Selected {
    move |state, list, path, test, arguments| {
        let lacks = |element: Value| {
            path.split('.').try_fold(element, |it, key| it.get_attr(key).ok()).is_none_or(|it| it.is_undefined())
        };
        if !test.as_ref().is_some_and(|test| test.ends_with("defined")) && list.try_iter()?.any(lacks) {
            return Err(invalid(format!("an element lacks `{path}`")));
        }
        select(state, list, path.into(), test.map(Cow::from), arguments)
    }
}

pub fn invalid(detail: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail.to_string())
}

/// A value as text, unless it is missing or empty.
pub fn text(value: &Value) -> Option<String> {
    match value.kind() {
        ValueKind::Undefined | ValueKind::None => None,
        ValueKind::Bool => Some(value.is_true().to_string()),
        _ => Some(value.to_string()).filter(|text| !text.is_empty()),
    }
}

pub fn time(value: &Value) -> Result<Option<Timestamp>, Error> {
    let Some(text) = text(value) else { return Ok(None) };
    match text.parse::<f64>() {
        // As seconds, this would be after the year 5000.
        Ok(number) if number.abs() >= 1e11 => Ok(Some(Timestamp::from_millis(number as i64))),
        Ok(number) => Ok(Some(Timestamp::from_millis((number * 1000.0) as i64))),
        Err(_) => Timestamp::parse(&text).map(Some).ok_or_else(|| invalid(format!("{text:?} is not a time"))),
    }
}

fn date(value: &Value, format: &str) -> Result<Option<String>, Error> {
    let written =
        |time: Timestamp| jiff::fmt::strtime::format(format, jiff::Timestamp::from_millisecond(time.millis())?);
    time(value)?.map(written).transpose().map_err(invalid)
}

fn matches(value: &Value, pattern: &str) -> Result<Vec<String>, Error> {
    let (text, pattern) = (text(value).unwrap_or_default(), regex_lite::Regex::new(pattern).map_err(invalid)?);
    Ok(pattern
        .captures_iter(&text)
        .filter_map(|found| Some(found.get(1).or(found.get(0))?.as_str().to_owned()))
        .collect())
}
