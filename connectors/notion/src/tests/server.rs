//! The API over a fake workspace, as Notion's reference describes it.

use autorag_sdk::{
    Result, Timestamp,
    http::{Request, Response},
};
use serde_json::{Value, json};

use super::{
    fake::{USER, Workspace, error},
    id,
};

const MAX_REFERENCES: usize = 25;

impl Workspace {
    pub fn answer(&mut self, request: &Request) -> Result<Response> {
        let target = request.url.strip_prefix("https://notion.test/v1/").unwrap();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let path: Vec<&str> = path.split('/').collect();
        assert!(is_allowed(&request.method, &path), "the manifest does not allow {target}");
        assert!(request.headers.contains(&("notion-version".into(), "2026-03-11".into())));
        if let Some(answer) = self.fault.as_mut().and_then(|fault| fault(request)) {
            return answer;
        }
        let input = match &request.body {
            Some(body) => serde_json::from_slice(body).unwrap(),
            None => query.split('&').filter_map(|pair| pair.split_once('=')).collect(),
        };
        let response =
            self.route(&path, &input).map_or_else(|error| error, |body| Response::new(200, body.to_string()));
        Ok(response.with_header("date", Timestamp::from_millis(self.now).to_string()))
    }

    fn route(&self, path: &[&str], input: &Value) -> Result<Value, Response> {
        match *path {
            ["users", "me"] => {
                let bot = json!({"workspace_id": self.name, "workspace_name": self.name});
                Ok(json!({"object": "user", "id": id(USER + 1), "bot": bot}))
            }
            ["users", user] if user == id(USER) => Ok(json!({"object": "user", "id": user, "name": "Editor"})),
            ["users", _] => Err(error(404, "object_not_found")),
            ["search"] => {
                let mut found = self.search_index.clone().unwrap_or_else(|| self.searchable());
                found.retain(|object| input["filter"].is_null() || input["filter"]["value"] == object["object"]);
                found.sort_by_key(|object| object["last_edited_time"].to_string());
                if input["sort"]["direction"] == "descending" {
                    found.reverse();
                }
                self.list(found, input, self.search_limit)
            }
            ["pages", page] => self.object(page, "page").map(|page| shortened(&page)),
            ["pages", page, "properties", property] => {
                let page = self.object(page, "page")?;
                let property =
                    page["properties"].as_object().unwrap().values().find(|it| it["id"] == property).unwrap();
                let kind = property["type"].as_str().unwrap();
                let items = property[kind].as_array().unwrap().iter().map(|item| json!({"type": kind, kind: item}));
                self.list(items.collect(), input, usize::MAX)
            }
            ["databases", database] => {
                let mut object = self.object(database, "database")?;
                let sources = self.children(database).into_iter();
                object["data_sources"] = sources
                    .map(|source| json!({"id": source["id"], "name": source["title"][0]["plain_text"]}))
                    .collect();
                Ok(object)
            }
            ["data_sources", source] => self.object(source, "data_source"),
            ["data_sources", source, "query"] => {
                self.object(source, "data_source")?;
                assert_eq!(input["sorts"], json!([{"timestamp": "created_time", "direction": "ascending"}]));
                let mut rows: Vec<Value> = self.children(source).iter().map(shortened).collect();
                rows.retain(|row| passes(row, &input["filter"]));
                rows.sort_by_key(|row| row["created_time"].to_string());
                self.list(rows, input, self.query_limit)
            }
            ["blocks", block] => self.object(block, "block"),
            ["blocks", block, "children"] => {
                if self.object(block, "")?["type"] == "ai_block" {
                    return Err(error(400, "validation_error"));
                }
                self.list(
                    self.children(block).into_iter().map(|child| self.as_block(child)).collect(),
                    input,
                    usize::MAX,
                )
            }
            ["comments"] => {
                let comments = self.comments.iter().filter(|comment| comment["on"] == input["block_id"]);
                self.list(comments.cloned().collect(), input, usize::MAX)
            }
            _ => Err(error(400, "invalid_request_url")),
        }
    }

