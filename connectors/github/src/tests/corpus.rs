//! Answers recorded from github.com, and the examples in GitHub's OpenAPI description.

use super::*;

const API: &str = "https://api.github.com";

fn read(file: &str) -> Value {
    let corpus = std::env::var("AUTORAG_CORPUS").expect("set AUTORAG_CORPUS to the folder of the public corpus");
    serde_json::from_slice(&std::fs::read(format!("{corpus}/api/github/{file}")).unwrap()).unwrap()
}

fn replay(exchange: &Value) -> Response {
    let response = Response::new(exchange["status"].as_u64().unwrap() as u16, exchange["response"].to_string());
    let headers = exchange["headers"].as_object().unwrap();
    headers.iter().fold(response, |response, (name, value)| response.with_header(name, value.as_str().unwrap_or("")))
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn recorded_pages_are_followed_by_their_links_after_a_recorded_rename() {
    let (pages, rename) = (read("recorded/paginate-issues.json"), read("recorded/rename-repository.json"));
    let mut host = Host::<GitHub>::new(json!({"repos": ["octokit-fixture-org/rename-repository"]}));
    host.serve(move |request| {
        let path = request.url.strip_prefix(API).unwrap();
        Ok(match pages.as_array().unwrap().iter().find(|page| page["path"] == path) {
            Some(page) => replay(page),
            None if path == "/repos/octokit-fixture-org/rename-repository" => replay(&rename[2]),
            None if path.contains("-newname/issues?") => replay(&pages[0]),
            None => Response::new(200, "[]"),
        })
    });
    assert_eq!(complete(host.refresh()).added, 13);
    let first = &host.documents()[0];
    assert_eq!((first.id.as_str(), first.title.as_str()), ("1000-1", "#1 Test issue 1"));
    assert_eq!(first.authors, ["octokit-fixture-user-a"]);
    assert_eq!(paths(&first.placement.scopes)[0], "octokit-fixture-org/rename-repository-newname/issues");
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn a_recorded_error_fails_the_sync() {
    let (repository, error) = (read("recorded/get-repository.json"), read("recorded/errors.json"));
    let mut host = Host::<GitHub>::new(json!({"repos": ["octokit-fixture-org/hello-world"]}));
    host.serve(move |request| Ok(replay(if request.url.contains("/issues") { &error[0] } else { &repository[0] })));
    assert_eq!(errors(&host.refresh()), [(ErrorKind::Other, "http-422")]);
}

#[test]
#[ignore = "needs AUTORAG_CORPUS"]
fn the_examples_of_the_api_description_make_a_pull_request() {
    let examples = read("openapi.json")["components"]["examples"].take();
    let mut host = Host::<GitHub>::new(json!({"repos": ["octocat/*"], "includeMarkdown": true}));
    host.serve(move |request| {
        let routes = [
            ("/orgs/", "minimal-repository-items"),
            ("/trees/", "git-tree-default-response"),
            ("/issues?", "issue-items"),
            ("/issues/1347/comments", "issue-comment-items"),
            ("/pulls/1347/comments", "pull-request-review-comment-items"),
            ("/pulls/1347/reviews", "pull-request-review-items"),
        ];
        Ok(match routes.iter().find(|(part, _)| request.url.contains(part)) {
            Some((_, example)) => Response::new(200, examples[example]["value"].to_string()),
            None => Response::new(404, ""),
        })
    });
    assert_eq!(complete(host.refresh()).added, 1);
    let pull = &host.documents()[0];
    assert_eq!((pull.title.as_str(), &pull.placement.labels[..]), ("#1347 Found a bug", &["bug".to_owned()][..]));
    for part in ["octocat (file1.txt): Great stuff!", "octocat (approved): Here is the body for the review."] {
        assert!(pull.text.contains(part), "{}", pull.text);
    }
}
