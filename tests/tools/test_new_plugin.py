"""What new-plugin writes and refuses. test_install.py builds all four kinds."""

import pytest
from support.building import finished_runs, follow_printed_commands
from support.program import refusal, schatten


def test_the_printed_commands_work_against_the_build_tree(tmp_path):
    folder = "it's a $folder"
    output = schatten("new-plugin", "optimizer", "sign-steps", "--dir", folder, cwd=tmp_path).stdout
    assert sorted(file.name for file in (tmp_path / folder).iterdir()) == [
        "CMakeLists.txt", "manifest.json", "sign-steps.cpp"]
    assert "0 failed" in follow_printed_commands(output, tmp_path)
    assert "sign-steps" in {run["optimizer"] for run in finished_runs(tmp_path / "results" / "sign-steps")}


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "manifest.json").write_text("mine")
    assert "manifest.json exists" in refusal("new-plugin", "model", "net", "--dir", tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("manifest.json", "mine")]
    assert "not a folder" in refusal("new-plugin", "model", "net", "--dir", tmp_path / "manifest.json")


@pytest.mark.parametrize("kind, name, message", [
    ("optimiser", "lion", 'did you mean "optimizer"'),
    ("model", "", "expected a letter"),
    ("model", "../up", "expected a letter"),
    ("model", 'a"b', "expected a letter"),
    ("model", "2d", "expected a letter"),
    ("model", "x" * 65, "up to 63"),
    ("model", "install", "CMake reserves"),
    ("sampler", "adam", "already a plugin"),
])
def test_a_bad_kind_or_name_is_refused(tmp_path, kind, name, message):
    assert message in refusal("new-plugin", kind, name, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
