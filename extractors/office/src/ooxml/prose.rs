//! Paragraphs and tables, which Word, slides, charts and drawings all spell with the same element names.

use std::collections::HashMap;

use super::Links;
use crate::flow::{Block, Flow};
use crate::{package::Package, xml::Node};

/// A second copy of a text box for older programs, what tracked changes removed, tab stops, readings above a word,
/// and a chart's numbers.
const SKIPPED: [&str; 7] = ["Fallback", "del", "moveFrom", "pPrChange", "tabs", "rt", "numCache"];

/// Reads one part. `headings` gives the level of each paragraph style that is a heading.
pub fn read(package: &mut Package, part: &str, headings: &HashMap<String, usize>, flow: &mut Flow) {
    let (mut in_text, mut in_slide_title, mut in_slide_number) = (false, false, false);
    package.walk(part, &SKIPPED, |node| match node {
        Node::Text(text) if in_text && !in_slide_number => flow.write(text),
        Node::Text(_) => {}
        Node::Open(name, tag) => {
            if let Some(block) = block(name) {
                flow.open(block);
            }
            match name {
                "t" | "text" | "v" => in_text = true,
                "p" if in_slide_title => flow.set_heading(1),
                "pStyle" => flow.set_heading(headings.get(&*tag.get("val")).copied().unwrap_or(0)),
                "outlineLvl" => flow.set_heading(outline_level(tag.number("val"))),
                "ph" => in_slide_title = matches!(&*tag.get("type"), "title" | "ctrTitle"),
                "fld" => in_slide_number = tag.get("type") == "slidenum",
                "tab" | "ptab" => flow.write("\t"),
                "br" | "cr" => flow.write("\n"),
                "noBreakHyphen" => flow.write("-"),
                _ => {}
            }
        }
        Node::Close(name) => {
            in_text = false;
            match name {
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
        read(package, part, &HashMap::new(), flow);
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
