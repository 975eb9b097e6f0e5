use autorag_engine::{CountRequest, CountResponse, SearchRequest, SearchResponse};

use crate::http::{api::Call, problem::Problem};

pub(super) fn search(call: &Call, request: SearchRequest) -> Result<SearchResponse, Problem> {
    let response = call.reader()?.search(&request)?;
    let copies = response.results.iter().flat_map(|hit| &hit.also_in).map(|copy| &copy.source);
    call.audit("search", response.results.iter().map(|hit| &hit.source).chain(copies))?;
    Ok(response)
}

pub(super) fn count(call: &Call, request: CountRequest) -> Result<CountResponse, Problem> {
    let response = call.reader()?.count(&request)?;
    call.audit("count", [])?;
    Ok(response)
}
