//! Office Open XML: parts that find each other through relationships.

mod cells;
mod docx;
mod pptx;
mod prose;
mod xlsx;

use autorag_sdk::extractor::Failure;

use crate::{package::Package, xml::Node};

pub fn read(package: &mut Package) -> Result<(), Failure> {
    let links = Links::of(package, "");
    let usual =
        ["word/document.xml", "ppt/presentation.xml", "xl/workbook.xml"].into_iter().find(|name| package.has(name));
    let main = links.targets("officeDocument").next().or(usual).unwrap_or_default();
    match main.split_once('/').filter(|_| main.ends_with(".xml")) {
        Some(("word", _)) => docx::read(package, main),
        Some(("ppt", _)) => pptx::read(package, main),
        Some(("xl", _)) => xlsx::read(package, main),
        _ if !package.is_whole() && (package.has("[content_types].xml") || package.has("_rels/.rels")) => {}
        _ => return Err(Failure::unsupported("a ZIP that is not docx, pptx, xlsx or HWPX")),
    }
    if let Some(properties) = links.targets("core-properties").find(|name| package.has(name)) {
        read_title(package, properties);
    }
    Ok(())
}

fn read_title(package: &mut Package, properties: &str) {
    /// What the programs call a document that nobody has named.
    const DEFAULTS: [&str; 5] =
        ["PowerPoint Presentation", "PowerPoint 프레젠테이션", "Slide 1", "슬라이드 1", "Word Document"];
    let (mut title, mut in_title) = (String::new(), false);
    package.walk(properties, &[], |node| match node {
        Node::Open(name, _) => in_title = name == "title",
        Node::Close(_) => in_title = false,
        Node::Text(text) if in_title && title.len() < 4096 => title.push_str(text),
        Node::Text(_) => {}
    });
    if !DEFAULTS.contains(&title.trim()) {
        package.extraction.set_title(&title);
    }
}

/// The parts that one part refers to.
struct Links(Vec<Link>);

struct Link {
    id: String,
    /// The last segment of its type, such as `footnotes`.
    kind: String,
    target: String,
}

impl Links {
    fn of(package: &mut Package, part: &str) -> Self {
        let (folder, name) = part.split_at(part.rfind('/').map_or(0, |slash| slash + 1));
        let list = format!("{folder}_rels/{name}.rels");
        let mut links = Vec::new();
        if package.has(&list) {
            package.walk(&list, &[], |node| {
                if let Node::Open("Relationship", tag) = node
                    && tag.get("TargetMode") != "External"
                {
                    let kind = tag.get("Type").rsplit('/').next().unwrap_or_default().to_owned();
                    links.push(Link { id: tag.get("Id").into(), kind, target: resolve(folder, &tag.get("Target")) });
                }
            });
        }
        Self(links)
    }

    fn targets(&self, kind: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |link| link.kind == kind).map(|link| link.target.as_str())
    }

    fn target(&self, id: &str) -> Option<&str> {
        self.0.iter().find(|link| link.id == id).map(|link| link.target.as_str())
    }
}

fn resolve(folder: &str, target: &str) -> String {
    let folder = if target.starts_with('/') { "" } else { folder };
    let mut segments = Vec::new();
    for segment in folder.split('/').chain(target.split(['/', '\\'])) {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    segments.join("/").to_ascii_lowercase()
}
