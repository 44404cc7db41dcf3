"""Exact gradients, the update rules and the training loop, written again in NumPy and in double."""

import itertools

import numpy as np
from scipy.special import expit, logsumexp, softmax


def all_states(units):
    return np.array(list(itertools.product([0.0, 1.0], repeat=units)))


def belief_net(x, v, counts=False):
    """The gradient of an sbn or rsbn, and the mean of the hidden units."""
    h = all_states(len(x["b1"]))
    logits = x["c"] + h @ x["W1"].T
    length = v.sum(1) if counts else np.ones(len(v))
    normalizer = logsumexp(logits, 1) if counts else np.logaddexp(0, logits).sum(1)
    posterior = softmax(v @ logits.T - np.outer(length, normalizer) + h @ x["b1"], axis=1) / len(v)
    means = softmax(logits, axis=1) if counts else expit(logits)
    residual = (length @ posterior)[:, None] * means - posterior.T @ v
    hidden = posterior.sum(0) @ h
    return {"c": residual.sum(0), "W1": residual.T @ h, "b1": expit(x["b1"]) - hidden}, hidden


def rbm(x, v):
    h = all_states(len(x["b1"]))
    logits = x["c"] + h @ x["W1"].T
    p = softmax(h @ x["b1"] + np.logaddexp(0, logits).sum(1))
    given = expit(x["b1"] + v @ x["W1"])
    return {"c": p @ expit(logits) - v.mean(0), "b1": p @ h - given.mean(0),
            "W1": (expit(logits).T * p) @ h - v.T @ given / len(v)}, given.mean(0)


# A rule is a generator that is sent gradients and yields directions to subtract.

def memoryless(function):
    g = yield
    while True:
        g = yield function(g)


def spectral(g):
    if g.ndim == 1:
        return g
    u, s, vt = np.linalg.svd(g, full_matrices=False)
    kept = s > 1e-12 * s[0]
    return s.sum() * u[:, kept] @ vt[kept]


def linf(g):
    return abs(g).sum() * np.sign(g)


def row(g):
    return abs(g).max(1).sum() * np.sign(g) * (abs(g) == abs(g).max(1, keepdims=True))


def adagrad():
    g, squares = (yield), 0
    while True:
        squares = squares + g**2
        g = yield g / (np.sqrt(squares) + 1e-8)


def rmsprop():
    g, squares = (yield), 0
    while True:
        squares = 0.9 * squares + 0.1 * g**2
        g = yield g / (np.sqrt(squares) + 1e-8)


def adam(momentum=0.9, decay=0.999, epsilon=1e-8):
    g, mean, squares = (yield), 0, 0
    for k in itertools.count(1):
        mean, squares = momentum * mean + (1 - momentum) * g, decay * squares + (1 - decay) * g**2
        g = yield mean / (1 - momentum**k) / (np.sqrt(squares / (1 - decay**k)) + epsilon)


def rms_spectral():
    g, squares = (yield), 0
    while True:
        squares = 0.95 * squares + 0.05 * g**2
        scale = np.sqrt(1e-3 + np.sqrt(squares))
        g = yield spectral(g / scale) / scale


def muon(shape_factor=False):
    g, mean = (yield), 0
    while True:
        mean = 0.95 * mean + 0.05 * g
        u, s, vt = np.linalg.svd(0.05 * g + 0.95 * mean, full_matrices=False)
        s = s / np.linalg.norm(s)
        for _ in range(5):
            s = 3.4445 * s - 4.7750 * s**3 + 2.0315 * s**5
        g = yield u * s @ vt * (max(1, g.shape[0] / g.shape[1]) ** 0.5 if shape_factor else 1)


def shampoo(max_side=1024):
    g, mean, statistics = (yield), 0, [0, 0]
    roots = [np.eye(n) for n in g.shape]
    sides = [i for i in (0, 1) if g.shape[i] <= max_side]
    for k in itertools.count(1):
        mean = 0.9 * mean + 0.1 * g
        for i in sides:
            statistics[i] = 0.95 * statistics[i] + 0.05 * (g.T @ g if i else g @ g.T)
            if k <= 10 or k % 10 == 0:
                values, vectors = np.linalg.eigh(statistics[i])
                roots[i] = vectors * (values.clip(0) + 1e-6 * values[-1]) ** (-0.5 / len(sides)) @ vectors.T
        g = yield roots[0] @ mean @ roots[1]


def soap(max_side=1024, refresh=10, decay=0.95):
    g, mean, statistics = (yield), 0, [0, 0]
    squares, bases = np.zeros(g.shape), [np.eye(n) for n in g.shape]
    for k in itertools.count(1):
        mean = 0.95 * mean + 0.05 * g
        for i in (i for i in (0, 1) if g.shape[i] <= max_side):
            statistics[i] = decay * statistics[i] + (1 - decay) * (g.T @ g if i else g @ g.T)
            if (k - 1) % refresh == 0:
                squares = squares.take(np.argsort(np.diag(bases[i].T @ statistics[i] @ bases[i])), axis=i)
                bases[i] = np.linalg.eigh(statistics[i])[1]
        left, right = bases
        squares = decay * squares + (1 - decay) * (left.T @ g @ right) ** 2
        rotated = left.T @ mean @ right / (1 - 0.95**k) / (np.sqrt(squares / (1 - decay**k)) + 1e-8)
        g = yield left @ rotated @ right.T


