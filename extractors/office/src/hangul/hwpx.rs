//! HWPX: a ZIP with one XML part for each section.

use std::collections::HashMap;

use autorag_sdk::extractor::Failure;

use crate::flow::{Block, Flow};
use crate::{package::Package, xml::Node};

/// A second copy of something, for older programs.
const SKIPPED: [&str; 1] = ["default"];

pub fn read(package: &mut Package) -> Result<(), Failure> {
    if package.is_encrypted() {
        return Err(Failure::encrypted("the document needs a password or is protected for distribution"));
    }
    let headings = heading_shapes(package);
    let sections = package.numbered("contents/section");
    if sections.is_empty() {
        return Err(Failure::damaged("the document has no section"));
    }
    let mut flow = Flow::default();
    for part in sections.into_iter().chain(package.numbered("contents/masterpage")) {
        let mut in_text = false;
        package.walk(&part, &SKIPPED, |node| match node {
            Node::Text(text) if in_text => flow.write(text),
            Node::Text(_) => {}
            Node::Open(name, tag) => {
                if let Some(block) = block(name) {
                    flow.open(block);
                }
                match name {
                    "p" => flow.set_heading(headings.get(&tag.number("paraPrIDRef")).copied().unwrap_or(0)),
                    "t" | "mainText" | "script" => in_text = true,
                    "tab" => flow.write("\t"),
                    "lineBreak" => flow.write("\n"),
                    "nbSpace" | "fwSpace" => flow.write(" "),
                    "hyphen" => flow.write("-"),
                    _ => {}
                }
            }
            Node::Close(name) => {
                in_text &= !matches!(name, "t" | "mainText" | "script");
                if block(name).is_some() {
                    flow.close();
                }
            }
        });
        flow.close_all();
    }
    flow.end_section(None, &mut package.extraction);
    Ok(())
}

fn block(element: &str) -> Option<Block> {
    match element {
        // `script` is an equation.
        "p" | "script" => Some(Block::Paragraph),
        "tbl" => Some(Block::Table),
        "tr" => Some(Block::Row),
        "tc" => Some(Block::Cell),
        _ => None,
    }
}

/// The level of each paragraph shape that is part of the outline.
fn heading_shapes(package: &mut Package) -> HashMap<Option<usize>, usize> {
    let (mut levels, mut shape) = (HashMap::new(), None);
    package.walk("contents/header.xml", &SKIPPED, |node| match node {
        Node::Open("paraPr", tag) => shape = tag.number("id"),
        Node::Open("heading", tag) if tag.get("type") == "OUTLINE" => {
            levels.insert(shape, tag.number("level").unwrap_or(0).saturating_add(1));
        }
        _ => {}
    });
    levels
}
