//! Hits and counts as a terminal shows them.

use autorag_engine::{FacetValue, Facets, Hit, MatchedBy, Scoring, model::text::one_line};

use crate::output::{self, BOLD, DIM, DOUBTFUL};

pub(super) fn render(hit: &Hit) -> String {
    let mut passage = String::new();
    for (index, character) in hit.passage.chars().enumerate() {
        if hit.highlights.iter().any(|[start, _]| *start == index) {
            passage += &DOUBTFUL.render().to_string();
        }
        passage.push(character);
        if hit.highlights.iter().any(|[_, end]| *end == index + 1) {
            passage += &DOUBTFUL.render_reset().to_string();
        }
    }
    let copies = hit.also_in.iter().map(|copy| format!("also in {}", copy.source));
    let links = hit.url.iter().chain([&hit.source]).cloned().chain(copies);
    let links = links.map(|link| format!("    {DIM}{}{DIM:#}\n", one_line(&link)));
    let passage = if passage.is_empty() { passage } else { format!("    {passage}\n") };
    let location = hit.location.as_ref().filter(|location| location.label != hit.title);
    let passage =
        location.map(|location| format!("    {}\n", one_line(&location.label))).unwrap_or_default() + &passage;
    let passage = passage + &explanation(hit).unwrap_or_default();
    format!("{:>2}. {}\n{passage}{}", hit.number, heading(hit), links.collect::<String>())
}

fn explanation(hit: &Hit) -> Option<String> {
    let Scoring { retrieved, method, memory, .. } = hit.explanation?;
    let led = method.map(|method| format!(", mostly by {method}")).unwrap_or_default();
    let moved = format!("document {:+.2}, scope {:+.2}, method {:+.2}", memory.document, memory.scope, memory.method);
    Some(format!("    score {:.3}: retrieved {retrieved:.3}{led}; memory, in shares of the best: {moved}\n", hit.score))
}

/// A document's title, date, author, first scope and thread, on one line.
pub(super) fn heading(hit: &Hit) -> String {
    let date = hit.created_at.map(|time| time.local("%Y-%m-%d"));
    let thread = (hit.thread_size > 1).then(|| format!("thread of {}", hit.thread_size));
    let mark = (hit.matched_by == Some(MatchedBy::Meaning)).then(|| "by meaning".to_owned());
    let facts = [date.as_ref(), hit.authors.first(), hit.scopes.first(), thread.as_ref(), mark.as_ref()];
    let facts: Vec<&str> = facts.into_iter().flatten().map(String::as_str).collect();
    let title = if hit.title.trim().is_empty() { "(untitled)" } else { &hit.title };
    format!("{BOLD}{}{BOLD:#}  {DIM}{}{DIM:#}", one_line(title), one_line(&facts.join(" · ")))
}

pub(super) fn facets(Facets { source, person, year, r#type, .. }: &Facets) -> String {
    let named = [("Source", source), ("Person", person), ("Year", year), ("Type", r#type)].into_iter();
    let listed = named.filter(|(_, values)| !values.is_empty());
    listed.map(|(name, values)| format!("\n{BOLD}{name}{BOLD:#}\n{}", groups(values))).collect()
}

pub(super) fn groups(groups: &[FacetValue]) -> String {
    let line =
        |group: &FacetValue| format!("{:>9}  {}\n", output::count(group.count).to_string(), one_line(&group.value));
    groups.iter().map(line).collect()
}
