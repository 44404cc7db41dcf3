"""A batch replaces no file but its own."""

import json
import shutil

import numpy as np
import pytest
from support.experiments import noisy_patterns
from support.program import refusal


def write_table(file):
    file.parent.mkdir(exist_ok=True)
    np.savetxt(file, noisy_patterns(30, 1), fmt="%d", delimiter=",")
    return file.read_bytes()


@pytest.mark.parametrize("name", ["summary.csv", "curves.csv", "report/overview.csv"])
@pytest.mark.parametrize("split", ["train", "test"])
@pytest.mark.parametrize("has_results", [False, True])
def test_data_named_like_an_output_is_kept(experiment, name, split, has_results):
    experiment.out = experiment.folder
    if has_results:
        experiment.run()
    content = write_table(experiment.folder / name)
    experiment.manifest["data"][split] = name
    assert f"would overwrite the input {experiment.folder / name}" in experiment.run(status=2).stderr
    assert (experiment.folder / name).read_bytes() == content


def test_so_is_data_behind_a_link_and_a_file_of_weights(experiment):
    experiment.run()
    write_table(experiment.out / "curves.csv")
    (experiment.folder / "link.csv").symlink_to("out/curves.csv")
    assert "overwrite the input" in experiment.run("--set", "data.train=link.csv", status=2).stderr
    np.savetxt(experiment.out / "summary.csv", np.ones(200))
    assert "overwrite the input" in experiment.run("--set", "data.weights=out/summary.csv", status=2).stderr


@pytest.mark.parametrize("name", ["plan.json", "summary.json"])
def test_so_is_the_manifest(experiment, name):
    (experiment.folder / name).write_text(json.dumps(experiment.manifest))
    assert "overwrite the input" in refusal("run", name, "--out", ".", cwd=experiment.folder)
    assert json.loads((experiment.folder / name).read_text()) == experiment.manifest


def test_a_file_that_no_batch_wrote_is_kept(experiment):
    content = write_table(experiment.out / "summary.csv")
    assert "summary.csv, which no batch wrote" in experiment.run(status=2).stderr
    assert (experiment.out / "summary.csv").read_bytes() == content


def test_a_batch_may_share_a_folder_and_knows_its_own_files(experiment):
    experiment.out = experiment.folder
    experiment.run()
    (experiment.out / "plan.json").unlink()
    experiment.run()
    shutil.rmtree(experiment.out / "runs")
    experiment.run()
    assert experiment.statuses() == ["done"]
