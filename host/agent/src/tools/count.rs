//! `count_documents`.

use autorag_model::{error::Error, text::counted};
use autorag_search::{CountRequest, CountResponse, FacetValue};

use super::{Answer, Request, fitting};
use crate::{reader::Reader, text::Text};

impl Request for CountRequest {
    const NAME: &'static str = "count_documents";
    const DESCRIPTION: &'static str = "Count the documents that match a query, in all or by source, person, type, year, \
        month or day. Use it for how many, who and when.";
    type Answer = CountResponse;

    fn run(&self, reader: &Reader) -> Result<CountResponse, Error> {
        let mut response = reader.count(self)?;
        response.more_groups += response.groups.drain(fitting(&response.groups)..).count();
        Ok(response)
    }
}

impl Answer for CountResponse {
    fn write(&self, text: &mut Text) {
        text.heading(format!("Matches: {}.", counted(self.total, "document")));
        write_groups(text, &self.groups);
        if self.more_groups > 0 {
            text.notice(format!("Cut: {} more groups. Raise limit, or narrow the query.", self.more_groups));
        }
        text.diagnostics(&self.diagnostics);
    }
}

pub(super) fn write_groups(text: &mut Text, groups: &[FacetValue]) {
    groups.iter().for_each(|group| text.field(&group.count.to_string(), &group.value));
}
