"""Signum (Bernstein, Wang, Azizzadenesheli and Anandkumar, ICML 2018), entry by entry:

    M = momentum M + (1 - momentum) g        x -= rate sign(M)
"""

import numpy as np

import schatten
from schatten.plugins import Arrays


class Signum(schatten.Optimizer):
    """The sign of the gradient's running mean"""

    options = [schatten.Option("momentum", 0.9, "Weight of the past in that mean", at_least=0, below=1)]
    rate = 0.02
    schedule = "linear"

    def step(self, gradients: schatten.Gradients, parameters: Arrays) -> Arrays:
        steps = {}
        for name, gradient in gradients.next().items():
            # Checkpoints keep whatever is in self.state.
            mean = self.state.setdefault(name, np.zeros_like(gradient))
            mean += (1 - self.momentum) * (gradient - mean)
            steps[name] = -np.sign(mean)
        return steps
