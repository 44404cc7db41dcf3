"""pytest puts this folder on the path, so that any test can `from support.program import schatten`."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def experiment(tmp_path):
    from support.experiments import Experiment

    return Experiment(tmp_path)
