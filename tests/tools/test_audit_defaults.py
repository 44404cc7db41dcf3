"""A small seeded part of tools/audit-defaults, on made-up data of the kinds that plain training fails on."""

import sys

import numpy as np
import pytest

from support.program import PROGRAM, SOURCE

sys.path.append(str(SOURCE / "tools" / "lib"))
import audit_defaults  # noqa: E402


def clustered_categories(random):
    """As one-hot bits, with few rows."""
    codes = random.integers(4, size=(5, 20))[random.integers(5, size=600)]
    codes = np.where(random.random(codes.shape) < 0.1, random.integers(4, size=codes.shape), codes)
    return np.eye(4, dtype=np.uint8)[codes].reshape(len(codes), -1)


def long_documents(random):
    topics = random.dirichlet(np.full(60, 0.2), size=4)
    return np.array([random.multinomial(random.integers(50, 300), mix @ topics)
                     for mix in random.dirichlet(np.full(4, 0.3), size=600)])


@pytest.mark.parametrize("kind, make", [("tables", clustered_categories), ("documents", long_documents)])
def test_the_defaults_pass_and_beat_the_plain_recipe(tmp_path, kind, make):
    np.save(tmp_path / "data.npy", make(np.random.default_rng(0)))
    audit = audit_defaults.Audit(PROGRAM, tmp_path)
    data = {"train": "data.npy", "test": 0.25}
    findings = audit.findings(kind, data, audit_defaults.MODELS[kind], [12, 50])
    assert [(found.model, found.width, found.faults) for found in findings if found.faults] == []
    assert audit_defaults.passes(findings)
    swapped = [audit_defaults.Finding(kind, found.model, found.width, found.plain, found.result, None)
               for found in findings]
    assert not audit_defaults.passes(swapped)
