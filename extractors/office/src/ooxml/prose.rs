//! Paragraphs and tables, which Word, slides, charts and drawings all spell with the same element names.

use std::collections::{HashMap, HashSet};

use super::Links;
use crate::flow::{Block, Flow};
use crate::{inline::MAX_INSTRUCTION_BYTES, package::Package, xml::Node};

/// A second copy of a text box for older programs, what tracked changes removed, tab stops, readings above a word,
/// and a chart's numbers.
const SKIPPED: [&str; 8] = ["Fallback", "del", "moveFrom", "pPrChange", "rPrChange", "tabs", "rt", "numCache"];

/// What matters of Word's styles, by their ids.
#[derive(Default)]
pub struct Styles {
    /// The level of each that is a heading.
    pub headings: HashMap<String, usize>,
    pub raised: HashSet<String>,
}

/// Reads one part.
pub fn read(package: &mut Package, part: &str, styles: &Styles, flow: &mut Flow) {
    let hyperlinks = Links::of(package, part).hyperlinks;
    let (mut instruction, mut in_instruction) = (String::new(), false);
    let (mut in_text, mut in_slide_title, mut in_slide_number) = (false, false, false);
    package.walk(part, &SKIPPED, |node| match node {
        Node::Text(text) if in_text && !in_slide_number => flow.write(text),
        Node::Text(text) if in_instruction && instruction.len() < MAX_INSTRUCTION_BYTES => instruction.push_str(text),
        Node::Text(_) => {}
        Node::Open(name, tag) => {
            if let Some(block) = block(name) {
                flow.open(block);
            }
            match name {
                "t" | "text" | "v" => in_text = true,
                "p" if in_slide_title => flow.set_heading(1),
                "pStyle" => flow.set_heading(styles.headings.get(&*tag.get("val")).copied().unwrap_or(0)),
                "outlineLvl" => flow.set_heading(outline_level(tag.number("val"))),
                "ph" => in_slide_title = matches!(&*tag.get("type"), "title" | "ctrTitle"),
                "fld" => in_slide_number = tag.get("type") == "slidenum",
                "r" => flow.is_raised = false,
                "vertAlign" => flow.is_raised = tag.get("val") == "superscript",
                "rStyle" => flow.is_raised = styles.raised.contains(&*tag.get("val")),
                "rPr" => flow.is_raised = tag.number("baseline").is_some_and(|shift| shift > 0),
                "hyperlink" | "hlinkClick" => {
                    hyperlinks.get(&*tag.relationship()).into_iter().for_each(|it| flow.link(it))
                }
                "instrText" => in_instruction = true,
                "fldChar" => flow.field(&std::mem::take(&mut instruction)),
                "fldSimple" => flow.field(&tag.get("instr")),
                "tab" | "ptab" => flow.write("\t"),
                "br" | "cr" => flow.write("\n"),
                "noBreakHyphen" => flow.write("-"),
                _ => {}
            }
        }
        Node::Close(name) => {
            in_text = false;
            in_instruction = false;
            match name {
                "r" | "pPr" => flow.is_raised = false,
                "sp" | "pic" | "graphicFrame" => in_slide_title = false,
                "fld" => in_slide_number = false,
                _ if block(name).is_some() => flow.close(),
                _ => {}
            }
        }
    });
    flow.close_all();
}

/// Reads the linked parts of these kinds.
pub fn read_linked(package: &mut Package, links: &Links, kinds: &[&str], flow: &mut Flow) {
    for part in kinds.iter().flat_map(|kind| links.targets(kind)) {
        read(package, part, &Styles::default(), flow);
    }
}

/// Word counts from 0, and 9 is body text.
pub fn outline_level(value: Option<usize>) -> usize {
    value.filter(|level| *level < 9).map_or(0, |level| level + 1)
}

fn block(element: &str) -> Option<Block> {
    match element {
        // `text` is a comment.
        "p" | "text" => Some(Block::Paragraph),
        "tbl" => Some(Block::Table),
        // A chart's labels are a row.
        "tr" | "strCache" | "lvl" => Some(Block::Row),
        "tc" | "v" => Some(Block::Cell),
        _ => None,
    }
}