    pub fn searchable(&self) -> Vec<Value> {
        let is_trashed = |id: &str| {
            let mut chain = std::iter::successors(Some(id.to_owned()), |id| self.parent_id(id));
            chain.any(|id| self.objects[&id]["in_trash"] == true)
        };
        let listed = self.objects.iter().filter(|(id, _)| {
            matches!(self.kind(id), "page" | "data_source")
                && !(self.unshared.contains(*id) || self.unlisted.contains(*id) || is_trashed(id))
        });
        listed.map(|(_, object)| shortened(object)).collect()
    }

    fn object(&self, id: &str, kind: &str) -> Result<Value, Response> {
        match self.objects.get(id).filter(|_| !self.unshared.contains(id)) {
            Some(object) if kind.is_empty() || object["object"] == kind => Ok(object.clone()),
            Some(_) => Err(error(400, "validation_error")),
            None => Err(error(404, "object_not_found")),
        }
    }

    fn children(&self, parent: &str) -> Vec<Value> {
        let children = self.objects.iter().filter(|(id, object)| {
            self.parent_id(id).as_deref() == Some(parent) && object["in_trash"] == false && !self.unshared.contains(*id)
        });
        children.map(|(_, object)| object.clone()).collect()
    }

    fn as_block(&self, mut object: Value) -> Value {
        object["has_children"] = (!self.children(object["id"].as_str().unwrap()).is_empty()).into();
        let (kind, title) = match object["object"].as_str().unwrap() {
            "page" => ("child_page", &object["properties"]["Name"]["title"]),
            "database" => ("child_database", &object["title"]),
            _ => return object,
        };
        let payload = json!({"title": title[0]["plain_text"]});
        json!({"object": "block", "id": object["id"], "has_children": object["has_children"], "type": kind, kind: payload})
    }

    fn list(&self, mut all: Vec<Value>, input: &Value, limit: usize) -> Result<Value, Response> {
        let number = |value: &Value| value.to_string().trim_matches('"').parse::<usize>().ok();
        let size = number(&input["page_size"]).unwrap();
        assert!(size <= 100);
        let is_cut = all.len() > limit;
        all.truncate(limit);
        let start = number(&input["start_cursor"]).unwrap_or(0);
        let end = all.len().min(start + size.min(self.page_size));
        let next = (end < all.len()).then(|| end.to_string());
        let mut list =
            json!({"object": "list", "results": all[start..end], "has_more": next.is_some(), "next_cursor": next});
        if is_cut && next.is_none() {
            list["request_status"] = json!({"type": "incomplete", "incomplete_reason": "query_result_limit_reached"});
        }
        Ok(list)
    }
}

/// A page object stops at 25 references for each property.
fn shortened(object: &Value) -> Value {
    let mut object = object.clone();
    for property in
        object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(|all| all.values_mut())
    {
        if let Some(related) = property.get_mut("relation").and_then(Value::as_array_mut) {
            let has_more = related.len() > MAX_REFERENCES;
            related.truncate(MAX_REFERENCES);
            property["has_more"] = has_more.into();
        }
    }
    object
}

fn passes(row: &Value, filter: &Value) -> bool {
    if let Some(filters) = filter["and"].as_array() {
        return filters.iter().all(|filter| passes(row, filter));
    }
    let Some(field) = filter["timestamp"].as_str() else { return true };
    let time = |value: &Value| value.as_str().and_then(Timestamp::parse);
    time(&row[field]) >= time(&filter[field]["on_or_after"]) && time(&row[field]) > time(&filter[field]["after"])
}

fn is_allowed(method: &str, path: &[&str]) -> bool {
    let manifest: Value = serde_json::from_str(include_str!("../../manifest.json")).unwrap();
    manifest["needs"]["http"][0]["allow"].as_array().unwrap().iter().any(|rule| {
        let rule: Vec<&str> = rule.as_str().unwrap().split('/').collect();
        rule[0].trim() == method
            && rule.len() == path.len() + 1
            && rule[1..].iter().zip(path).all(|(pattern, segment)| *pattern == "*" || pattern == segment)
    })
}
