//! What the templates of one pass share: the names that they all see, and the answers so far.

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use autorag_recipe_format::{Job, Request, syntax};
use autorag_sdk::{Error, ErrorKind, Result, Timestamp, http::Response};
use minijinja::{
    State, Value,
    value::{Object, ObjectRepr, Serde},
};

use crate::{
    jinja,
    paging::Listing,
    request,
    scope::{Scope, Variables},
};

/// How much of the answers is kept.
const CACHE_BYTES: usize = 16 << 20;

/// How deep functions may call each other.
const MAX_DEPTH: usize = 64;

pub struct Session {
    pub job: Arc<Job>,
    pub base_url: String,
    pub since: Option<Timestamp>,
    values: Variables,
    /// The key and the parameters of each request and function, by its name.
    signatures: HashMap<String, (String, Vec<String>)>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    answers: HashMap<String, Arc<Response>>,
    bytes: usize,
    /// Jinja cannot fail while it goes through a list, and has no kinds of error. So a request's failure waits here.
    failure: Option<Error>,
}

impl fmt::Debug for Session {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.job.recipe.name)
    }
}

impl Session {
    /// The scope of a new pass, in which nothing has been asked yet.
    pub fn start(job: &Arc<Job>, since: Option<Timestamp>) -> Scope {
        let recipe = &job.recipe;
        let defaults = recipe.settings.iter().map(|(name, schema)| (name.clone(), schema.get("default").cloned()));
        let mut settings: serde_json::Map<_, _> = defaults.map(|(name, value)| (name, value.into())).collect();
        settings.extend(job.settings.clone().into_iter().filter(|(_, value)| !value.is_null()));
        let base_url = settings.get("baseUrl").and_then(|url| url.as_str()).or(recipe.http.base.as_deref());
        let base_url = base_url.unwrap_or_default().trim_end_matches('/').to_owned();
        settings.insert("baseUrl".to_owned(), base_url.as_str().into());
        let written = |time: Timestamp| Timestamp::from_seconds(time.millis() / 1000).to_string();
        let values = [
            ("settings".to_owned(), Serde(settings).into()),
            ("since".to_owned(), since.map(written).into()),
            ("now".to_owned(), written(Timestamp::now()).into()),
        ];
        let keys = recipe.requests.keys().chain(recipe.functions.keys()).map(String::as_str).chain(["fail(reason)"]);
        let signatures = keys.filter_map(|key| {
            let (name, parameters) = syntax::signature(key)?;
            Some((name.to_owned(), (key.to_owned(), parameters.into_iter().map(str::to_owned).collect())))
        });
        let (job, values, signatures) = (Arc::clone(job), values.into(), signatures.collect());
        Scope::new(Arc::new(Self { job, base_url, since, values, signatures, memory: Mutex::default() }))
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a name means to a template of this scope, unless a loop or a parameter has it.
    pub fn global(&self, name: &str, caller: &Scope) -> Option<Value> {
        let call = |signature: &(String, Vec<String>)| Call { caller: caller.clone(), signature: signature.clone() };
        self.values.get(name).cloned().or_else(|| self.signatures.get(name).map(call).map(Value::from_object))
    }

    /// Sends a request, unless its answer is still at hand.
    pub fn send(&self, request: &autorag_sdk::http::Request) -> Result<Arc<Response>> {
        let key = format!("{request:?}");
        if let Some(answer) = self.memory().answers.get(&key) {
            return Ok(Arc::clone(answer));
        }
        let (answer, mut memory) = (Arc::new(request.send()?), self.memory());
        if memory.bytes > CACHE_BYTES {
            (memory.answers, memory.bytes) = Default::default();
        }
        memory.bytes += key.len() + answer.body.len();
        memory.answers.insert(key, Arc::clone(&answer));
        Ok(answer)
    }

    /// Keeps a failure until the template that met it has ended.
    pub fn defer(&self, failure: Error) {
        self.memory().failure.get_or_insert(failure);
    }

    pub fn take_failure(&self) -> Result<()> {
        self.memory().failure.take().map_or(Ok(()), Err)
    }
}

/// A request or a function, as a template sees it.
#[derive(Debug)]
struct Call {
    caller: Scope,
    signature: (String, Vec<String>),
}

impl Call {
    fn run(&self, arguments: &[Value]) -> Result<Value> {
        let (key, parameters) = &self.signature;
        if arguments.len() != parameters.len() || arguments.iter().any(Value::is_kwargs) {
            return Err(misfit(format!("call `{key}` with one value for each parameter")));
        }
        let scope = self.caller.callee(parameters.iter().cloned().zip(arguments.iter().cloned()).collect());
        if scope.depth() > MAX_DEPTH {
            return Err(misfit(format!("`{key}` is called more than {MAX_DEPTH} deep")));
        }
        let recipe = &scope.session().job.recipe;
        match (recipe.functions.get(key), recipe.requests.get(key)) {
            (Some(template), _) => scope.value(template),
            (_, Some(Request { items: Some(_), .. })) => Ok(Value::from_object(Listing::new(scope, key))),
            (_, Some(spec)) => {
                let response = scope.session().send(&request::build(&scope, spec, None)?)?;
                Ok(request::read(&scope, spec, &response)?
                    .map_or(().into(), |scope| scope.variables()["answer"].clone()))
            }
            (None, None) => {
                let reason = arguments[0].to_string();
                Err(Error::new(ErrorKind::Other, format!("the recipe failed with `{reason}`")).reason(reason))
            }
        }
    }
}

impl Object for Call {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, arguments: &[Value]) -> Result<Value, minijinja::Error> {
        self.run(arguments).map_err(|failure| {
            self.caller.session().defer(failure);
            jinja::invalid("a call failed")
        })
    }
}

/// An answer that is not as the recipe expects.
pub fn misfit(detail: impl Into<String>) -> Error {
    Error::invalid_data(detail).reason("misfit")
}
