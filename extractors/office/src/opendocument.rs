//! OpenDocument: texts, spreadsheets, presentations and drawings, packed or flat. A cell stores its text as it is shown.

use std::collections::HashSet;

use autorag_sdk::extractor::{Failure, Location};

use crate::flow::{Block, Flow};
use crate::package::{Package, resolve};
use crate::xml::{Node, Tag};

pub const CONTENT: &str = "content.xml";
const STYLES: &str = "styles.xml";
const PROPERTIES: &str = "meta.xml";

/// What tracked changes removed, the numbers of notes and pages, readings above a word, and what no page shows.
const SKIPPED: [&str; 6] =
    ["tracked-changes", "note-citation", "page-number", "ruby-text", "binary-data", "content-validations"];

pub fn read(package: &mut Package) -> Result<(), Failure> {
    if package.is_encrypted() {
        return Err(Failure::encrypted("the document needs a password"));
    }
    let mut reader = Reader::default();
    // The styles say what is raised, and hold the headers and footers.
    if package.has(STYLES) {
        package.walk(STYLES, &SKIPPED, |node| reader.take(node));
    }
    let margins = reader.flow.take_section();
    package.walk(CONTENT, &[&SKIPPED[..], &["master-styles"]].concat(), |node| reader.take(node));
    // A slide master has only prompts, and a sheet's margins only its name and page number.
    if reader.kind == Kind::Text {
        reader.flow.close_all();
        reader.flow.put(Block::Paragraph, &margins);
    }
    reader.end_section();

    let mut seen = HashSet::new();
    for Section { location, text, objects } in std::mem::take(&mut reader.sections) {
        package.extraction.push(location.clone(), text);
        for object in objects.into_iter().filter(|object| seen.insert(object.clone())) {
            let part = format!("{object}/{CONTENT}");
            if package.has(&part) {
                reader.is_in_object = true;
                package.walk(&part, &SKIPPED, |node| reader.take(node));
            } else if package.has(&object) {
                package.attach(&object);
            }
        }
        reader.flow.end_section(location, &mut package.extraction);
    }
    // Impress leaves the name of the design there, such as `Beehive`.
    if package.has(PROPERTIES) && reader.kind != Kind::Presentation {
        package.read_title(PROPERTIES);
    }
    if package.extraction.sections().is_empty() {
        // Its pages may be scans that were pasted in.
        package.attach_folder("pictures");
    }
    Ok(())
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Kind {
    #[default]
    Text,
    Spreadsheet,
    Presentation,
    Drawing,
}

struct Section {
    location: Option<Location>,
    text: String,
    /// The parts or folders of the charts and other objects in it.
    objects: Vec<String>,
}

#[derive(Default)]
struct Reader {
    flow: Flow,
    kind: Kind,
    sections: Vec<Section>,
    location: Option<Location>,
    objects: Vec<String>,
    pages: u32,
    open_tables: usize,
    /// Whether the part is an object's, whose sheets and pages are not the document's.
    is_in_object: bool,
    /// For each open paragraph or container within one, whether text directly in it is shown.
    shows_text: Vec<bool>,
    is_in_title: bool,
    style: String,
    raised_styles: HashSet<String>,
    /// For each open span, whether the text around it is raised.
    spans: Vec<bool>,
    /// For each open cell, its date as `2024-01-31`, and whether the cell shows that.
    dates: Vec<(String, bool)>,
}

impl Reader {
    fn take(&mut self, node: Node) {
        match node {
            Node::Open(name, tag) => self.open(name, tag),
            Node::Close(name) => self.close(name),
            Node::Text(text) if self.shows_text.last() == Some(&true) => {
                if let Some((date, is_shown)) = self.dates.last_mut() {
                    *is_shown |= text.starts_with(&*date);
                }
                // As in HTML, any white space is one space.
                for piece in text.split_inclusive([' ', '\t', '\n']) {
                    let word = piece.trim_end_matches([' ', '\t', '\n']);
                    self.flow.write(word);
                    if word.len() < piece.len() {
                        self.flow.write_space();
                    }
                }
            }
            Node::Text(_) => {}
        }
    }

    fn open(&mut self, name: &str, tag: Tag) {
        match name {
            "spreadsheet" if !self.is_in_object => self.kind = Kind::Spreadsheet,
            "presentation" if !self.is_in_object => self.kind = Kind::Presentation,
            "drawing" if !self.is_in_object => self.kind = Kind::Drawing,
            "page" if !self.is_in_object => {
                self.end_section();
                self.pages += 1;
                let is_drawing = self.kind == Kind::Drawing;
                self.location = Some(if is_drawing { Location::Page(self.pages) } else { Location::Slide(self.pages) });
            }
            "table" => {
                if self.kind == Kind::Spreadsheet && self.open_tables == 0 && !self.is_in_object {
                    self.end_section();
                    self.location = Some(Location::Sheet(tag.get("name").into_owned()));
                }
                self.open_tables += 1;
                self.flow.open(Block::Table);
            }
            "table-row" => self.flow.open(Block::Row),
            "table-cell" => {
                self.dates.push((tag.get("date-value").chars().take(10).collect(), false));
                self.flow.open(Block::Cell);
            }
            "p" | "h" => {
                self.shows_text.push(true);
                self.flow.open(Block::Paragraph);
                self.flow.set_heading(if name == "h" {
                    tag.number("outline-level").unwrap_or(1)
                } else {
                    self.is_in_title.into()
                });
            }
            _ if is_container(name) => {
                self.shows_text.push(false);
                self.is_in_title = tag.get("class") == "title";
            }
            "span" => {
                self.spans.push(self.flow.is_raised);
                self.flow.is_raised |= self.raised_styles.contains(&*tag.get("style-name"));
            }
            "style" => self.style = tag.get("name").into_owned(),
            "text-properties" => {
                let position = tag.get("text-position");
                if position.starts_with("super") || position.starts_with(|digit| matches!(digit, '1'..='9')) {
                    self.raised_styles.insert(self.style.clone());
                }
            }
            "a" => self.flow.link(&tag.get("href")),
            "object" | "object-ole" => self.objects.push(resolve("", &tag.get("href"))),
            "s" => self.flow.write_space(),
            "tab" if self.shows_text.last() == Some(&true) => self.flow.write("\t"),
            "line-break" => self.flow.write("\n"),
            _ => {}
        }
    }

    fn close(&mut self, name: &str) {
        match name {
            "table" => {
                self.open_tables = self.open_tables.saturating_sub(1);
                self.flow.close();
            }
            "table-row" => self.flow.close(),
            "table-cell" => {
                if let Some((date, false)) = self.dates.pop().filter(|(date, _)| !date.is_empty()) {
                    self.flow.write(&format!(" ({date})"));
                }
                self.flow.close();
            }
            "p" | "h" => {
                self.shows_text.pop();
                self.flow.close();
            }
            _ if is_container(name) => {
                self.shows_text.pop();
                self.is_in_title = false;
            }
            "span" => self.flow.is_raised = self.spans.pop().unwrap_or(false),
            _ => {}
        }
    }

    fn end_section(&mut self) {
        let (text, objects) = (self.flow.take_section(), std::mem::take(&mut self.objects));
        self.sections.push(Section { location: self.location.take(), text, objects });
    }
}

/// Whether an element within a paragraph has paragraphs of its own, and beside them such things as an author's name.
fn is_container(element: &str) -> bool {
    matches!(element, "annotation" | "note" | "frame" | "custom-shape" | "rect" | "g")
}
