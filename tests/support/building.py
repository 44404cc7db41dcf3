"""Builds plugins outside the tree, as a user would."""

import json
import re
import subprocess

from support.program import SOURCE, environment

STRICT = {"CXXFLAGS": "-Wall -Wextra -Werror"}


def shell(commands, folder, env=None):
    """Runs shell commands, which must all succeed, and returns what they print."""
    done = subprocess.run(["bash", "-e", "-o", "pipefail", "-c", commands], cwd=folder, text=True,
                          capture_output=True, env=environment({**STRICT, **(env or {})}), timeout=1200)
    assert done.returncode == 0, f"{commands}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def follow_printed_commands(output, folder, count=3):
    """Runs the indented lines that new-plugin printed."""
    commands = [line for line in output.splitlines() if line.startswith("  ")]
    assert len(commands) == count
    return shell("\n".join(commands).replace(" && ", "\n"), folder)


def write_page_files(page, folder):
    """Writes the files that a page of docs/ shows, and returns their names and its commands."""
    text = (SOURCE / "docs" / page).read_text()
    files = dict(re.findall(r"^`([\w.]+)`\n\n```\w+\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    for name, content in files.items():
        (folder / name).write_text(content)
    commands = re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return set(files), "".join(commands).replace(" && ", "\n")


def python_of(page):
    return "".join(re.findall(r"^```python\n(.*?)^```", (SOURCE / page).read_text(),
                              re.MULTILINE | re.DOTALL))


def finished_runs(out):
    runs = json.loads((out / "summary.json").read_text())["runs"]
    assert {run["status"] for run in runs} == {"done"}
    assert (out / "report.html").is_file()
    return runs


def scores(run):
    """By evaluator."""
    return {result["evaluator"]: result["value"] for result in run["results"]}
