use autorag_engine::{
    ContextBlock, ContextRequest, Feedback, FeedbackReceipt, Right,
    ask::{Answer, AskRequest, Watch},
};

use crate::http::{api::Call, problem::Problem};

pub(super) fn context(call: &Call, request: ContextRequest) -> Result<ContextBlock, Problem> {
    let block = call.reader()?.context(&request, &call.engine.config().context)?;
    call.audit("context", &block.sources)?;
    Ok(block)
}

pub(super) fn ask(call: &Call, request: AskRequest) -> Result<Answer, Problem> {
    let answer =
        call.reader()?.ask_watched(&request, Watch { is_cancelled: &|| call.is_abandoned(), ..Watch::default() })?;
    call.audit("ask", &answer.sources)?;
    Ok(answer)
}

pub(super) fn feedback(call: &Call, feedback: Feedback) -> Result<FeedbackReceipt, Problem> {
    call.caller.require(call.engine.config(), Right::Feedback)?;
    call.audit("feedback", [])?;
    Ok(call.reader()?.record_feedback(&feedback)?)
}
