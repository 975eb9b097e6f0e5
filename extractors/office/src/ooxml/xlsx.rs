//! Excel: a section for each sheet, with its comments, text boxes and charts.

use autorag_sdk::extractor::{Failure, Location};

use super::cells::{self, Cells};
use super::{Links, prose};
use crate::flow::{Block, Flow};
use crate::{package::Package, xml::Node};

pub fn read(package: &mut Package, main: &str) {
    let links = Links::of(package, main);
    let (mut sheets, mut counts_from_1904) = (Vec::new(), false);
    package.walk(main, &["extLst"], |node| match node {
        Node::Open("sheet", tag) => sheets.push((tag.get("name").into_owned(), links.target(&tag.relationship()))),
        Node::Open("workbookPr", tag) => counts_from_1904 = matches!(&*tag.get("date1904"), "1" | "true"),
        _ => {}
    });
    let cells = Cells::load(package, &links, counts_from_1904);

    let mut flow = Flow::default();
    for (name, part) in sheets {
        let Some(part) = part else {
            package.extraction.lose(Failure::damaged(format_args!("sheet {name} is missing")));
            continue;
        };
        read_rows(package, part, &cells, &mut flow);
        let links = Links::of(package, part);
        read_surroundings(package, &links, &mut flow);
        for notes in links.targets("comments") {
            read_notes(package, notes, &mut flow);
        }
        prose::read_linked(package, &links, &["threadedComment"], &mut flow);
        flow.end_section(Some(Location::Sheet(name)), &mut package.extraction);
    }
}

/// A sheet's links, text boxes and charts, which are XML in a binary workbook too.
pub(super) fn read_surroundings(package: &mut Package, links: &Links, flow: &mut Flow) {
    links.hyperlinks.values().for_each(|target| flow.link(target));
    for drawing in links.targets("drawing") {
        prose::read(package, drawing, &prose::Styles::default(), flow);
        let links = Links::of(package, drawing);
        prose::read_linked(package, &links, &["chart", "diagramData"], flow);
    }
}

fn read_rows(package: &mut Package, part: &str, cells: &Cells, flow: &mut Flow) {
    let (mut kind, mut style) = (String::new(), 0);
    let (mut value, mut in_value) = (String::new(), false);
    flow.open(Block::Table);
    package.walk(part, &[cells::READING, "extLst"], |node| match node {
        Node::Open("row", _) => flow.open(Block::Row),
        Node::Open("c", tag) => {
            kind.replace_range(.., &tag.get("t"));
            style = tag.number("s").unwrap_or(0);
            value.clear();
        }
        Node::Open("v" | "t", _) => in_value = true,
        Node::Text(text) if in_value => value.push_str(text),
        Node::Close("v" | "t") => in_value = false,
        Node::Close("c") if !value.is_empty() => flow.put(Block::Cell, &cells.text(&kind, style, &value)),
        Node::Close("row") => flow.close(),
        _ => {}
    });
    flow.close_all();
}

/// Excel also saves each thread of comments as a note, under the author `tc=<id>`, with a preface for older versions.
fn read_notes(package: &mut Package, part: &str, flow: &mut Flow) {
    let mut is_thread_by_author = Vec::new();
    let (mut text, mut in_text, mut is_thread) = (String::new(), false, false);
    package.walk(part, &[cells::READING], |node| match node {
        Node::Open("comment", tag) => {
            is_thread = tag.number("authorId").and_then(|author| is_thread_by_author.get(author)) == Some(&true);
        }
        Node::Open("author" | "t", _) => in_text = true,
        Node::Text(piece) if in_text && !is_thread => text.push_str(piece),
        Node::Close(name) => {
            in_text = false;
            match name {
                "author" => is_thread_by_author.push(std::mem::take(&mut text).starts_with("tc=")),
                "comment" => flow.put(Block::Paragraph, &cells::unescape(&std::mem::take(&mut text))),
                _ => {}
            }
        }
        _ => {}
    });
}
