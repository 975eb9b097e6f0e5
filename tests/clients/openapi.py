"""openapi.py URL: validates the served description, calls each operation and holds its answers to their schemas."""

import json
import os
import sys
import urllib.error
import urllib.parse
import urllib.request

from jsonschema import Draft202012Validator
from openapi_spec_validator import OpenAPIV31SpecValidator
from prometheus_client.parser import text_string_to_metric_families

opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
spec = json.load(opener.open(f"{sys.argv[1]}/openapi.json"))
OpenAPIV31SpecValidator(spec).validate()
operations = {
    operation["operationId"]: (method, path, operation)
    for path, methods in spec["paths"].items()
    for method, operation in methods.items()
}
uncalled = set(operations)


def validate(value, schema):
    schema = {**schema, "components": spec["components"]}
    Draft202012Validator(schema, format_checker=Draft202012Validator.FORMAT_CHECKER).validate(value)


def call(name, status, body=None, token=os.environ["TOKEN"], **arguments):
    """Builds the request from the description alone."""
    method, path, operation = operations[name]
    uncalled.discard(name)
    query = {}
    for parameter in operation.get("parameters", []):
        if (key := parameter["name"]) in arguments:
            validate(value := arguments.pop(key), parameter["schema"])
            text = value if isinstance(value, str) else json.dumps(value)
            if parameter["in"] == "path":
                path = path.replace(f"{{{key}}}", urllib.parse.quote(text, safe=""))
            else:
                query[key] = text
    assert not arguments, arguments
    if body is not None:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        assert Draft202012Validator(schema).is_valid(body) == (status != 400), body
    url = f"{sys.argv[1]}{path}?{urllib.parse.urlencode(query)}"
    data = None if body is None else json.dumps(body).encode()
    try:
        response = opener.open(
            urllib.request.Request(url, data, {"Authorization": f"Bearer {token}"}, method=method.upper())
        )
    except urllib.error.HTTPError as refusal:
        response = refusal
    assert response.status == status, (name, response.status, response.read())
    described = operation["responses"].get(str(status)) or operation["responses"][f"{status // 100}XX"]
    if "$ref" in described:
        described = spec["components"]["responses"][described["$ref"].rsplit("/", 1)[1]]
    media_type, text = response.headers["Content-Type"], response.read().decode()
    answer = json.loads(text) if media_type == "application/json" else text
    validate(answer, described["content"][media_type]["schema"])
    return answer


call("health", 200, token="")
hits = call("search", 200, {"query": "roof after:lunch", "topK": 50, "method": "bm25", "facets": True})["results"]
assert {hit["skill"] for hit in hits} == {"obsidian", "mail-export", "rss"}
for hit in hits:
    chunk = hit["source"].rsplit("/", 1)[1]
    document = call("getDocument", 200, skill=hit["skill"], instanceId=hit["instanceId"], chunkId=chunk)
    assert document["title"] == hit["title"]
assert len(call("findDocuments", 200, limit=2, after="2026-01-01")["documents"]) == 2
mail = next(hit["source"] for hit in hits if hit["skill"] == "mail-export")
assert mail in [message["source"] for message in call("getThread", 200, source=mail)["messages"]]
assert "Subject: " in call("getOriginal", 200, source=mail)
assert call("count", 200, {"query": "roof", "by": "month"})["groups"]
block = call("context", 200, {"query": "What did the inspection find?", "citations": "hidden"})
assert call("feedback", 200, {"sessionId": block["sessionId"], "useful": [1]})["applied"] == 1
assert "agents" in call("ask", 503, {"question": "Why?"})["error"]
status = call("status", 200, scopes=True)
call("search", 400, {"query": "roof", "topK": 0})
call("search", 400, {"query": "roof", "allowedTags": []})
call("search", 401, {"query": "roof"}, token="none")
call("getDocument", 404, skill="a", instanceId="b", chunkId="c")

families = {family.name: family for family in text_string_to_metric_families(call("metrics", 200))}
documents = {
    it.labels["instance_id"] + it.labels["skill"]: it.value for it in families["autorag_datasource_documents"].samples
}
assert documents == {it["instanceId"] + it["skill"]: it["documents"] for it in status["datasources"]}
searches = [it for it in families["autorag_http_requests"].samples if it.labels["route"] == "/v1/search"]
assert {it.labels["status"]: it.value for it in searches} == {"200": 1, "400": 2, "401": 1}
assert families["autorag_http_request_duration_seconds"].type == "histogram"

assert len(call("refresh", 202, {})["datasources"]) == 3
assert call("getConfig", 200)["profiles"] == ["agent"]
vault = {"skill": "obsidian", "instanceId": "default"}
assert call("getSourceForm", 200, {"edit": vault})["values"]["vaultPath"]
assert call("saveSource", 200, {"edit": vault, "settings": {"exclude": ["Old"]}})["ok"]
assert call("getAccess", 200, profile="agent")["datasources"]
assert call("changeAccess", 200, {"change": "deny", "target": "obsidian", "profile": "agent"})["ok"]
call("pauseSource", 200, {"source": vault, "paused": True})
call("removeSource", 200, {"source": vault})
made = call("createToken", 200, {"name": "laptop", "profile": "agent"})
assert made["id"] in [token["id"] for token in call("listTokens", 200)["tokens"]]
call("revokeToken", 200, {"id": made["id"]})
call("getConsent", 403, request="")
call("consent", 403, {"request": "", "allow": False})
assert call("signOut", 200)["tokens"] == []
assert not uncalled, f"call these too: {uncalled}"
