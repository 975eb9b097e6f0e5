//! `connector run --record`: fixtures from a real source.
//!
//! The conformance checks run against the source itself, and each request is sent once and kept. So the fixtures
//! answer all that the checks ask, resumed syncs included.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    fs,
    path::Path,
    sync::{Arc, OnceLock},
};

use autorag_engine::{
    Engine,
    model::{config::Paths, time::Timestamp},
    sandbox::{Grant, Surroundings},
};
use serde_json::{Map, Value, json};

use crate::{
    AtPath, Error, Result, Scenario, State, Subject, Trial,
    cassette::Exchange,
    conformance::examine,
    harness::{Harness, TrialOptions, scratch},
    scenario::{FILES_FOLDER, Fixtures, HTTP_FILE, SCENARIO_FILE, ScenarioFile},
    tree::{self, Tree},
};

const USER: &str = "user@example.com";

/// Records one state of the source that `settings` name, into `folder`, and answers with a first sync of it.
/// Relative paths in the settings start at `base`. `After` needs a recording of `Before` in the same folder.
pub fn record(
    engine: &Engine,
    subject: &Subject,
    settings: &Map<String, Value>,
    base: &Path,
    folder: &Path,
    state: State,
) -> Result<Trial> {
    let paths = Paths::starting_at(base);
    let configured = subject.engine(engine, json!({"connector": settings}), base, scratch()?.path())?;
    configured.check()?;
    let manifest = subject.connector.manifest();
    let (mut surroundings, runner) = (Surroundings::new(paths.clone()), Arc::new(OnceLock::new()));
    let noted = Arc::clone(&runner);
    surroundings.runner = Some(Arc::new(move |real| Arc::clone(noted.get_or_init(|| real))));
    let grant = Grant::resolve(manifest, &configured.config().instances[0], &surroundings)?;

    // `live` reaches the real source from the scratch folder, and `saved` is what others may see.
    let mut live = Value::Object(settings.clone());
    let mut saved: Value = serde_json::from_str(grant.config()).unwrap_or_default();
    for (key, _) in manifest.host_keys().iter().filter(|(key, _)| key.ends_with("File")) {
        if let Some(path) = settings.get(key).and_then(Value::as_str) {
            live[key] = json!(paths.resolve(path));
        }
    }
    let files = take_files(subject, &paths, &mut live, &mut saved)?;
    let mut users = Vec::new();
    for user in manifest.needs.credentials.values().filter_map(|credential| credential.user_config.as_ref()) {
        user.strings(&mut saved).for_each(|(_, name)| users.push(std::mem::replace(name, USER.to_owned())));
    }
    if manifest.needs.mail.as_ref().is_some_and(|need| need.when.iter().all(|when| when.holds(&mut saved))) {
        hide_mail_account(&mut saved);
    }
    let redactions = Redactions::of(&grant, &saved, &users);

    let now = Timestamp::now();
    let recorded = Fixtures { files: files.clone(), now: Some(now), ..Fixtures::default() };
    let mut scenario = match state {
        State::Before => {
            Scenario { folder: folder.to_owned(), terms: ScenarioFile::default(), before: recorded, after: None }
        }
        State::After => {
            let earlier = Scenario::read(folder)
                .map_err(|_| Error::Mistake("record `before` first, with `connector run --record`".to_owned()))?;
            let exchanges = serde_json::from_str(&redactions.take_off(json!(earlier.before.exchanges).to_string()))
                .unwrap_or_default();
            Scenario { before: Fixtures { exchanges, ..earlier.before }, after: Some(recorded), ..earlier }
        }
    };
    scenario.terms.now.insert(state.name().to_owned(), now.to_string().into());
    scenario.terms.connector = live.as_object().cloned().unwrap_or_default();

    let harness = Harness::new(engine, subject, &scenario, Some(state))?;
    // A program's relative paths start where the settings' do, unless they were pointed at staged copies.
    if let Some(runner) = runner.get().filter(|_| files.is_empty()) {
        harness.library.runner.get_or_init(|| Arc::clone(runner));
    }
    harness.stage(Some(state))?;
    let trial = harness.sync(&scratch()?, TrialOptions::paced(state))?;
    if !trial.receipt.complete {
        return Ok(trial);
    }
    let report = examine(&harness, None)?;

    for outdated in [state, State::After] {
        let _ = fs::remove_dir_all(folder.join(outdated.name()));
    }
    let place = folder.join(state.name());
    let terms = ScenarioFile { connector: saved.as_object().cloned().unwrap_or_default(), ..scenario.terms.clone() };
    tree::write(
        &folder.join(".gitignore"),
        "# Recordings hold real content. Read them before you move any out of here.\n*\n",
    )?;
    tree::write(&folder.join(SCENARIO_FILE), redactions.put_on(format!("{:#}\n", json!(terms))))?;
    fs::create_dir_all(&place).at(&place)?;
    let library = &harness.library;
    let [mut before, mut after] = [State::Before, State::After].map(|state| library.exchanges(state));
    if state == State::After {
        // The checks asked some things of `before` only because there was no `after` yet.
        if report.has_asked_everything() {
            before = library.exchanges_by_use(State::Before).0;
        }
        after = Exchange::changes(&before, &after);
        library.transcripts(state).keep_changes(&scenario.before.transcripts);
    }
    for (state, exchanges) in [(State::Before, before), (State::After, after)] {
        if !exchanges.is_empty() {
            let file = folder.join(state.name()).join(HTTP_FILE);
            tree::write(&file, redactions.put_on(format!("{:#}\n", json!(exchanges))))?;
        }
    }
    library.transcripts(state).write(&place)?;
    files.iter().try_for_each(|(name, bytes)| tree::write(&place.join(FILES_FOLDER).join(name), bytes))?;
    Ok(trial)
}

