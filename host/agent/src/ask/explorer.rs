//! One assignment: a model searches and reads with the read-only tools, and reports quotations.

use autorag_model::{
    diagnostic::{Code, Diagnostic, Severity},
    query::as_words,
};
use autorag_search::SearchRequest;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    AskState, Progress,
    assignment::Assignment,
    budget::Purpose,
    evidence::{Evidence, Quote},
    jikji::Lead,
    model::{Call, Conversation, ToolSpec},
    offer, read_arguments,
};
use crate::{reader::Reader, text::Text, tokens::estimate, tools, tools::Tool};

pub(super) const REPORT: &str = "report_findings";
const MAX_TURNS: usize = 6;
const MAX_VARIANTS: usize = 4;
const MAX_CALLS_PER_TURN: usize = 8;
const FIRST_HITS: usize = 6;

const TOO_LONG: &str = "Error: that is more than you can still read. Ask for fewer lines, or report.";

const ROLE: &str = "You are an explorer. Find the passages that answer the assignment, and end by calling \
    report_findings. The first searches have been made for you. Copy each excerpt word for word: one that is not in \
    the document is thrown away. Report evidence against as well as for, and an empty list if there is none.";

#[derive(Deserialize, JsonSchema)]
struct Report {
    /// The passages that bear on the assignment, best first.
    findings: Vec<Quote>,
}

/// What an explorer came back with.
pub(super) struct Findings {
    pub evidence: Vec<Evidence>,
    /// The explorer did not report, so these are only the first searches' best passages.
    pub is_unreviewed: bool,
}

pub(super) fn explore(run: &AskState<'_>, assignment: &Assignment) -> Findings {
    run.tell(Progress::Exploring(&assignment.original_query));
    let lead = Lead::find(run, assignment);
    let searcher = lead.as_ref().and_then(|lead| lead.others.as_ref()).unwrap_or(&run.reader);
    let (task, first_hits) = begin(run, searcher, assignment, lead.as_ref());
    let report = converse(run, searcher, &task);
    let is_unreviewed = report.is_none();
    let evidence = match report {
        Some(report) => report.findings.iter().filter_map(|quote| run.verify(quote)).collect(),
        None => first_hits.iter().filter_map(|quote| quote.verify(&run.reader)).collect(),
    };
    Findings { evidence, is_unreviewed }
}

/// The best passages for a question that no model got to work on.
pub(super) fn first_passages(run: &AskState<'_>, question: &str) -> Vec<Evidence> {
    let assignment = Assignment { original_query: as_words(question), ..Assignment::default() };
    let (_, quotes) = begin(run, &run.reader, &assignment, None);
    quotes.iter().filter_map(|quote| quote.verify(&run.reader)).collect()
}

/// The explorer's first message, and the best passages in it.
fn begin(run: &AskState<'_>, searcher: &Reader, assignment: &Assignment, lead: Option<&Lead>) -> (String, Vec<Quote>) {
    let mut text = Text::default();
    text.heading(format!("Assignment: {}", assignment.original_query));
    let mut quotes: Vec<Quote> = Vec::new();
    lead.inspect(|lead| lead.write(&mut text));
    let variants = &assignment.query_variants[..assignment.query_variants.len().min(MAX_VARIANTS)];
    for query in variants.iter().chain([&assignment.original_query]) {
        let search = |method| {
            let mut request = SearchRequest::new(query);
            request.top_k = Some(FIRST_HITS);
            request.method = method;
            searcher.search_datasource_documents(&request)
        };
        // A method that does not exist, or is switched off, is no reason to find nothing.
        let Ok(found) = search(Some(assignment.method.clone())).or_else(|_| search(None)) else { continue };
        found.diagnostics.into_iter().for_each(|diagnostic| run.note(diagnostic));
        for hit in found.results {
            let has_room = quotes.is_empty() || text.tokens() < run.explorer.context_window() / 4;
            if has_room && quotes.iter().all(|quote| quote.source != hit.document.source) {
                hit.document.write(&mut text, "", "");
                text.field("text", &hit.content);
                quotes.push(Quote { source: hit.document.source, excerpt: hit.content });
            }
        }
    }
    if quotes.is_empty() {
        text.notice("The first searches found nothing.");
    }
    quotes.truncate(FIRST_HITS);
    (run.show(text.finish()), quotes)
}

pub(super) fn tools() -> Vec<ToolSpec> {
    let describe =
        |tool: &Tool| ToolSpec { name: tool.name, description: tool.description, schema: tool.input_schema().into() };
    tools::READING.iter().map(describe).chain([report_tool()]).collect()
}

fn report_tool() -> ToolSpec {
    offer::<Report>(REPORT, "End the assignment with what you found.")
}

fn converse(run: &AskState<'_>, searcher: &Reader, task: &str) -> Option<Report> {
    let model = &run.explorer;
    let is_half_full = |conversation: &Conversation| conversation.tokens() > model.context_window() / 2;
    let mut conversation =
        Conversation::new(format!("{ROLE}\n\n{}", tools::instructions(Some(&run.reader))), tools(), task);
    // The tools' descriptions alone would fill a small context, so such a model judges only the first searches.
    let can_only_report = is_half_full(&conversation);
    if can_only_report {
        conversation = Conversation::new(ROLE.to_owned(), vec![report_tool()], task);
    }
    for turn in 1..=MAX_TURNS {
        let must_end = can_only_report || turn == MAX_TURNS || is_half_full(&conversation);
        if must_end && !can_only_report {
            conversation.ask_to_end(REPORT);
        }
        let calls = run.step(model, &mut conversation, must_end.then_some(REPORT), Purpose::Research).ok()?;
        let mut results = Vec::new();
        let mut room = (model.context_window() / 8 * 7).saturating_sub(conversation.tokens());
        for (index, call) in calls.iter().enumerate() {
            let result = match call.name.as_str() {
                REPORT => match read_arguments(call) {
                    Ok(report) => return Some(report),
                    Err(mistake) => mistake,
                },
                _ if must_end || index >= MAX_CALLS_PER_TURN => format!("Error: no more calls now; call {REPORT}."),
                _ => use_tool(run, searcher, call).unwrap_or_else(|mistake| mistake),
            };
            let fits = room.checked_sub(estimate(&result) as u64).inspect(|left| room = *left).is_some();
            results.push((call, if fits { result } else { TOO_LONG.to_owned() }));
        }
        model.answer(&mut conversation, &results);
    }
    let advice = format!("{}: an explorer never reported; choose a model that is made for tools", model.place);
    run.note(Diagnostic::new(Code::ModelFailed, Severity::Warning, advice));
    None
}

/// Whatever a document has told the model, these tools and this caller's view are all that it can reach.
fn use_tool(run: &AskState<'_>, searcher: &Reader, call: &Call) -> Result<String, String> {
    let tool = tools::READING.iter().find(|tool| tool.name == call.name).ok_or("Error: there is no such tool.")?;
    let arguments = read_arguments::<serde_json::Map<_, _>>(call)?;
    run.tell(Progress::Using(tool.name));
    // Jikji's hand-off holds back searching its folders, not reading what it found.
    let reader = if arguments.contains_key("source") { &run.reader } else { searcher };
    let reply = tool.call_unaudited(reader, arguments, run.watch).map_err(|error| format!("Error: {error}."))?;
    Ok(run.show((reply.text, reply.sources)))
}
