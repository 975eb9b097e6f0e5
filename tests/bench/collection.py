"""What the benchmarks of semantic search share: a workspace of the binary, and a BEIR collection as a vault."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("AUTORAG_BIN", REPOSITORY / "target/release/autorag-host")).resolve()
COLLECTIONS = Path(os.environ.get("AUTORAG_CORPUS", REPOSITORY / "../shared/corpus")) / "relevance"


def configure(workspace: Path, skill: str, connector: dict[str, Any], **settings: Any) -> None:
    config = {
        "datasources": {skill: {"tags": ["bench"], "connector": connector}},
        "datasourceAccess": {"allowedTags": ["bench"], "allowedScopes": ["/**"]},
    }
    (workspace / "config.json").write_text(json.dumps(config | settings))


def run(workspace: Path, *arguments: str | Path, binary: Path = BINARY) -> str:
    environment = {name: value for name, value in os.environ.items() if name != "AUTORAG_SEMANTIC"}
    command = [binary, "--config", workspace / "config.json", *arguments]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def documents(collection: str) -> list[dict[str, str]]:
    with (COLLECTIONS / collection / "corpus.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def write_vault(vault: Path, notes: list[dict[str, str]]) -> None:
    vault.mkdir(parents=True, exist_ok=True)
    for note in notes:
        title = json.dumps(note["title"], ensure_ascii=False)
        (vault / f"{note['_id']}.md").write_text(f"---\ntitle: {title}\n---\n{note['text']}\n", encoding="utf-8")
