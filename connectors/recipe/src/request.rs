//! Makes a recipe's request, and reads its answer.

use std::collections::BTreeMap;

use autorag_recipe_format::{self as format, Template};
use autorag_sdk::{
    Error, ErrorKind, Result,
    http::{self, Request, Response},
};
use minijinja::Value;
use serde_json::{Map, json};

use crate::{jinja::Mode, scope::Scope, session::misfit};

/// The address for a path's template. The host refuses any that the recipe's needs do not cover.
pub fn url(scope: &Scope, path: &str) -> Result<String> {
    let url = match path.starts_with('/') {
        true => scope.in_mode(Mode::Path).render(path)?,
        false => scope.in_mode(Mode::Exact).render(path)?,
    };
    Ok(if url.starts_with('/') { http::join(&scope.session().base_url, &url) } else { url })
}

/// `page` is the parameter that says which page to give.
pub fn build(scope: &Scope, spec: &format::Request, page: Option<(&str, &serde_json::Value)>) -> Result<Request> {
    let (is_exact, scope) = (scope.is_exact(), &scope.in_mode(Mode::Lenient));
    // A filter that is left out by mistake would list too much.
    for (name, template) in spec.query.iter().chain(&spec.body).chain(&spec.variables).filter(|_| is_exact) {
        if scope.value(template)?.is_undefined() {
            return Err(scope.misfit(template.as_str().unwrap_or(name), "a value is missing"));
        }
    }
    let filled = |map: &BTreeMap<String, Template>| -> Result<Map<String, serde_json::Value>> {
        let values = scope.map(map)?.into_iter().map(|(key, value)| Ok((key, scope.json(&value)?)));
        let mut map = values.collect::<Result<Map<_, _>>>()?;
        map.extend(page.map(|(name, value)| (name.to_owned(), value.clone())));
        map.retain(|_, value| !value.is_null());
        Ok(map)
    };
    let url = url(scope, spec.get.as_deref().or(spec.post.as_deref()).unwrap_or_default())?;
    let mut request = match (&spec.graphql, &spec.post) {
        (Some(query), _) => {
            let query = scope.in_mode(Mode::Exact).render(query)?;
            Request::post_json(url, &json!({"query": query, "variables": filled(&spec.variables)?}))?
        }
        (None, Some(_)) => Request::post_json(url, &filled(&spec.body)?)?,
        (None, None) => Request::get(url),
    };
    let page = page.filter(|_| spec.post.is_none());
    for (name, template) in spec.query.iter().filter(|(name, _)| page.is_none_or(|(page, _)| page != *name)) {
        request = scope.texts(template)?.iter().fold(request, |request, value| request.query(name, value));
    }
    if let Some((name, value)) = page {
        request = request.query(name, value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    }
    let accept = ("accept".to_owned(), Template::from("application/json"));
    let headers = [(&accept.0, &accept.1)].into_iter().chain(&scope.session().job.recipe.http.headers);
    let headers: BTreeMap<String, &Template> =
        headers.chain(&spec.headers).map(|(name, template)| (name.to_lowercase(), template)).collect();
    for (name, template) in headers {
        request.headers.retain(|(given, _)| *given != name);
        request.headers.extend(scope.text(template)?.map(|value| (name, value)));
    }
    Ok(request)
}

/// The scope with `answer`, `status` and `headers`, or none if the request's `missing` has the status.
pub fn read(scope: &Scope, spec: &format::Request, response: &Response) -> Result<Option<Scope>> {
    let answer: Result<Value> = if response.status == 204 { Ok(().into()) } else { response.json() };
    let scope = scope
        .in_mode(Mode::Lenient)
        .with("answer", answer.clone().unwrap_or_default())
        .with("status", response.status.into())
        .with("headers", Value::from_pairs(response.headers.clone()));
    if let Some(condition) = &scope.session().job.recipe.http.rate_limited
        && scope.holds(Some(condition))?
    {
        return Err(Error::new(ErrorKind::RateLimited, "the service asks to slow down").reason("rate-limit"));
    }
    if spec.missing.contains(&response.status) {
        return Ok(None);
    }
    if !(200..300).contains(&response.status) {
        response.clone().success()?;
    }
    let answer = answer.map_err(|error| misfit(format!("the answer from {} is not JSON: {error}", response.url)))?;
    match answer.get_attr("errors") {
        // Beside them, the data may be only a part.
        Ok(errors) if spec.graphql.is_some() && errors.is_true() => {
            Err(Error::invalid_data(format!("GraphQL: {:.500}", errors.to_string())).reason("service-error"))
        }
        _ => Ok(Some(scope)),
    }
}
