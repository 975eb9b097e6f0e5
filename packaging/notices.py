"""The licences and notices of every crate in the binary and in the components that it embeds."""

import itertools
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE_NAME = re.compile(r"(licen[cs]e|unlicense|copying|copyright|notice)(?!.*\.rs$)", re.IGNORECASE)
NOT_COMPILED_IN = {"benches", "examples", "resources", "tests"}
# Data that a crate compiles in, and whose notice is the comment at its top.
NOTICES_IN_DATA = {"pdf_encoding": "agl-aglfn/glyphlist.txt"}
RULE = "=" * 100


@dataclass(frozen=True, order=True)
class Crate:
    name: str
    version: str
    licence: str
    authors: str
    repository: str
    folder: Path


def output(*command: str | Path) -> str:
    """What a command prints. If it fails, it has said why, and so does this."""
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    if done.returncode != 0:
        sys.exit(f"`{command[0]} {command[1]}` failed")
    return done.stdout


def linked_crates(platform: str) -> list[Crate]:
    packages = json.loads(output("cargo", "metadata", "--locked", "--format-version=1"))["packages"]
    manifests = [*ROOT.glob("connectors/*/manifest.json"), *ROOT.glob("extractors/*/manifest.json")]
    components = {manifest.parent for manifest in manifests}
    guests = [package["name"] for package in packages if Path(package["manifest_path"]).parent in components]
    linked: set[tuple[str, ...]] = set()
    for target, roots in ((platform, ["autorag-host"]), ("wasm32-wasip2", guests)):
        flags = ["--locked", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={target}"]
        tree = output("cargo", "tree", *flags, *(f"--package={root}" for root in roots))
        linked.update(tuple(line.split()[:2]) for line in tree.splitlines())
    return sorted(
        Crate(
            package["name"],
            package["version"],
            package["license"],
            ", ".join(package["authors"]),
            package["repository"] or "",
            Path(package["manifest_path"]).parent,
        )
        for package in packages
        if package["source"] and (package["name"], f"v{package['version']}") in linked
    )


def texts_of(crate: Crate) -> list[str]:
    """Also those of the C libraries and the data that it bundles."""
    texts = []
    for folder, subfolders, names in os.walk(crate.folder):
        subfolders[:] = sorted(set(subfolders) - NOT_COMPILED_IN)
        files = [Path(folder, name) for name in sorted(names) if NOTICE_NAME.match(name)]
        texts += [file.read_text(encoding="utf-8", errors="replace").strip() for file in files]
    if crate.name in NOTICES_IN_DATA:
        lines = (crate.folder / NOTICES_IN_DATA[crate.name]).read_text(encoding="utf-8").splitlines()
        texts.append("\n".join(itertools.takewhile(lambda line: line.startswith("#"), lines)))
    return texts


def third_party_notices(platform: str) -> str:
    """A list of the crates, and then each distinct text once, under the crates that it covers."""
    crates = linked_crates(platform)
    covered: dict[str, list[str]] = {}
    for crate in crates:
        for text in dict.fromkeys(texts_of(crate)):
            covered.setdefault(text, []).append(f"{crate.name} {crate.version}")
    opening = (
        "autorag-host and the components in it hold the software below. A crate that comes without a licence file is\n"
        "under the standard text of the licence named here, with the copyright of the authors named here."
    )
    listing = "\n".join(
        " | ".join(filter(None, (f"{crate.name} {crate.version}", crate.licence, crate.authors, crate.repository)))
        for crate in crates
    )
    sections = [f"{RULE}\n{', '.join(names)}\n{RULE}\n\n{text}" for text, names in covered.items()]
    return "\n\n".join([opening, listing, *sections]) + "\n"
