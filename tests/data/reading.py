"""Runs `schatten data` on bytes."""

import json

import numpy as np

from support.program import refusal, schatten_json


def settings(options):
    return [word for key, value in options.items() for word in ("--set", f"data.{key}={json.dumps(value)}")]


def place(folder, content):
    """The file has no extension, so only its content can give its format away."""
    path = folder / "input"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(folder, content, **options):
    """The matrix as a list of rows, and the JSON report."""
    report = schatten_json("data", place(folder, content), "--out", folder / "out.npy", *settings(options))
    return np.load(folder / "out.npy").tolist(), report


def refused(folder, content, **options):
    path = place(folder, content)
    message = refusal("data", path, *settings(options), timeout=60)
    assert str(path) in message
    return message
