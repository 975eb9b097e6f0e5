//! Totals and facets, of only what the caller may see.

use std::collections::HashMap;

use autorag_model::{
    diagnostic::Diagnostic,
    error::Error,
    period::Period,
    person::{Person, Role},
    query::quotable,
    scope::InstanceKey,
};
use autorag_store::{Breakdown, Counts, KeywordQuery};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    request::own_scope,
    target::{Target, spread},
    view::View,
};

/// How many people and types a facet lists.
const FACET_VALUES: usize = 20;

const DEFAULT_GROUPS: usize = 100;

/// How a search's matches divide.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Facets {
    /// By instance, the largest first.
    pub source: Vec<FacetValue>,
    /// By author: the 20 with the most.
    pub person: Vec<FacetValue>,
    /// By year, the newest first.
    pub year: Vec<FacetValue>,
    /// By the extension of a file that they are or carry: the 20 commonest.
    pub r#type: Vec<FacetValue>,
}

/// Those of a search's matches that have something in common.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct FacetValue {
    /// What they have in common.
    pub value: String,
    /// How many they are.
    pub count: u64,
    /// What to add to the query to find them.
    pub filter: String,
}

/// What to count.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct CountRequest {
    /// As for a search, such as from:mira. Without one, everything is counted.
    #[serde(default)]
    pub query: String,
    /// What to group by. person is the author.
    pub by: Option<CountBy>,
    /// Only this scope and what lies below it, or a glob over scopes.
    pub scope: Option<String>,
    /// How many groups to return: the largest, or of dates the newest. The default is 100.
    #[schemars(range(min = 1))]
    pub limit: Option<usize>,
}

/// What a count is grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
#[allow(missing_docs, reason = "a comment would turn the schema's plain enum into a list of alternatives")]
pub enum CountBy {
    Source,
    Person,
    Type,
    Year,
    Month,
    Day,
}

/// A count.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CountResponse {
    /// How many documents have the words and meet the conditions.
    pub total: u64,
    /// The groups. A document may be in several, or in none.
    pub groups: Vec<FacetValue>,
    /// How many further groups `limit` has left out.
    pub more_groups: usize,
    /// Why documents may be missing.
    pub diagnostics: Vec<Diagnostic>,
}

/// The counts of all targets.
pub(crate) struct Tally<'a> {
    pub counts: Counts,
    sources: Vec<(&'a InstanceKey, u64)>,
}

impl View {
    /// Counts the documents that a search would match by their words.
    pub fn count(&self, request: &CountRequest) -> Result<CountResponse, Error> {
        let limit = request.limit.unwrap_or(DEFAULT_GROUPS);
        if limit == 0 {
            return Err(Error::argument("limit", "give a number from 1 on"));
        }
        let mut diagnostics = self.diagnostics.to_vec();
        let keywords = KeywordQuery::new(&self.parse(&request.query, true, &mut diagnostics)?);
        let targets = self.targets(own_scope(request.scope.as_deref())?.as_ref());
        let periods = [(CountBy::Year, Period::Year), (CountBy::Month, Period::Month), (CountBy::Day, Period::Day)];
        let by_period = periods.into_iter().find(|(by, _)| request.by == Some(*by)).map(|(_, period)| period);
        let by_facet = matches!(request.by, Some(CountBy::Person | CountBy::Type));
        let tally = Tally::take(&targets, &keywords, Breakdown { by_facet, by_period }, &mut diagnostics);
        let (groups, more_groups) = request.by.map(|by| tally.groups(by, limit)).unwrap_or_default();
        Ok(CountResponse { total: tally.counts.total, groups, more_groups, diagnostics })
    }
}

impl<'a> Tally<'a> {
    pub(crate) fn take(
        targets: &'a [Target<'_>],
        keywords: &KeywordQuery,
        breakdown: Breakdown,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Self {
        let mut tally = Self { counts: Counts::new(breakdown), sources: Vec::new() };
        let count = |index: usize| targets[index].store.snapshot.count(keywords, &targets[index].access, breakdown);
        for (target, counts) in targets.iter().zip(spread(targets.len(), count)) {
            match counts {
                Ok(counts) => {
                    tally.sources.extend((counts.total > 0).then(|| (target.store.instance.key(), counts.total)));
                    tally.counts.add(counts);
                }
                Err(error) => diagnostics.push(target.failure(&error)),
            }
        }
        tally
    }

    pub(crate) fn facets(&self) -> Facets {
        let groups = |by: CountBy, limit: usize| self.groups(by, limit).0;
        Facets {
            source: groups(CountBy::Source, usize::MAX),
            person: groups(CountBy::Person, FACET_VALUES),
            year: groups(CountBy::Year, usize::MAX),
            r#type: groups(CountBy::Type, FACET_VALUES),
        }
    }

    /// The first groups, and how many more there are.
    fn groups(&self, by: CountBy, limit: usize) -> (Vec<FacetValue>, usize) {
        match by {
            CountBy::Source => {
                let names: Vec<String> = self.sources.iter().map(|(key, _)| key.to_string()).collect();
                let counts = names.iter().zip(&self.sources).map(|(name, (_, count))| (name.as_str(), *count));
                largest(counts.collect(), limit, |name| operator("in", name))
            }
            CountBy::Type => largest(self.counts.types().collect(), limit, |extension| operator("type", extension)),
            CountBy::Person => largest(self.people(), limit, |author| {
                let Person { name, address, .. } = Person::parse(Role::From, author);
                operator("from", &format!("<{}>", address.or(name).unwrap_or_default()))
            }),
            CountBy::Year | CountBy::Month | CountBy::Day => {
                let buckets = self.counts.dates.as_ref().map_or(&[][..], |dates| &dates.buckets);
                let newest = buckets.iter().rev().take(limit).map(|bucket| FacetValue {
                    value: bucket.name.clone(),
                    count: bucket.count,
                    filter: format!("after:{} before:{}", bucket.name, bucket.next),
                });
                (newest.collect(), buckets.len().saturating_sub(limit))
            }
        }
    }

    /// One address is one person, who goes by the name that they have used most.
    fn people(&self) -> Vec<(&str, u64)> {
        let mut people: HashMap<String, ((u64, &str), u64)> = HashMap::new();
        for (author, count) in self.counts.authors() {
            let address = author.strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
            let (name, total) = people.entry(address.map_or(author, |(_, it)| it).to_ascii_lowercase()).or_default();
            (*name, *total) = ((*name).max((count, author)), *total + count);
        }
        people.into_values().map(|((_, name), total)| (name, total)).collect()
    }
}

fn largest(mut counts: Vec<(&str, u64)>, limit: usize, filter: impl Fn(&str) -> String) -> (Vec<FacetValue>, usize) {
    counts.sort_unstable_by_key(|(value, count)| (std::cmp::Reverse(*count), *value));
    let value = |&(value, count): &(&str, u64)| FacetValue { value: value.to_owned(), count, filter: filter(value) };
    (counts.iter().take(limit).map(value).collect(), counts.len().saturating_sub(limit))
}

/// A condition whose value stays one value, whatever is in it.
fn operator(name: &str, value: &str) -> String {
    match value.chars().all(|character| character.is_alphanumeric() || "@.-_/+".contains(character)) {
        true => format!("{name}:{value}"),
        false => format!("{name}:\"{}\"", quotable(value)),
    }
}
