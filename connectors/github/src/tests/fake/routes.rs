//! How the fake answers.

use std::collections::{BTreeMap, BTreeSet};

use autorag_sdk::{Timestamp, content_id, http::Response};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Fake, Repository};

/// GitHub answers 422 to a page number past a limit, which is far higher than this.
const DEEPEST_PAGE: usize = 3;

type Query<'a> = BTreeMap<&'a str, &'a str>;

impl Fake {
    /// Answers a GET as the host hands it to a connector, with redirects followed.
    pub fn get(&self, url: &str, if_none_match: Option<&str>) -> Response {
        let response = self.get_once(url, if_none_match);
        let Some(location) = response.header("location") else { return response };
        let mut moved = self.get_once(location, if_none_match);
        (moved.url, moved.moved_permanently) = (location.to_owned(), true);
        moved
    }

    /// Answers a GET as the server does.
    pub fn get_once(&self, url: &str, if_none_match: Option<&str>) -> Response {
        let target = url.strip_prefix(&self.base).expect("requests go to baseUrl").replace("%3A", ":");
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        let segments: Vec<&str> = path.split('/').skip(1).collect();
        let mut response = self.route(&segments, query);
        if response.status == 200 {
            let etag = format!("W/\"{}\"", content_id([&response.body]));
            if if_none_match == Some(&etag) {
                response = Response::new(304, "");
            }
            response = response.with_header("etag", etag);
        }
        response.with_header("date", http_date(self.now))
    }

    fn route(&self, segments: &[&str], raw_query: &str) -> Response {
        let query: Query = raw_query.split('&').filter_map(|pair| pair.split_once('=')).collect();
        let owner_of = |repository: &Repository| repository.name.split('/').next().unwrap().to_owned();
        let visible = self.repositories.iter().filter(|repository| !repository.private || self.account.is_some());
        let list = |keep: &dyn Fn(&Repository) -> bool| {
            let kept = visible.clone().filter(|repository| keep(repository));
            self.page(&segments.join("/"), &query, kept.map(describe).collect())
        };
        match segments {
            ["orgs", "acme", "repos"] => list(&|repository| owner_of(repository) == "acme"),
            ["users", user, "repos"] => list(&|repository| owner_of(repository) == *user && !repository.private),
            ["user", "repos"] if self.account.is_none() => refusal(401, "Requires authentication"),
            ["user", "repos"] => list(&|repository| repository.private),
            ["repositories", id, rest @ ..] => match visible.clone().find(|found| found.id.to_string() == *id) {
                Some(repository) => self.below(repository, rest, &query),
                None => not_found(),
            },
            ["repos", owner, name, rest @ ..] => {
                let name = format!("{owner}/{name}");
                if let Some(repository) = visible.clone().find(|found| found.name.eq_ignore_ascii_case(&name)) {
                    return self.below(repository, rest, &query);
                }
                let rest: String = rest.iter().map(|segment| format!("/{segment}")).collect();
                let renamed = visible.clone().find(|found| found.former_names.contains(&name));
                renamed.map_or_else(not_found, |found| self.moved(&format!("{}{rest}?{raw_query}", found.id)))
            }
            _ => not_found(),
        }
    }

    fn below(&self, repository: &Repository, segments: &[&str], query: &Query) -> Response {
        let path = format!("repositories/{}/{}", repository.id, segments.join("/"));
        let of = |number: &str, items: &[Value]| match number.parse::<u64>() {
            Ok(number) if repository.issues.contains_key(&number) => {
                self.page(&path, query, items.iter().filter(|item| item["parent"] == number).cloned().collect())
            }
            _ => not_found(),
        };
        match segments {
            [] => ok(&describe(repository)),
            ["issues"] => {
                let mut issues = issues(repository);
                issues.retain(|issue| query.get("state") == Some(&"all") || issue["state"] == "open");
                self.page(&path, query, issues)
            }
            ["issues", "comments"] => self.page(&path, query, repository.comments.clone()),
            ["pulls", "comments"] => self.page(&path, query, repository.review_comments.clone()),
            ["issues", number, "comments"] => of(number, &repository.comments),
            ["pulls", number, "comments"] => of(number, &repository.review_comments),
            ["pulls", number, "reviews"] => of(number, &repository.reviews),
            ["issues", number] => {
                let number: u64 = number.parse().unwrap_or_default();
                match repository.departed.get(&number) {
                    Some(301) => self.moved(&format!("{}/issues/1", self.repositories.len())),
                    Some(status) => refusal(*status, "This issue is not here"),
                    None => {
                        issues(repository).iter().find(|issue| issue["number"] == number).map_or_else(not_found, ok)
                    }
                }
            }
            ["git", "trees", _] if repository.files.is_empty() => refusal(409, "Git Repository is empty."),
            ["git", "trees", tree] => self.tree(repository, tree, query.contains_key("recursive")),
            ["git", "blobs", sha] => {
                let content = repository.files.values().find(|content| content_id([content]) == *sha);
                content.map_or_else(not_found, |content| {
                    let lines: String = content.chunks(45).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
                    ok(&json!({"content": lines, "encoding": "base64"}))
                })
            }
            _ => not_found(),
        }
    }

