//! Word. A file does not record where its pages end, so it is one section.

use std::collections::{HashMap, HashSet};

use super::Links;
use super::prose::{self, Styles};
use crate::{flow::Flow, package::Package, xml::Node};

/// How many of a style's ancestors are followed. They may form a cycle.
const MAX_ANCESTORS: usize = 16;

pub fn read(package: &mut Package, main: &str) {
    let links = Links::of(package, main);
    let styles = links.targets("styles").find(|styles| package.has(styles));
    let styles = styles.map(|styles| read_styles(package, styles)).unwrap_or_default();
    let mut flow = Flow::default();
    prose::read(package, main, &styles, &mut flow);
    let kinds = ["chart", "diagramData", "footnotes", "endnotes", "comments", "header", "footer"];
    prose::read_linked(package, &links, &kinds, &mut flow);
    for part in links.targets("aFChunk") {
        package.attach(part);
    }
    flow.end_section(None, &mut package.extraction);
}

/// A heading style's id is in the author's language (`1` in Korean), but its name never is.
fn read_styles(package: &mut Package, part: &str) -> Styles {
    let (mut levels, mut parents, mut raised) = (HashMap::new(), HashMap::new(), HashSet::new());
    let mut id = String::new();
    package.walk(part, &["latentStyles", "docDefaults"], |node| match node {
        Node::Open("style", tag) => id = tag.get("styleId").into(),
        Node::Open("name", tag) => {
            let name = tag.get("val").to_lowercase();
            let level =
                if name == "title" { Some(1) } else { name.strip_prefix("heading ").and_then(|n| n.parse().ok()) };
            levels.extend(level.map(|level| (id.clone(), level)));
        }
        Node::Open("vertAlign", tag) if tag.get("val") == "superscript" => drop(raised.insert(id.clone())),
        Node::Open("basedOn", tag) => drop(parents.insert(id.clone(), tag.get("val").into_owned())),
        Node::Open("outlineLvl", tag) => drop(levels.insert(id.clone(), prose::outline_level(tag.number("val")))),
        _ => {}
    });
    let inherited = |id: &String| {
        let ancestors = std::iter::successors(Some(id), |id| parents.get(*id));
        Some((id.clone(), *ancestors.take(MAX_ANCESTORS).find_map(|id| levels.get(id))?))
    };
    Styles { headings: levels.keys().chain(parents.keys()).filter_map(inherited).collect(), raised }
}
