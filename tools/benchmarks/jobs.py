"""Whole jobs on binarised MNIST: the work that it takes to reach a given likelihood."""

import json
import math
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import workloads
from workloads import BATCH, Entry

DATA = {"train": "mnist-binarized/binarized_mnist_train.amat",
        "validation": "mnist-binarized/binarized_mnist_valid.amat"}
MOST_DOUBLINGS = 4


@dataclass
class Job:
    model: Entry
    target: float
    evaluator: Entry
    # Of the model's sampler, which Adam gets too.
    sweeps: int
    first_updates: int
    adam_rates: list[float]
    # Without weight decay a wide rbm grows far modes.
    adam_penalty: float = 1e-4


JOBS = [
    Job({"plugin": "sbn", "hidden": 200}, -100,
        {"plugin": "ais", "steps": 200, "chains": 1, "examples": 2000}, 7, 1000, [0.005, 0.015, 0.045]),
    Job({"plugin": "rbm", "hidden": 500, "sampler": {"plugin": "pcd", "scouts": 15}}, -90,
        {"plugin": "ais", "steps": 5000}, 5, 1000, [0.003, 0.009, 0.027], 0.02),
]


@dataclass
class Effort:
    """Updates or annealing steps, their seconds, and the likelihood that they gave."""

    work: float
    seconds: float
    value: float
    note: str = ""


def effort_to_reach(target: float, first: int, attempt: Callable[[int], Effort]) -> Effort:
    """Doubles the work until it is enough, and interpolates on a log scale between the last two tries."""
    before = attempt(first)
    if before.value >= target:
        return Effort(before.work, before.seconds, before.value, f"{before.note} (the first try)")
    for _ in range(MOST_DOUBLINGS):
        after = attempt(int(2 * before.work))
        if after.value >= target:
            work = before.work * 2 ** ((target - before.value) / (after.value - before.value))
            return Effort(work, after.seconds * work / after.work, target, after.note)
        before = after
    return Effort(math.inf, math.inf, before.value, f"not reached in {before.work:.0f}")


def training_effort(job: Job, model: Entry, optimizers: list[Entry]) -> Effort:
    """Each try is a run of its own, since the rate decays to its end. The best of the optimizers counts."""

    def attempt(updates: int) -> Effort:
        manifest = {"data": DATA, "models": model, "optimizers": optimizers,
                    "evaluators": job.evaluator,
                    "train": {"updates": updates, "batch": BATCH, "keep": "last"}}
        with tempfile.TemporaryDirectory() as folder:
            runs = workloads.run(manifest, Path(folder), "--threads", 1)
            best = max(runs, key=lambda run: float(run["results"][0]["value"]))
            balancing = json.loads(Path(folder, "out", best["path"], "run.json").read_text()).get("balancing")
        seconds = best["train_seconds"] + (balancing["seconds"] if balancing else 0)
        value = best["results"][0]["value"]
        print(f"    {updates} updates give {value:.2f}, in {seconds:.0f} s", flush=True)
        return Effort(updates, seconds, value, best["labels"]["optimizer"])

    return effort_to_reach(job.target, job.first_updates, attempt)


def by_default(job: Job) -> Effort:
    """Its seconds include balancing."""
    return training_effort(job, {key: job.model[key] for key in ("plugin", "hidden")},
                           [{"plugin": "ssd_white"}])


def by_tuned_adam(job: Job) -> Effort:
    adam = {"plugin": "adam", "center": True, "schedule": "linear", "penalty": job.adam_penalty}
    return training_effort(job, job.model,
                           [{**adam, "label": f"rate {rate}", "rate": rate} for rate in job.adam_rates])


def deep_sbn(program: Path) -> Path:
    """Trained once, by the older program, whose files both can read."""
    folder = workloads.FOLDER / "deep"
    if not any(folder.glob("out/**/model.npz")):
        model = {"plugin": "sbn", "hidden": [200, 200, 200], "init_bias": -2.5, "init_scale": 0.05,
                 "sampler": {"plugin": "gibbs", "sweeps": 2, "persistent": True}}
        optimizer = {"plugin": "adam", "rate": 0.01, "momentum": 0.5, "penalty": 0.005, "schedule": "linear",
                     "center": True}
        workloads.run({"data": DATA, "models": model, "optimizers": optimizer,
                       "train": {"updates": 10000, "batch": BATCH}}, folder, program=program)
    return next(folder.glob("out/**/model.npz"))


def scoring_effort(program: Path, model: Path, seed: int, steps: int) -> Effort:
    start = time.perf_counter()
    printed = workloads.output_of(
        program, "evaluate", model, "--data", DATA["validation"], "--with", "ais", "--json", "--threads", 1,
        "--seed", seed, "--set", f"ais.steps={steps}", "--set", "ais.chains=1", "--set", "ais.examples=1000")
    return Effort(steps, time.perf_counter() - start, json.loads(printed)["results"][0]["value"])
