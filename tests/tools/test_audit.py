"""A small seeded part of tools/audit, on Fashion-MNIST."""

import sys

import pytest

from support.program import PROGRAM, SOURCE

sys.path.append(str(SOURCE / "tools" / "lib"))
import audit  # noqa: E402

RECKLESS = [{"plugin": "adam", "rate": {"each": [0.03, 0.2]}}]


@pytest.fixture
def small(tmp_path):
    small = audit.Audit(PROGRAM, tmp_path, 300, {})
    return small, small.prepare("fashion-mnist/t10k-images-idx3-ubyte.gz", "binary")


def test_no_figure_is_off_where_plain_annealing_is(small):
    small, data = small
    runs = small.train(data, [("rbm", [10]), ("dbm", [7, 3])], optimizers=RECKLESS)
    findings = [small.judge(run) for run in runs] + small.side_by_sides(runs, 1)
    assert len(findings) == 7 and audit.likelihoods_pass(findings)
    small.options = {"search": 0, "steps": 1000}
    # Which of the models grows a hidden mode is a matter of luck.
    assert any(found.off for found in small.side_by_sides(runs, 2))


def test_annealed_curves_are_right_or_marked(small):
    small, data = small
    # As long as the audit's runs, since a curve's effort is a share of the training's.
    small.updates = 1000
    findings, _ = small.curves(data, "rbm", [10], optimizers=RECKLESS)
    assert len(findings) >= 10 and audit.curves_pass(findings)
