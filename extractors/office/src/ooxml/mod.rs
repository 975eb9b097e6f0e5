//! Office Open XML: parts that find each other through relationships.

mod cells;
mod docx;
mod pptx;
mod prose;
mod xlsb;
mod xlsx;

use std::collections::{BTreeMap, HashMap};

use autorag_sdk::extractor::Failure;

use crate::package::{Package, resolve};
use crate::xml::Node;

pub fn read(package: &mut Package) -> Result<(), Failure> {
    let links = Links::of(package, "");
    let usual = ["word/document.xml", "ppt/presentation.xml", "xl/workbook.xml", "xl/workbook.bin"]
        .into_iter()
        .find(|name| package.has(name));
    let main = links.targets("officeDocument").next().or(usual).unwrap_or_default();
    match main.split_once('/') {
        Some(("word", _)) => docx::read(package, main),
        Some(("ppt", _)) => pptx::read(package, main),
        Some(("xl", _)) if main.ends_with(".bin") => xlsb::read(package, main),
        Some(("xl", _)) => xlsx::read(package, main),
        _ if !package.is_whole() && (package.has("[content_types].xml") || package.has("_rels/.rels")) => {}
        _ => return Err(Failure::unsupported("a ZIP that is no document")),
    }
    if let Some(properties) = links.targets("core-properties").find(|name| package.has(name)) {
        package.read_title(properties);
    }
    if package.extraction.sections().is_empty() {
        // Its pages may be scans that were pasted in.
        package.attach_folder("media");
    }
    package.attach_folder("embeddings");
    Ok(())
}

/// What one part refers to.
#[derive(Default)]
struct Links {
    /// The last segment of each link's type, such as `footnotes`, and the part that it leads to.
    parts: Vec<(String, String)>,
    /// The places in `parts`, by id.
    ids: HashMap<String, usize>,
    /// The addresses outside the file, by id.
    hyperlinks: BTreeMap<String, String>,
}

impl Links {
    fn of(package: &mut Package, part: &str) -> Self {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let list = format!("{folder}_rels/{name}.rels");
        let mut links = Self::default();
        if package.has(&list) {
            package.walk(&list, &[], |node| {
                let Node::Open("Relationship", tag) = node else { return };
                let (id, target) = (tag.get("Id").into_owned(), tag.get("Target"));
                let kind = tag.get("Type").rsplit('/').next().unwrap_or_default().to_owned();
                if tag.get("TargetMode") != "External" {
                    links.ids.insert(id, links.parts.len());
                    links.parts.push((kind, resolve(folder, &target)));
                } else if kind == "hyperlink" {
                    links.hyperlinks.insert(id, target.into_owned());
                }
            });
        }
        links
    }

    fn targets(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.parts.iter().filter(move |(own, _)| own == kind).map(|(_, part)| part.as_str())
    }

    fn target(&self, id: &str) -> Option<&str> {
        Some(&self.parts[*self.ids.get(id)?].1)
    }
}
