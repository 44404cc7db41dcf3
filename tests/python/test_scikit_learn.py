"""scikit-learn's own estimator checks. docs/python.md lists the same exceptions."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import schatten

EXCEPTIONS = [
    ("check_sample_weights_invariance", "zeros"),
    # From scikit-learn 1.6 on.
    ("check_sample_weight_equivalence_on_dense_data", None),
    ("check_sample_weight_equivalence_on_sparse_data", None),
    ("check_n_features_in_after_fitting", None),
]
SMALL = {"updates": 5, "evaluator": "exact", "random_state": 0}


@pytest.mark.filterwarnings("ignore::schatten.SchattenWarning")
@parametrize_with_checks([
    schatten.RBM(3, binarize=0.5, **SMALL), schatten.SBN(3, binarize=0.5, **SMALL),
    schatten.DBM((3, 2), binarize=0.5, **SMALL), schatten.DBN((3, 2), binarize=0.5, **SMALL)])
def test_an_estimator(estimator, check):
    if (check.func.__name__, check.keywords.get("kind")) in EXCEPTIONS:
        with pytest.raises((AssertionError, ValueError)):
            check(estimator)
    else:
        check(estimator)
