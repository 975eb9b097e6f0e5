"""A connector in Python, written straight against wit/connector.wit: each row of a glossary in CSV is a document."""

import csv
import encodings.utf_8_sig  # noqa: F401  The component holds only the modules that are imported up here.
import io
import json
from itertools import count

import wit_world
from componentize_py_types import Err
from wit_world.imports import files, report, sink
from wit_world.imports.types import Document, Error, ErrorKind, Placement, TimeRange

MANIFEST = {
    "name": "glossary",
    "version": "0.1.0",
    "description": "Terms and their definitions, one document each.",
    "tags": ["glossary"],
    "content": {"cleanState": True},
    "configSchema": {
        "type": "object",
        "required": ["path"],
        "properties": {"path": {"type": "string", "description": "A CSV file with `term` and `definition` columns."}},
    },
    "reasons": {
        "bad-file": "the file is not CSV in UTF-8 with `term` and `definition` columns; save it as that",
        "no-term": "these rows have no term",
    },
    "needs": {"files": [{"config": "path"}]},
}

BLOCK = 1 << 20


class WitWorld(wit_world.WitWorld):
    def manifest(self) -> str:
        return json.dumps(MANIFEST)

    def check(self, config: str) -> None:
        """The schema says it all."""

    def partitions(self, config: str, known: list[str]) -> wit_world.Plan:
        everything = wit_world.Partition(id="all", name="all", config_key="path", size=None, data="")
        return wit_world.Plan(partitions=[everything], gone=[], shared="")

    def sync(self, config: str, request: wit_world.SyncRequest) -> None:
        # An import that fails raises Err, which becomes this sync's error. Nothing is deleted after one.
        content = read(json.loads(config)["path"])
        definitions: dict[str, list[str]] = {}
        try:
            for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), restval=""):
                definitions.setdefault(row["term"].strip(), []).append(row["definition"].strip())
        except (UnicodeDecodeError, KeyError, csv.Error) as error:
            raise Err(Error(ErrorKind.INVALID_DATA, "bad-file", repr(error))) from None
        report.skip(report.SkipKind.IGNORED, "no-term", len(definitions.pop("", [])))

        # What the listing does not mention is deleted at its end.
        sink.begin_listing(TimeRange(start=None, end=None))
        sink.put([document(term, "\n\n".join(texts)) for term, texts in definitions.items()])
        sink.end_listing()


def read(path: str) -> bytes:
    with files.File.open(path) as file:
        offsets = count(step=BLOCK)
        content = b"".join(iter(lambda: file.read(next(offsets), BLOCK), b""))
    return content


def document(term: str, text: str) -> Document:
    return Document(
        id=term,
        version="",
        placement=Placement(scopes=[], former_scopes=[], labels=[]),
        title=term,
        text=text,
        keywords=[],
        url=None,
        authors=[],
        created=None,
        updated=None,
        metadata="",
        file=None,
        attachments=[],
    )
