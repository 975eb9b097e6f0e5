//! How many documents meet a query, and how they divide.

use std::{collections::HashMap, sync::Arc};

use autorag_model::period::{Histogram, Period};

use crate::facts::Kind;

/// What is counted beside the total.
#[derive(Clone, Copy, Debug, Default)]
pub struct Breakdown {
    /// Authors and types of files.
    pub by_facet: bool,
    /// Dates.
    pub by_period: Option<Period>,
}

/// The counts of a query's documents.
#[derive(Debug)]
pub struct Counts {
    /// How many there are.
    pub total: u64,
    /// Their dates, if those were asked for.
    pub dates: Option<Histogram>,
    pub(crate) facets: HashMap<Arc<str>, u64, foldhash::fast::RandomState>,
}

impl Counts {
    /// The counts of no documents.
    pub fn new(breakdown: Breakdown) -> Self {
        Self { total: 0, dates: breakdown.by_period.map(Histogram::new), facets: HashMap::default() }
    }

    /// Adds those of another store.
    pub fn add(&mut self, other: Self) {
        self.total += other.total;
        self.dates.iter_mut().zip(&other.dates).for_each(|(own, other)| own.merge(other));
        other.facets.into_iter().for_each(|(facet, count)| *self.facets.entry(facet).or_default() += count);
    }

    /// How many each author has, by `Name <address>`.
    pub fn authors(&self) -> impl Iterator<Item = (&str, u64)> {
        self.of_kind(Kind::From)
    }

    /// How many are or carry a file with each extension.
    pub fn types(&self) -> impl Iterator<Item = (&str, u64)> {
        self.of_kind(Kind::Type)
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&str, u64)> {
        self.facets.iter().filter_map(move |(facet, count)| Some((facet.strip_prefix(kind.letter())?, *count)))
    }
}