fn hide_mail_account(settings: &mut Value) {
    (settings["host"], settings["user"]) = (json!("imap.example"), json!(USER));
    // `none` is for loopback alone, which the stand-in is not.
    settings
        .as_object_mut()
        .into_iter()
        .for_each(|keys| keys.retain(|key, _| !["port", "tls"].contains(&key.as_str())));
}

/// Copies the granted files, and points both settings at the copies.
fn take_files(subject: &Subject, paths: &Paths, live: &mut Value, saved: &mut Value) -> Result<Tree> {
    let mut files = Tree::new();
    let mut numbers = 1..;
    for need in &subject.connector.manifest().needs.files {
        for ((_, written), (_, shown)) in need.config.strings(live).zip(need.config.strings(saved)) {
            let path = paths.resolve(written);
            let name =
                format!("{}/{}", numbers.next().unwrap_or(0), path.file_name().unwrap_or_default().to_string_lossy());
            tree::read_into(&mut files, &path, Path::new(&name))?;
            (*written, *shown) = (name.clone(), name);
        }
    }
    Ok(files)
}

/// What the settings give away, each with its stand-in. An origin that the manifest names is no secret.
struct Redactions(Vec<(String, String)>);

impl Redactions {
    fn of(grant: &Grant, settings: &Value, users: &[String]) -> Self {
        let settings = settings.to_string().to_lowercase();
        let named = grant.http().base_urls().filter(|url| url.host_str().is_some_and(|host| settings.contains(host)));
        let origins: BTreeSet<String> = named.map(|url| url.origin().ascii_serialization()).collect();
        let mut pairs = Vec::new();
        for (origin, number) in origins.into_iter().zip(1..) {
            let host = format!("origin-{number}.example");
            // A name without a dot, such as `wiki`, is also an ordinary word.
            let real_host = origin.split_once("://").map(|(_, host)| host).filter(|host| host.contains('.'));
            pairs.extend(real_host.map(|real| (real.to_owned(), host.clone())));
            pairs.push((origin, format!("https://{host}")));
        }
        pairs.extend(users.iter().filter(|user| user.contains('@')).map(|user| (user.clone(), USER.to_owned())));
        let encode = |text: &String| url::form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        pairs.extend(pairs.iter().map(|(real, stand_in)| (encode(real), encode(stand_in))).collect::<Vec<_>>());
        Self(pairs)
    }

    fn put_on(&self, text: String) -> String {
        replace_all(text, self.0.iter().map(|(real, stand_in)| (real, stand_in)).collect())
    }

    fn take_off(&self, text: String) -> String {
        replace_all(text, self.0.iter().map(|(real, stand_in)| (stand_in, real)).collect())
    }
}

fn replace_all(text: String, mut pairs: Vec<(&String, &String)>) -> String {
    // A longer one first, since `:80` is the start of `:8080` and a host is the end of its origin.
    pairs.sort_by_key(|(from, _)| Reverse(from.len()));
    pairs.into_iter().fold(text, |text, (from, to)| text.replace(from, to))
}
