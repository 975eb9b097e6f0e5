//! PowerPoint: a section for each slide, with its speaker notes and comments.

use autorag_sdk::extractor::{Failure, Location};

use super::{Links, prose};
use crate::{flow::Flow, package::Package, xml::Node};

pub fn read(package: &mut Package, main: &str) {
    let links = Links::of(package, main);
    let mut slides = Vec::new();
    // The extensions list the slides again, by section.
    package.walk(main, &["extLst"], |node| {
        if let Node::Open("sldId", tag) = node {
            slides.push(links.target(&tag.relationship()).map(String::from));
        }
    });
    if !package.is_whole() && slides.iter().all(Option::is_none) {
        slides = package.numbered("ppt/slides/slide").into_iter().map(Some).collect();
    }

    let mut flow = Flow::default();
    for (number, slide) in (1..).zip(slides) {
        let Some(slide) = slide else {
            package.extraction.lose(Failure::damaged(format_args!("slide {number} is missing")));
            continue;
        };
        prose::read(package, &slide, &prose::Styles::default(), &mut flow);
        let links = Links::of(package, &slide);
        prose::read_linked(package, &links, &["chart", "diagramData", "notesSlide", "comments"], &mut flow);
        flow.end_section(Some(Location::Slide(number)), &mut package.extraction);
    }
}
