//! Queries and judgments, as BEIR, TREC or a spreadsheet write them.

use std::{collections::HashMap, path::Path};

use autorag_engine::model::text::nfc;
use serde_json::Value;

use crate::{
    input::read_lines,
    output::{self, Failure},
};

const MAX_QUERIES: usize = 100_000;

/// The relevant documents of a query, with their grades.
pub type Grades = HashMap<String, f64>;

pub struct Judged {
    pub text: String,
    pub grades: Grades,
}

/// The queries that have a relevant document, of which there is at least one.
pub fn read(queries: &Path, qrels: &Path) -> Result<Vec<Judged>, Failure> {
    let mut judgments: HashMap<String, Grades> = HashMap::new();
    for (at, (number, line)) in lines(&read_lines("--qrels", qrels)?).enumerate() {
        match judgment(&line) {
            Some((query, document, grade)) if grade > 0.0 => {
                judgments.entry(query).or_default().insert(document, grade);
                if judgments.len() > MAX_QUERIES {
                    return Err(Failure::Usage(format!(
                        "--qrels: it judges over {MAX_QUERIES} queries; take a sample"
                    )));
                }
            }
            Some(_) => {}
            None if at == 0 && !line.contains(|character: char| character.is_ascii_digit()) => {}
            None => return Err(mistake("--qrels", number, "a query's id, a document and a grade, with tabs between")),
        }
    }
    let (mut judged, mut seen) = (Vec::new(), HashMap::new());
    for (number, line) in lines(&read_lines("--queries", queries)?) {
        let expected = "JSON with `_id` and `text`, or an id, a tab and a query";
        let (id, text) = query(&line).ok_or_else(|| mistake("--queries", number, expected))?;
        if let Some(earlier) = seen.insert(id.clone(), number) {
            return Err(mistake("--queries", number, &format!("an id other than that of line {earlier}")));
        }
        judged.extend(judgments.remove(&id).map(|grades| Judged { text, grades }));
    }
    if judged.is_empty() {
        return Err(Failure::Usage("no query has a relevant document; see that both files use the same ids".into()));
    }
    let (unjudged, unasked) = (seen.len() - judged.len(), judgments.len());
    if unjudged + unasked > 0 {
        output::note(format_args!(
            "Left out: {unjudged} queries without judgments, {unasked} judged ids without a query."
        ));
    }
    Ok(judged)
}

fn mistake(flag: &str, line: usize, expected: &str) -> Failure {
    Failure::Usage(format!("{flag}: line {line}: expected {expected}"))
}

/// The lines that are not blank, with their numbers.
fn lines(text: &str) -> impl Iterator<Item = (usize, String)> {
    let numbered = (1..).zip(text.lines().map(|line| nfc(line.trim()).into_owned()));
    numbered.filter(|(_, line)| !line.is_empty())
}

/// A cell without the quotes that a spreadsheet puts round it.
fn cell(text: &str) -> String {
    let text = text.trim();
    let inside = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inside.map_or(text.to_owned(), |inside| inside.replace("\"\"", "\""))
}

fn query(line: &str) -> Option<(String, String)> {
    if !line.starts_with('{') {
        // Quotes round a query make it a phrase, unless they are a spreadsheet's.
        let (id, text) = line.split_once('\t')?;
        let is_quoted_cell = id.starts_with('"') || text.contains("\"\"");
        return Some((cell(id), if is_quoted_cell { cell(text) } else { text.trim().to_owned() }));
    }
    let object: Value = serde_json::from_str(line).ok()?;
    let id = object.get("_id").or(object.get("id"))?;
    Some((id.as_str().map_or(id.to_string(), |id| nfc(id).into()), object["text"].as_str()?.to_owned()))
}

fn judgment(line: &str) -> Option<(String, String, f64)> {
    let separator = ['\t', ';', ','].into_iter().find(|mark| line.matches(*mark).count() >= 2).unwrap_or(' ');
    let cells: Vec<String> = line.split(separator).map(cell).filter(|cell| !cell.is_empty()).collect();
    let (query, document, grade) = match &cells[..] {
        [query, document, grade] => (query, document, grade),
        [query, iteration, document, grade] if iteration == "0" || iteration == "Q0" => (query, document, grade),
        _ => return None,
    };
    Some((query.clone(), document.clone(), grade.parse().ok().filter(|grade: &f64| grade.is_finite())?))
}
