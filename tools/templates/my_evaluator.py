"""The log-likelihood by importance sampling, with q the posterior's means:

    p(v) = E_q[p(v, h) / q(h)]

The log of that average is too low on the whole, so it is a lower bound.
"""

import numpy as np
from numpy.typing import NDArray

import schatten


class ImportanceSampling(schatten.Evaluator):
    """Importance sampling from the posterior's means, for models with Z = 1"""

    options = [schatten.Option("samples", 500, "Draws for each example", at_least=1)]
    metric = "log_likelihood"
    kind = "lower_bound"

    def check(self, model: schatten.BoundModel) -> None:
        if not model.normalized:
            raise schatten.Unsupported("it does not estimate Z")

    def evaluate(self, model: schatten.BoundModel, examples: NDArray[np.float64],
                 random: np.random.Generator) -> NDArray[np.float64]:
        means = [layer.clip(0.1, 0.9) for layer in model.encode(examples)]
        log_weights = np.zeros((self.samples, len(examples)))
        for done, row in enumerate(log_weights):
            model.progress(done / self.samples)
            hidden = [random.random(mean.shape) < mean for mean in means]
            log_q = sum(np.log(np.where(h, mean, 1 - mean)).sum(1) for h, mean in zip(hidden, means))
            row[:] = model.log_joint([examples, *hidden]) - log_q
        return np.asarray(np.logaddexp.reduce(log_weights) - np.log(self.samples))
