"""What the benchmarks on the synthetic workload share."""

import json
import math
import os
import re
import shutil
import statistics
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parent.parent
BINARY = Path(os.environ.get("AUTORAG_BIN", REPOSITORY / "target/release/autorag-host")).resolve()
CACHE = REPOSITORY / "target/bench"
MIB = 1 << 20
HEADING = "| Work | autorag-host | Beside it | Goal |\n|---|---|---|---|"


@dataclass
class Run:
    seconds: float = 0
    stdout: str = ""
    anonymous_mib: float = 0
    resident_mib: float = 0
    cpu_seconds: float = 0
    # What a hypervisor gave to other machines meanwhile, summed over the cores.
    stolen_seconds: float = 0
    # Each thread's name and CPU seconds, as last seen.
    threads: dict[str, tuple[str, float]] = field(default_factory=dict)


def observe(process: subprocess.Popen[str], done: Run, with_threads: bool = False) -> None:
    """Note the peaks of a process's memory in `done`, until it ends."""

    def poll() -> None:
        while process.returncode is None:
            with suppress(OSError, KeyError):
                status = dict(re.findall(r"(\w+):\s+(\d+) kB", Path(f"/proc/{process.pid}/status").read_text()))
                done.anonymous_mib = max(done.anonymous_mib, int(status["RssAnon"]) / 1024)
                done.resident_mib = max(done.resident_mib, int(status["VmHWM"]) / 1024)
                for thread in Path(f"/proc/{process.pid}/task").iterdir() if with_threads else []:
                    nanoseconds = int((thread / "schedstat").read_text().split()[0])
                    done.threads[thread.name] = ((thread / "comm").read_text().strip(), nanoseconds / 1e9)
            time.sleep(0.02)

    threading.Thread(target=poll, daemon=True).start()


def stolen_seconds() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def run(*command: str | Path, watch: bool = False, watch_threads: bool = False) -> Run:
    done, stolen, before, start = Run(), stolen_seconds(), os.times(), time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    if watch or watch_threads:
        observe(process, done, watch_threads)
    done.stdout, stderr = process.communicate()
    done.seconds, after = time.perf_counter() - start, os.times()
    done.cpu_seconds = after.children_user + after.children_system - before.children_user - before.children_system
    done.stolen_seconds = stolen_seconds() - stolen
    if process.returncode:
        sys.exit(f"{command} failed:\n{done.stdout}{stderr}")
    return done


def expect(what: str, actual: object, wanted: object) -> None:
    if actual != wanted:
        sys.exit(f"{what}: {actual}, expected {wanted}")


def median(action: Callable[[], Run], times: int) -> Run:
    return sorted((action() for _ in range(times)), key=lambda done: done.seconds)[times // 2]


def row(work: str, ours: str, beside: str = "", verdict: str = "") -> None:
    print(f"| {work} | {ours} | {beside} | {verdict} |", flush=True)


def goal(ratio: float, least: float = 0, most: float = math.inf) -> str:
    wanted = f"at least {least:g}" if least else f"at most {most:g}"
    return f"{wanted}: {'met' if least <= ratio <= most else 'missed'}"


def p95(values: list[float]) -> float:
    return statistics.quantiles(values, n=20)[-1]


def size_mib(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / MIB


def read_into_cache(path: Path) -> None:
    for file in [path] if path.is_file() else path.rglob("*.*"):
        with file.open("rb") as content:
            while content.read(MIB):
                pass


def workload(cache: Path, messages: int, notes: int) -> Path:
    """Only notmuch reads the Maildir, and it would take an hour for more messages than these."""
    folder = cache / f"workload-{messages}-{notes}"
    if not (folder / "whole").exists():
        flags = ["--no-maildir"] if messages >= 500_000 else []
        run(sys.executable, HERE / "make-workload", folder, str(messages), str(notes), *flags)
        (folder / "whole").touch()
    return folder


def distinct(content: bytes, copy: int) -> bytes:
    """The same document with a mark where readers ignore it: a ZIP's comment, or white space at the end."""
    mark = f"{copy:b}".replace("0", " ").replace("1", "\n").encode()
    if content.startswith(b"PK"):
        return content[: content.rindex(b"PK\x05\x06") + 20] + struct.pack("<H", len(mark)) + mark
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        # A compound file's header counts transactions here.
        return content[:52] + struct.pack("<I", copy) + content[56:]
    return content + mark


class Host:
    """One workspace of autorag-host."""

    def __init__(self, folder: Path, skill: str, connectors: list[dict[str, Any]], **settings: object) -> None:
        folder.mkdir()
        self.config, self.store = folder / "config.json", folder / ".autorag"
        instances = {f"i{number}": {"connector": connector} for number, connector in enumerate(connectors)}
        access = {"allowedTags": [skill], "allowedScopes": ["/**"]}
        config = {"semantic": False, "datasources": {skill: {"instances": instances}}, "datasourceAccess": access}
        self.config.write_text(json.dumps(config | settings))

    def call(self, *arguments: str | Path, watch: bool = False) -> Run:
        return run(BINARY, "--config", self.config, *arguments, watch=watch)

    def refresh(self, changed: int, watch: bool = False) -> Run:
        done = self.call("--json", "refresh", watch=watch)
        receipts = json.loads(done.stdout)["datasources"]
        expect("complete", all(receipt["complete"] for receipt in receipts), True)
        expect("changed documents", sum(receipt["added"] + receipt["updated"] for receipt in receipts), changed)
        return done

    def first_refresh(self, documents: int, mark: str, times: int = 3) -> Run:
        def afresh() -> Run:
            shutil.rmtree(self.store, ignore_errors=True)
            os.sync()
            return self.refresh(documents, watch=True)

        done = median(afresh, times)
        marks = self.config.with_name("marks.txt")
        marks.write_text("".join(f"{mark}{number}\n" for number in range(0, documents, max(1, documents // 50_000))))
        expect("hits for each mark", {len(answer["results"]) for answer in self.answers(marks)}, {1})
        return done

    def answers(self, queries: Path, *flags: str) -> list[Any]:
        lines = self.call("search", "--top-k", "10", *flags, "--queries", queries).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def warm_ms(self, queries: Path, *flags: str) -> list[float]:
        """The times of a second pass over the queries, in the process that made the first."""
        twice = self.config.with_name("twice.txt")
        twice.write_text(queries.read_text() * 2)
        took = [float(answer["tookMs"]) for answer in self.answers(twice, *flags)]
        return took[len(took) // 2 :]
