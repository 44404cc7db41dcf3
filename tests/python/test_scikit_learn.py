"""scikit-learn's own estimator checks. docs/python.md lists the same exceptions."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import schatten

EXCEPTIONS = {}
SMALL = {"updates": 5, "evaluator": "exact", "random_state": 0}


@pytest.mark.filterwarnings("ignore::schatten.SchattenWarning")
@parametrize_with_checks([
    schatten.RBM(3, binarize=0.5, **SMALL), schatten.SBN(3, binarize=0.5, **SMALL),
    schatten.DBM((3, 2), binarize=0.5, **SMALL), schatten.DBN((3, 2), binarize=0.5, **SMALL)])
def test_an_estimator(estimator, check):
    if check.func.__name__ in EXCEPTIONS:
        with pytest.raises((AssertionError, ValueError)):
            check(estimator)
    else:
        check(estimator)
