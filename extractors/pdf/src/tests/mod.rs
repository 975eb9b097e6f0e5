mod builder;
mod corpus;
mod failures;
mod fonts;
mod layout;

use autorag_sdk::extractor::{Extraction, Failure, File};

use self::builder::Builder;
use crate::Pdf;

const HELVETICA: &str = "/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding";

impl Builder {
    fn read(self) -> Result<Extraction, Failure> {
        File::new("", self.bytes()).extract::<Pdf>()
    }

    fn text(self) -> String {
        let extraction = self.read().unwrap();
        assert_eq!(extraction.partial(), None);
        extraction.text()
    }
}

fn text_of(text_operators: &str) -> String {
    Builder::new(HELVETICA).page(text_operators).text()
}
