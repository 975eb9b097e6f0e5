use autorag_engine::{
    ContextBlock, ContextRequest, Feedback, FeedbackReceipt,
    ask::{Answer, AskRequest},
    model::config::ProfileRights,
};

use crate::http::{
    api::Call,
    problem::{Problem, ProblemCode},
};

pub(super) fn context(call: &Call, request: ContextRequest) -> Result<ContextBlock, Problem> {
    let config = call.engine.config();
    config.server.limit_top_k(request.top_k)?;
    let block = call.reader()?.context(&request, &config.context)?;
    call.record("context", block.sources.iter())?;
    Ok(block)
}

pub(super) fn ask(call: &Call, request: AskRequest) -> Result<Answer, Problem> {
    if !has_right(call, |rights| rights.allow_ask) {
        return Err(ProblemCode::Forbidden.because("this profile may not ask; its allowAsk is false"));
    }
    let answer = call.engine.ask(&*call.reader()?, &request, &|_| {}).map_err(|mistake| {
        let code = if mistake.key == "question" { ProblemCode::BadRequest } else { ProblemCode::Unavailable };
        code.because(mistake.to_string())
    })?;
    call.record("ask", answer.sources.iter())?;
    Ok(answer)
}

pub(super) fn feedback(call: &Call, feedback: Feedback) -> Result<FeedbackReceipt, Problem> {
    if !has_right(call, |rights| rights.allow_feedback) {
        return Err(ProblemCode::Forbidden.because("this profile may not give feedback; that takes allowFeedback"));
    }
    call.record("feedback", std::iter::empty())?;
    Ok(call.reader()?.record_feedback(&feedback)?)
}

/// The operator has every right.
pub(super) fn has_right(call: &Call, right: fn(&ProfileRights) -> bool) -> bool {
    call.caller.profile().is_none_or(|profile| call.engine.config().rights.get(profile).is_some_and(right))
}
