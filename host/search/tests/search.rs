//! Ranking, the gate and feedback, on real stores and with no WASM.

mod notes;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use autorag_model::error::ErrorKind;
use autorag_search::{Caller, Channel, Feedback, Hit, Role, Scan, SearchRequest, View};
use autorag_semantic::Models;
use autorag_workspace::Workspace;

struct Notes {
    workspace: Arc<Workspace>,
    _folder: tempfile::TempDir,
}

impl Notes {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { workspace: Arc::new(notes::fill(folder.path())), _folder: folder }
    }

    fn view(&self, caller: impl Into<Caller>) -> View {
        let models = Arc::new(Models::new(self.workspace.config.retrieval.clone()));
        View::open_for(caller.into(), &self.workspace, &models).unwrap()
    }
}

fn hits(view: &View, query: &str) -> Vec<Hit> {
    view.search(&SearchRequest::new(query)).unwrap().results
}

fn titles(view: &View, query: &str) -> Vec<String> {
    hits(view, query).into_iter().map(|hit| hit.title).collect()
}

#[test]
fn instances_are_ranked_together_by_how_much_of_a_text_is_about_the_words() {
    let notes = Notes::new();
    let found = titles(&notes.view(None), "roof");
    assert_eq!((found.len(), &*found[0], &*found[3]), (4, "Inspection", "Garden"));
    assert_eq!(titles(&notes.view(None), "roof money")[0], "Budget");
}

#[test]
fn the_same_text_in_two_instances_is_one_hit_that_names_only_visible_copies() {
    let notes = Notes::new();
    let copies = |view: View| Vec::from_iter(hits(&view, "fence").iter().map(|hit| hit.also_in.len()));
    assert_eq!(copies(notes.view(None)), [1]);
    assert_eq!(copies(notes.view(Some("guest"))), [0]);
}

#[test]
fn a_denied_document_is_neither_found_nor_read() {
    let notes = Notes::new();
    let (operator, guest) = (notes.view(None), notes.view(Some("guest")));
    assert_eq!(titles(&guest, "roof"), ["Inspection", "Garden"]);
    let diary = hits(&operator, "mortgage").remove(0).source;
    assert!(operator.get(&diary).unwrap().is_some());
    assert!(guest.get(&diary).unwrap().is_none());
}

#[test]
fn a_scope_narrows_a_grant_and_never_widens_it() {
    let notes = Notes::new();
    let mut request = SearchRequest::new("roof");
    for (method, scope) in [(None, "/notes/work"), (None, "/notes/home/private"), (Some("grep"), "/notes/work")] {
        request.method = method.map(str::to_owned);
        request.scope = Some(scope.to_owned());
        let count = |profile| notes.view(profile).search(&request).unwrap().results.len();
        assert_eq!((count(None), count(Some("guest"))), (1, 0), "{scope}");
    }
}

#[test]
fn feedback_moves_a_hit_only_for_the_caller_who_gave_it() {
    let notes = Notes::new();
    let (operator, guest) = (notes.view(None), notes.view(Some("guest")));
    let score = |view: &View| hits(view, "roof").into_iter().find(|hit| hit.title == "Garden").unwrap().score;
    let (operator_before, guest_before) = (score(&operator), score(&guest));
    let mut feedback = Feedback::default();
    feedback.session_id = guest.search(&SearchRequest::new("roof")).unwrap().session_id.unwrap();
    feedback.useful = vec![2];
    assert!(operator.record_feedback(&feedback).is_err());
    assert_eq!(guest.record_feedback(&feedback).unwrap().applied, 1);
    assert!(score(&guest) > guest_before);
    assert_eq!(score(&operator), operator_before);
}

#[test]
fn a_remote_caller_is_held_to_its_rights_and_to_max_top_k() {
    let notes = Notes::new();
    let remote = notes.view(Caller { role: Role::Profile("guest".to_owned()), channel: Channel::Stdio });
    let mut request = SearchRequest::new("roof");
    request.top_k = Some(6);
    assert_eq!(remote.search(&request).unwrap_err().kind, ErrorKind::Argument);
    assert_eq!(notes.view(Some("guest")).search(&request).unwrap().results.len(), 2);
    assert_eq!(remote.record_feedback(&Feedback::default()).unwrap_err().kind, ErrorKind::Forbidden);
}

#[test]
fn a_cancelled_view_reads_no_further_and_gives_no_answer() {
    let inspected = Arc::new(AtomicUsize::new(0));
    let seen = Arc::clone(&inspected);
    let notes = Notes::new();
    let view = notes.view(None).cancelled_when(move || seen.load(Relaxed) >= 2);
    assert_eq!(hits(&view, "roof").len(), 4);

    let deadline = view.deadline(Duration::from_secs(3600));
    let scan = Scan { scope: None, dates: Default::default(), after: None, whole: true, limit: 100, deadline };
    assert!(view.scan(&scan, |_| Some(inspected.fetch_add(1, Relaxed))).is_out_of_time);
    // The newest of the six is read in any case.
    assert!(inspected.load(Relaxed) <= 3);
    assert_eq!(view.search(&SearchRequest::new("roof")).unwrap_err().kind, ErrorKind::Unavailable);
}
