"""Runs clang-tidy on sources, skipping those that passed before with the same content and headers.

Usage: tidy.py BUILD_FOLDER CACHE_FOLDER FILE...
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-22"
ROOT = Path.cwd()


@functools.cache
def digest(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


@functools.cache
def tool_version() -> bytes:
    return subprocess.run([TIDY, "--version"], check=True, capture_output=True).stdout


def content_key(command: str) -> str:
    """A hash of the command and of every file that it reads, whatever the checkout's place."""
    words = shlex.split(command)
    output = words.index("-o")
    rule = subprocess.run(words[:output] + words[output + 2:] + ["-M"], capture_output=True, text=True).stdout
    key = hashlib.sha256(tool_version() + digest(".clang-tidy") + command.replace(str(ROOT), "").encode())
    for path in shlex.split(rule.replace("\\\n", " "))[1:]:
        key.update(digest(path))
    return key.hexdigest()


def passes(source: Path, command: str, build: Path, cache: Path) -> bool:
    passed = cache / content_key(command)
    if passed.exists():
        return True
    run = subprocess.run([TIDY, "--quiet", "-p", str(build), str(source)], capture_output=True, text=True)
    if run.returncode == 0:
        passed.touch()
    else:
        print(run.stdout or run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    build, cache = Path(sys.argv[1]), Path(sys.argv[2])
    cache.mkdir(parents=True, exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {Path(entry["file"]).resolve(): entry["command"] for entry in entries}
    sources = [Path(name).resolve() for name in sys.argv[3:] if name.endswith(".cpp")]
    unbuilt = [source for source in sources if source not in commands]
    for source in unbuilt:
        print(f"{source}: no CMake target compiles it, so it cannot be linted")
    jobs = int(os.environ.get("LINT_JOBS", len(os.sched_getaffinity(0))))
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda source: passes(source, commands[source], build, cache),
                                [source for source in sources if source in commands]))
    return 0 if all(results) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
