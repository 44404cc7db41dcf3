"""The same work in PyTorch and scikit-learn, as a skilled user would write it: float32, vectorised over the
batch, activations cached, no autograd. Each function prepares its work and returns the call to time."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import sklearn
import threadpoolctl
import torch
from sklearn.neural_network import BernoulliRBM
from torch.nn.functional import softplus

from workloads import BATCH, CATEGORIES, RATE, Array, Trained

Call = Callable[[], object]
torch.set_grad_enabled(False)


def set_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    threadpoolctl.threadpool_limits(threads)


def versions() -> str:
    blas = {
        f"{pool['internal_api']} {pool['version']} {pool.get('architecture') or ''}".strip()
        for pool in threadpoolctl.threadpool_info()
        if pool["user_api"] == "blas"
    }
    return (
        f"PyTorch {torch.__version__} ({torch.backends.cpu.get_cpu_capability()}), "
        f"scikit-learn {sklearn.__version__}, BLAS {', '.join(sorted(blas))}"
    )


def tensors(model: Trained) -> tuple[torch.Tensor, ...]:
    return tuple(
        torch.tensor(model.arrays[name], dtype=torch.float32).contiguous() for name in ("c", "W1", "b1")
    )


def batches(model: Trained) -> Iterator[torch.Tensor]:
    return itertools.cycle(torch.tensor(model.examples, dtype=torch.float32).split(BATCH))


def coins(means: torch.Tensor) -> torch.Tensor:
    """Faster than torch.bernoulli."""
    return torch.rand_like(means).lt_(means)


def directed_update(model: Trained, sweeps: int) -> Call:
    c, weights, b = tensors(model)
    stream = batches(model)

    def update() -> None:
        v = next(stream)
        lengths = v.sum(1)

        def normalizer(a: torch.Tensor) -> torch.Tensor:
            return lengths * a.logsumexp(1) if model.counts else softplus(a).sum(1)

        columns = weights.T.contiguous()
        h = coins(b.sigmoid().expand(BATCH, -1)).T.contiguous()
        a = torch.addmm(c, h.T, columns)
        fields = torch.addmm(b, v, weights).T.contiguous()
        total = normalizer(a)
        for _ in range(sweeps):
            thresholds = torch.rand_like(h).logit()
            for j, column in enumerate(columns):
                sign = 1 - 2 * h[j]
                flipped = normalizer(torch.addr(a, sign, column))
                taken = thresholds[j] < sign * fields[j] + total - flipped
                change = sign * taken
                a.addr_(change, column)
                h[j] += change
                total = torch.where(taken, flipped, total)
        residual = (lengths[:, None] * a.softmax(1) if model.counts else a.sigmoid()) - v
        weights.addmm_(residual.T, h.T, alpha=-RATE / BATCH)
        c.sub_(residual.mean(0), alpha=RATE)
        b.sub_(b.sigmoid() - h.mean(1), alpha=RATE)

    return update


def draw_documents(logits: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """One search for each token; torch.multinomial would draw the longest length for every row."""
    running = logits.softmax(1).cumsum(1, dtype=torch.float64) + torch.arange(len(lengths))[:, None]
    rows = torch.repeat_interleave(lengths.long())
    cells = torch.searchsorted(running.view(-1), rows + torch.rand(len(rows), dtype=torch.float64))
    return (
        torch.bincount(cells.clamp_(max=logits.numel() - 1), minlength=logits.numel()).view_as(logits).float()
    )


def draw_categories(logits: torch.Tensor) -> torch.Tensor:
    """By running sums, which is faster than torch.multinomial and than Gumbel noise."""
    running = logits.view(BATCH, -1, CATEGORIES).softmax(2).cumsum_(2)
    chosen = torch.searchsorted(running, torch.rand(BATCH, running.shape[1], 1)).clamp_(max=CATEGORIES - 1)
    return running.zero_().scatter_(2, chosen, 1).view_as(logits)


def cd_update(model: Trained, sweeps: int) -> Call:
    c, weights, b = tensors(model)
    stream = batches(model)

    def update() -> None:
        v = fantasy = next(stream)
        lengths = v.sum(1)
        scales = lengths[:, None] if model.counts else torch.ones(BATCH, 1)
        bias = scales * b
        positive = negative = torch.addmm(bias, v, weights).sigmoid_()
        for _ in range(sweeps):
            logits = torch.addmm(c, coins(negative), weights.T)
            if model.data.get("units") == "categorical":
                fantasy = draw_categories(logits)
            else:
                fantasy = draw_documents(logits, lengths) if model.counts else coins(logits.sigmoid_())
            negative = torch.addmm(bias, fantasy, weights).sigmoid_()
        weights.addmm_(v.T, positive, alpha=RATE / BATCH).addmm_(fantasy.T, negative, alpha=-RATE / BATCH)
        c.add_((v - fantasy).mean(0), alpha=RATE)
        b.add_((scales * (positive - negative)).mean(0), alpha=RATE)

    return update


def sklearn_update(model: Trained) -> Call:
    """Its inner step, without the checks of partial_fit."""
    rbm = BernoulliRBM(n_components=len(model.arrays["b1"]), learning_rate=RATE, batch_size=BATCH)
    examples = model.examples.astype(np.float32)
    rbm.fit(examples[:BATCH])
    rbm.components_[:] = model.arrays["W1"].T
    rbm.intercept_visible_[:] = model.arrays["c"]
    rbm.intercept_hidden_[:] = model.arrays["b1"]
    stream = itertools.cycle(np.split(examples, len(examples) // BATCH))
    random = np.random.RandomState(1)
    return lambda: rbm._fit(next(stream), random)


def ais(model: Trained, steps: int, chains: int) -> Call:
    c, weights, b = tensors(model)
    base = torch.tensor(model.examples.mean(0), dtype=torch.float32).logit(1e-3)

    def run() -> torch.Tensor:
        v = coins(base.sigmoid().expand(chains, -1))
        log_weights = torch.zeros(chains, dtype=torch.float64)
        for step in range(1, steps + 1):
            before, beta = (step - 1) / steps, step / steps
            a = torch.addmm(b, v, weights)
            tempered = beta * a
            log_weights += (v @ (c - base)) / steps + (softplus(tempered) - softplus(before * a)).sum(1)
            v = coins(
                torch.addmm(base.lerp(c, beta), coins(tempered.sigmoid_()), weights.T, alpha=beta).sigmoid_()
            )
        return log_weights

    return run


def sharp(gradient: Array) -> Call:
    g = torch.tensor(gradient, dtype=torch.float32)

    def run() -> torch.Tensor:
        u, s, vt = torch.linalg.svd(g, full_matrices=False)
        return s.sum() * (u @ vt)

    return run
