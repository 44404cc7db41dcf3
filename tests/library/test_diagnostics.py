"""couplings, diagnose and the report, on an alignment with known contacts."""

import base64
import io
import re
import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit
from support.experiments import Experiment
from support.program import schatten, schatten_json

LETTERS = np.array(list("-ACGU"))
SITES, PAIRS = 14, {(1, 14), (2, 12), (4, 10)}


def family(rows, seed):
    """Base pairs at PAIRS, and otherwise independent sites."""
    random = np.random.default_rng(seed)
    chances = np.random.default_rng(0).dirichlet([0.5, 4, 4, 4, 4], SITES)
    codes = np.array([random.choice(5, rows, p=site) for site in chances]).T
    for i, j in PAIRS:
        codes[:, j - 1] = (5 - codes[:, i - 1]) % 5
    return codes


def write_fasta(file, codes):
    file.write_text("".join(f">s{row}\n{''.join(LETTERS[sequence])}\n" for row, sequence in enumerate(codes)))
    return file


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    experiment = Experiment(tmp_path_factory.mktemp("family"))
    data = write_fasta(experiment.folder / "family.fasta", family(1500, 1))
    experiment.change(data={"train": "family.fasta"}, models={"plugin": "rbm", "hidden": 14},
                      optimizers={"plugin": "ssd_white", "penalty": 0.017}, train={"updates": 1500}).run()
    return experiment, experiment.out / experiment.runs()[0]["path"] / "model.npz", data


def test_couplings_follow_their_formula_and_find_the_contacts(trained):
    _, model, data = trained
    table = np.loadtxt(io.StringIO(schatten("couplings", model, "--data", data).stdout), delimiter=",",
                       skiprows=1)
    assert {tuple(row) for row in table[:3, :2].astype(int)} == PAIRS
    arrays = np.load(model)
    means = expit(np.eye(5)[family(1500, 1)].reshape(1500, -1) @ arrays["W1"] + arrays["b1"])
    weights = arrays["W1"].reshape(SITES, 5, -1)
    frequencies = np.eye(5)[family(1500, 1)].mean(0)[:, :, None]
    weights = (np.sqrt(frequencies) * (weights - (frequencies * weights).sum(1, keepdims=True)))[:, 1:]
    blocks = np.einsum("iau,jbu,u->ijab", weights, weights, (means * (1 - means)).mean(0))
    norms = np.sqrt((blocks**2).sum((2, 3))) * (1 - np.eye(SITES))
    scores = norms - np.outer(norms.sum(1), norms.sum(1)) / norms.sum() * SITES / (SITES - 1)
    assert len(table) == SITES * (SITES - 1) / 2 and (np.diff(table[:, 2]) <= 0).all()
    assert table[:, 2] == pytest.approx(scores[tuple(table[:, :2].T.astype(int) - 1)], abs=1e-4)


def test_samples_are_sequences_and_the_diagnosis_is_of_those(trained):
    _, model, data = trained
    lines = schatten("sample", model, "--count", 2000).stdout.splitlines()
    assert lines[0] == ">1" and len(lines) == 4000
    drawn = np.array([[LETTERS.tolist().index(letter) for letter in line] for line in lines[1::2]])
    assert np.mean((drawn[:, 0] + drawn[:, 13]) % 5 == 0) > 0.9
    ours, theirs = (np.eye(5)[codes].reshape(len(codes), -1) for codes in (drawn, family(1500, 1)))
    site = np.arange(5 * SITES) // 5
    covariances = [np.cov(rows.T)[site[:, None] < site] for rows in (ours, theirs)]
    found = schatten_json("diagnose", model, "--data", data)
    assert found["pearson_means"] == pytest.approx(np.corrcoef(ours.mean(0), theirs.mean(0))[0, 1], abs=1e-4)
    assert found["pearson_correlations"] == pytest.approx(np.corrcoef(covariances)[0, 1], abs=1e-3)
    assert found["pearson_correlations"] > 0.7 and found["aats"] == pytest.approx(0.5, abs=0.05)


def test_a_diagnosis_tells_other_data_and_slow_chains(tmp_path):
    def diagnose(coupling, data):
        np.savez(tmp_path / "w.npz", c=np.full(20, -coupling / 2), W1=np.full((20, 1), coupling),
                 b1=[-10 * coupling])
        np.save(tmp_path / "data.npy", data)
        return schatten_json("diagnose", tmp_path / "w.npz", "--model", "rbm", "--data",
                             tmp_path / "data.npy")

    uniform = np.random.default_rng(1).random((1000, 20))
    free, stuck = diagnose(0, uniform < 0.5), diagnose(6, uniform < 0.5)
    assert free["aats"] == pytest.approx(0.5, abs=0.04) and free["autocorrelation_sweeps"] < 1
    assert stuck["aats"] > 0.9 and stuck["autocorrelation_sweeps"] is None


def test_the_report_draws_samples_contacts_and_logos(trained):
    folder = trained[0].out / "report"
    for name in ("means", "correlations", "components", "contacts"):
        (figure,) = folder.glob(f"*-{name}.svg")
        assert len(list(ElementTree.parse(figure).iter())) > 40, name
    (logo,) = folder.glob("*-logo-1.svg")
    letters = [part.text for part in ElementTree.parse(logo).iter() if part.get("transform")]
    assert len(letters) > SITES and set(letters) <= set("-ACGU")
    assert "are not shown" not in (trained[0].out / "report.html").read_text()


def test_the_report_shows_samples_of_images(experiment):
    """Every image has its upper row lit, and its two others dark."""
    np.save(experiment.folder / "train.npy", np.tile([[1], [0], [0]], (100, 1, 4)).astype(np.uint8))
    experiment.change(data={"train": "train.npy"}).run()
    (figure,) = (experiment.out / "report").glob("*-samples.svg")
    png = base64.b64decode(re.search(r"base64,([^\"]+)", figure.read_text())[1])
    lit = np.asarray(Image.open(io.BytesIO(png))) == 255
    assert lit.shape == (6 * 4 + 1, 8 * 5 + 1)
    assert lit[1::4].sum() > 0.95 * 48 * 4 and lit[2::4].sum() + lit[3::4].sum() < 0.05 * 48 * 8


def test_a_report_draws_samples_again_only_for_another_model(experiment):
    experiment.run()
    page, drawn = (experiment.out / "report.html").read_text(), experiment.stamps("report/.samples*")
    schatten("report", experiment.out)
    assert (experiment.out / "report.html").read_text() == page and "-components" in page
    assert len(drawn) == 1 and experiment.stamps("report/.samples*") == drawn
    next(iter(drawn)).write_text("damaged")
    schatten("report", experiment.out)
    assert (experiment.out / "report.html").read_text() == page
    next(iter(drawn)).unlink()
    next(iter(drawn)).mkdir()
    schatten("report", experiment.out)
    unkept = (experiment.out / "report.html").read_text()
    assert "could not be kept" in unkept and "-components" in unkept
    figure = experiment.out / "report" / "1-rbm-means.svg"
    before = figure.read_text()
    experiment.run("--set", "train.updates=40")
    assert figure.read_text() != before
