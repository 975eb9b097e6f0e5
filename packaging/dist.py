#!/usr/bin/env python3
"""Builds the release archive for this machine's platform, with its checksum, and prints its path."""

import argparse
import hashlib
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from notices import ROOT, output, third_party_notices

NAME = "autorag-host"
PROGRAM = f"{NAME}.exe" if sys.platform == "win32" else NAME
COMPLETIONS = {
    "bash": f"bash-completion/completions/{NAME}",
    "elvish": f"elvish/lib/{NAME}.elv",
    "fish": f"fish/vendor_completions.d/{NAME}.fish",
    "powershell": f"powershell/{NAME}.ps1",
    "zsh": f"zsh/site-functions/_{NAME}",
}


def build(profile: str, target_dir: Path) -> Path:
    output("cargo", "build", "--locked", "--package", NAME, "--profile", profile, "--target-dir", target_dir)
    return target_dir / ("debug" if profile == "dev" else profile) / PROGRAM


def lay_out(folder: Path, binary: Path, platform: str) -> None:
    """Fills a folder like a prefix such as /usr/local."""

    def place(path: str) -> Path:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        return folder / path

    shutil.copy(binary, place(f"bin/{PROGRAM}"))
    output(binary, "man", folder / "share/man/man1")
    for shell, path in COMPLETIONS.items():
        place(f"share/{path}").write_bytes(output(binary, "completions", shell).encode())
    docs = f"share/doc/{NAME}"
    shutil.copy(ROOT / "LICENSE", place(f"{docs}/LICENSE"))
    place(f"{docs}/THIRD-PARTY-NOTICES.txt").write_bytes(third_party_notices(platform).encode())
    toolchain = Path(output("rustc", "--print", "sysroot").strip())
    shutil.copy(toolchain / "share/doc/rust/COPYRIGHT-library.html", place(f"{docs}/RUST-LIBRARY-NOTICES.html"))


def pack(folder: Path, destination: Path) -> Path:
    if sys.platform == "win32":
        return Path(shutil.make_archive(str(destination / folder.name), "zip", folder.parent, folder.name))

    def without_owner(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
        entry.mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry

    archive = destination / f"{folder.name}.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
        # Without entries for folders, unpacking leaves the rights of those that exist, such as ~/.local/share.
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            tar.add(file, file.relative_to(folder.parent), filter=without_owner)
    return archive


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", default="release", help="cargo's profile")
    parser.add_argument("--target-dir", type=Path, default=ROOT / "target", help="the archive goes to its dist/")
    arguments = parser.parse_args()

    target_dir = arguments.target_dir.resolve()
    binary = build(arguments.profile, target_dir)
    version = output(binary, "--version").split()[1]
    platform = output("rustc", "--print", "host-tuple").strip()
    destination = target_dir / "dist"
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, f"{NAME}-{version}-{platform}")
        lay_out(folder, binary, platform)
        archive = pack(folder, destination)
    checksum = hashlib.sha256(archive.read_bytes()).hexdigest()
    Path(f"{archive}.sha256").write_bytes(f"{checksum}  {archive.name}\n".encode())
    print(archive)


if __name__ == "__main__":
    main()