    fn page(&self, path: &str, query: &Query, mut items: Vec<Value>) -> Response {
        if let Some(since) = query.get("since") {
            let (since, time) = (Some(*since), |item: &Value| item["updated_at"].as_str().map(str::to_owned));
            items.retain(|item| {
                time(item).as_deref() > since || time(item).as_deref() == since && !self.since_is_exclusive
            });
        }
        let field = if query.get("sort") == Some(&"updated") { "updated_at" } else { "created_at" };
        items.sort_by(|a, b| a[field].as_str().cmp(&b[field].as_str()));
        if query.get("direction") == Some(&"desc") {
            items.reverse();
        }
        let number = |name: &str, default: usize| query.get(name).map_or(default, |value| value.parse().unwrap());
        let (size, page) = (number("per_page", 30).min(100), number("page", 1));
        if page > DEEPEST_PAGE && !query.contains_key("after") {
            return refusal(422, "Pagination with the page parameter is not supported for large datasets");
        }
        let response = ok(&items.iter().skip((page - 1) * size).take(size).cloned().collect());
        if items.len() <= page * size {
            return response;
        }
        let kept = query.iter().filter(|(name, _)| !matches!(**name, "page" | "after"));
        let kept: String = kept.map(|(name, value)| format!("{name}={value}&")).collect();
        let cursor = if path.ends_with("/issues") { "&after=Y3Vyc29y" } else { "" };
        response.with_header("link", format!("<{}/{path}?{kept}page={}{cursor}>; rel=\"next\"", self.base, page + 1))
    }

    fn tree(&self, repository: &Repository, name: &str, recursive: bool) -> Response {
        let files = &repository.files;
        let ancestors = files.keys().flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..=end]));
        let folders: BTreeSet<&str> = ancestors.chain([""]).collect();
        let sha = |folder: &str| {
            let inside = files.iter().filter(|(path, _)| path.starts_with(folder));
            content_id(inside.flat_map(|(path, content)| [folder.as_bytes(), path.as_bytes(), content]))
        };
        let Some(root) = folders.iter().find(|folder| name == "main" || sha(folder) == name) else {
            return not_found();
        };
        let trees = folders.iter().map(|folder| (folder.trim_end_matches('/'), "tree", sha(folder), None));
        let blobs = files.iter().map(|(path, content)| (&path[..], "blob", content_id([content]), Some(content.len())));
        let entry = |(path, kind, sha, size): (&str, &str, String, Option<usize>)| {
            let path = path.strip_prefix(root).filter(|path| !path.is_empty() && (recursive || !path.contains('/')))?;
            let mode = if path.contains("symlink") { "120000" } else { "100644" };
            Some(json!({"path": path, "mode": mode, "type": kind, "sha": sha, "size": size}))
        };
        let mut entries: Vec<Value> = trees.chain(blobs).filter_map(entry).collect();
        let truncated = recursive && entries.len() > self.tree_limit;
        if truncated {
            entries.truncate(self.tree_limit);
        }
        ok(&json!({"sha": sha(root), "tree": entries, "truncated": truncated}))
    }

    fn moved(&self, to: &str) -> Response {
        refusal(301, "Moved Permanently").with_header("location", format!("{}/repositories/{to}", self.base))
    }
}

fn describe(repository: &Repository) -> Value {
    let Repository { id, name, fork, .. } = repository;
    let html_url = format!("https://github.test/{name}");
    json!({"id": id, "full_name": name, "html_url": html_url, "default_branch": "main", "fork": fork})
}

fn issues(repository: &Repository) -> Vec<Value> {
    let mut counts: BTreeMap<Option<u64>, usize> = BTreeMap::new();
    repository.comments.iter().for_each(|comment| *counts.entry(comment["parent"].as_u64()).or_default() += 1);
    let complete = |(number, issue): (&u64, &Value)| {
        let mut issue = issue.clone();
        issue["comments"] = json!(counts.get(&Some(*number)).unwrap_or(&0));
        issue["html_url"] = json!(format!("https://github.test/{}/issues/{number}", repository.name));
        issue
    };
    repository.issues.iter().map(complete).collect()
}

fn http_date(seconds: i64) -> String {
    let time = Timestamp::from_seconds(seconds).to_string();
    let weekday = &"ThuFriSatSunMonTueWed"[(seconds / 86_400 % 7) as usize * 3..][..3];
    let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[time[5..7].parse::<usize>().unwrap() * 3 - 3..][..3];
    format!("{weekday}, {} {month} {} {} GMT", &time[8..10], &time[..4], &time[11..19])
}

fn ok(body: &Value) -> Response {
    Response::new(200, body.to_string()).with_header("content-type", "application/json")
}

fn not_found() -> Response {
    refusal(404, "Not Found")
}

fn refusal(status: u16, message: &str) -> Response {
    Response::new(status, json!({"message": message, "status": status.to_string()}).to_string())
}
