#!/usr/bin/python3
"""Writes a random corpus of Reuters' size, and a tenth of it, then measures loading and training on each.

The full size is 800,000 documents over 10,000 words, with about 60 million entries, in a file of 400 MB.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

WORDS = 10_000
LARGEST_COUNT = 9
DOCUMENTS_AT_ONCE = 10_000


def write_corpus(path: Path, documents: int) -> None:
    """`label id:count` lines. Words follow Zipf's law, and lengths a log-normal one."""
    random = np.random.default_rng(1)
    pairs = [f" {word + 1}:{count + 1}" for word in range(WORDS) for count in range(LARGEST_COUNT)]
    texts = np.array([*pairs, "0", "\n"], dtype="S")
    label, line_end = len(pairs), len(pairs) + 1
    with path.open("wb") as file:
        for done in range(0, documents, DOCUMENTS_AT_ONCE):
            rows = np.arange(min(DOCUMENTS_AT_ONCE, documents - done))
            row_of_token = np.repeat(rows, 1 + random.lognormal(4.42, 0.7, len(rows)).astype(int))
            words = ((WORDS + 1.0) ** random.random(len(row_of_token))).astype(int) - 1
            cells, counts = np.unique(row_of_token * WORDS + words, return_counts=True)
            entries = cells % WORDS * LARGEST_COUNT + np.minimum(counts, LARGEST_COUNT) - 1
            starts = np.searchsorted(cells, rows[1:] * WORDS)
            tokens = np.insert(entries, starts.repeat(2), np.tile([line_end, label], len(starts)))
            file.write(b"0" + texts[tokens].tobytes().replace(b"\0", b"") + b"\n")


def measure(*command: object) -> tuple[str, str]:
    """The command's output, and its time and the peak memory of its largest process as cells of a table."""
    start = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen([str(word) for word in command], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise SystemExit(f"{command[1]} failed")
        output.seek(0)
        return output.read(), (f"{time.monotonic() - start:7.1f} {usage.ru_utime + usage.ru_stime:7.1f} "
                               f"{usage.ru_maxrss * 1024 / 1e6:8.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--documents", type=int, default=800_000)
    parser.add_argument("--program", default=Path(__file__).resolve().parents[1] / "build/bin/schatten")
    arguments = parser.parse_args()
    lines = ["documents   entries step   wall s   cpu s  peak MB"]
    for documents in (arguments.documents // 10, arguments.documents):
        with tempfile.TemporaryDirectory() as name:
            corpus, manifest = Path(name, "corpus.feat"), Path(name, "manifest.json")
            # In a process of its own, since a child's peak memory starts from its parent's.
            writer = multiprocessing.Process(target=write_corpus, args=(corpus, documents))
            writer.start()
            writer.join()
            manifest.write_text(json.dumps({
                "data": {"train": corpus.name, "columns": WORDS, "index_base": 1, "test": 0.01},
                "models": {"plugin": "rs_rbm", "hidden": 50}, "optimizers": "ssd", "evaluators": [],
                "curves": False, "train": {"updates": 100, "batch": 100}}))
            report, loading = measure(arguments.program, "data", corpus, "--json")
            _, training = measure(arguments.program, "run", manifest, "--out", Path(name, "out"))
            size = f"{documents:9} {json.loads(report)['nonzeros']:9}"
            lines += [f"{size} load  {loading}", f"{size} train {training}"]
    print("\n".join(lines))


if __name__ == "__main__":
    main()
