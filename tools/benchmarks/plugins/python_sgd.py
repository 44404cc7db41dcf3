from typing import Any

import schatten


class Sgd(schatten.Optimizer):
    """Plain SGD, to time what going through Python costs"""

    def step(self, gradients: Any, parameters: Any) -> dict[str, Any]:
        return {name: -gradient for name, gradient in gradients.next().items()}
