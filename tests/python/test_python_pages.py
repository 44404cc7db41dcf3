"""Runs the Python that the README and the manual show."""

import os
import re

import pytest
from support.building import finished_runs, python_of, scores, shell, write_page_files
from support.program import PROGRAM, python


def test_the_page_on_the_package(tmp_path):
    printed = python(python_of("docs/python.md"), cwd=tmp_path)
    nats, baseline = map(float, re.search(r"(\S+) ± \S+ nats, exact; .* give (\S+)", printed).groups())
    assert nats > baseline + 3
    assert re.search(r"grey +wet", printed) and "{'hidden': 10}" in printed
    assert float(re.search(r"^0\.\d+$", printed, re.MULTILINE)[0]) > 0.8
    assert len(finished_runs(tmp_path / "results" / "digits")) == 7


def test_the_readme_s_example(tmp_path):
    assert float(python(python_of("README.md"), cwd=tmp_path).split()[0]) == pytest.approx(-18.1, abs=0.5)


def test_from_nothing_to_a_report(tmp_path):
    _, commands = write_page_files("python-plugins.md", tmp_path)
    assert len((tmp_path / "lion.py").read_text().splitlines()) <= 20
    assert "0 failed" in shell(commands, tmp_path, {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"})
    finals = {run["optimizer"]: scores(run)["exact"]
              for run in finished_runs(tmp_path / "results" / "compare") if run["role"] == "final"}
    assert finals["lion"] == pytest.approx(finals["ssd_white"], abs=0.5)