def lagged_soap(refresh=10):
    """Each gradient reaches the bases only after its own step, and the first makes no step."""
    g, mean, statistics = (yield), 0, [0, 0]
    squares, bases = np.zeros(g.shape), [np.eye(n) for n in g.shape]
    for k in itertools.count():
        step = np.zeros(g.shape)
        if k > 0:
            left, right = bases
            mean = 0.95 * mean + 0.05 * g
            squares = 0.95 * squares + 0.05 * (left.T @ g @ right) ** 2
            rotated = left.T @ mean @ right / (1 - 0.95**k) / (np.sqrt(squares / (1 - 0.95**k)) + 1e-8)
            step = left @ rotated @ right.T
        for i in (0, 1):
            statistics[i] = 0.95 * statistics[i] + 0.05 * (g.T @ g if i else g @ g.T)
            if k % refresh == 0:
                squares = squares.take(np.argsort(np.diag(bases[i].T @ statistics[i] @ bases[i])), axis=i)
                bases[i] = np.linalg.eigh(statistics[i])[1]
        g = yield step


def whitened(rows):
    """For full batches of this many rows, and fewer than 150 updates."""
    g, mean, squares, covariance, root = (yield), 0, 0, 0, None
    tall = g.shape[0] >= g.shape[1]
    for k in itertools.count(1):
        mean = 0.2 * mean + 0.8 * g
        squares = squares + ((g**2).mean(1, keepdims=True) - squares) / k
        scales = (squares + 0.02 * squares.mean()) ** -0.5
        if k <= 10 or k % 3 == 0:
            x = scales * g
            seen = k if k <= 10 else 10 + (k - 10) / 3
            covariance = covariance + max(1 / seen, 0.1) * ((x.T @ x if tall else x @ x.T) - covariance)
        if k <= 10 or k % 12 == 0:
            values, vectors = np.linalg.eigh(covariance)
            root = vectors * (values.clip(0) + 0.01 * values.mean()) ** -0.5 @ vectors.T
        u = scales * mean @ root if tall else root @ (scales * mean)
        evidence = np.sqrt(squares / (squares + 10 / rows**2))
        g = yield min(k / 10, 1) * evidence * u / np.sqrt((u**2).mean())


def normalised(rows):
    g, rule = (yield), adam(0.2, 0.99, 1 / rows)
    next(rule)
    for k in itertools.count(1):
        g = yield min(k / 10, 1) * rule.send(g)


def bounded(sharp, rate, counts, rows):
    """No word's row goes further than its gradient over its curvature."""
    def direction(g):
        d = sharp(g).reshape(len(g), -1)
        curvature = (counts + 4 / rows) * (1 if g.ndim == 1 else g.shape[1] / 4)
        reach = np.linalg.norm(g.reshape(d.shape), axis=1) / (rate * curvature)
        return (d * np.minimum(1, reach / np.linalg.norm(d, axis=1))[:, None]).reshape(g.shape)
    return direction


SCHEDULES = {"constant": lambda k, done: 1, "inverse_sqrt": lambda k, done: k**-0.5,
             "linear": lambda k, done: 1 - done, "cosine": lambda k, done: (1 + np.cos(np.pi * done)) / 2}


def train(gradient, start, v, updates, rules, rates, schedule="constant", penalty=1e-4, momentum=0, average=0,
          center=False, precision=0, max_change=None):
    """Full batches. `rules` and `rates` are for c, W1 and b1.

    It is too short for the learned prior to move from its first `precision`.
    """
    x, rules, rates = dict(start), dict(zip(start, rules)), dict(zip(start, rates))
    for rule in rules.values():
        next(rule)
    means, iterates, hidden_means = dict.fromkeys(x, 0), [], []
    earlier, variance = None, 0
    for k in range(1, updates + 1):
        g, hidden = gradient(x, v)
        hidden_means.append(hidden)
        above = np.mean(hidden_means, 0) * center
        below = v.mean(0) * (center and gradient is rbm)
        g["W1"] = g["W1"] - np.outer(below, g["b1"]) - np.outer(g["c"], above)
        g["W1"] = g["W1"] + precision * x["W1"] / len(v)
        moves = {}
        for name in x:
            means[name] = momentum * means[name] + (1 - momentum) * g[name]
            decay = penalty * x[name] if name == "W1" else 0
            moves[name] = -rates[name] * SCHEDULES[schedule](k, (k - 1) / updates) * (
                rules[name].send(means[name]) + decay)
        moves["c"] -= moves["W1"] @ above
        moves["b1"] -= below @ moves["W1"]
        if max_change:
            if earlier is not None:
                now = (v @ moves["c"] + earlier @ moves["b1"] + (v @ moves["W1"] * earlier).sum(1)).var()
                variance = 0.75 * variance + 0.25 * now if variance else now
                assert max_change**2 < variance and penalty == 0
                moves = {name: move * max_change / variance**0.5 for name, move in moves.items()}
            earlier = expit(x["b1"] + v @ x["W1"])
        x = {name: x[name] + moves[name] for name in x}
        iterates.append(x)
    weights = average ** np.arange(updates)[::-1]
    return {name: np.average([iterate[name] for iterate in iterates], axis=0, weights=weights) for name in x}
