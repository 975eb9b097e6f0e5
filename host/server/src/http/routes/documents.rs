use autorag_engine::{
    Conversation, Error, Hit, OriginalOf, ThreadRequest,
    model::{file::Blob, scope::InstanceKey},
    tools::{DocumentList, FindDocuments},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{api::Call, problem::Problem};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Source {
    /// The hit's `skill`.
    skill: String,
    /// The hit's `instanceId`.
    instance_id: String,
    /// The last segment of the hit's `source`.
    chunk_id: String,
}

pub(super) fn get(call: &Call, Source { skill, instance_id, chunk_id }: Source) -> Result<Hit, Problem> {
    let source = InstanceKey { skill, instance_id }.source(&chunk_id);
    let document = call.reader()?.get(&source).map_err(Error::from)?;
    call.audit("getDocument", document.iter().map(|document| &document.source))?;
    Ok(document.ok_or_else(Error::not_found)?)
}

pub(super) fn find(call: &Call, request: FindDocuments) -> Result<DocumentList, Problem> {
    let list = call.reader()?.find_documents(&request)?;
    call.audit("findDocuments", list.documents.iter().map(|document| &document.source))?;
    Ok(list)
}

pub(super) fn thread(call: &Call, request: ThreadRequest) -> Result<Conversation, Problem> {
    let thread = call.reader()?.thread(&request);
    call.audit("getThread", thread.iter().flat_map(|thread| &thread.messages).map(|message| &message.source))?;
    Ok(thread?)
}

pub(super) fn original(call: &Call, wanted: OriginalOf) -> Result<Blob, Problem> {
    let file = call.engine.original(&call.reader()?, &wanted);
    call.audit("getOriginal", file.is_ok().then_some(&wanted.source))?;
    Ok(file?)
}
