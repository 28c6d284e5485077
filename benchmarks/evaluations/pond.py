"""Simulations with the real SWMM until the pond of `make demo` is feasible and small enough."""

import contextlib
import itertools
import tempfile
from pathlib import Path

import numpy as np

from askeval import adapters
from askeval.core.outcome import Job
from askeval.studyfile.loading import load
from benchmarks.evaluations import ours
from benchmarks.evaluations.cases import Case, Finished, Meter, Problem
from benchmarks.evaluations.peers import PEERS

AREAS = [1500, 1175, 1125]
BUDGET, SEEDS = 300, 7


def pond(plan, evaluator):
    """Everyone gets the area on a log scale, and the constraints relative to their limits."""
    trials, limits = itertools.count(1), plan.settings.constraints

    def simulate(points):
        rows = []
        for orifice, log_area in points.tolist():
            job = Job(next(trials), {"orifice": orifice, "area": 10**log_area})
            outputs = evaluator.submit(job).result().outputs
            excess = [(outputs.get(name, 1e3) - c.max) / (c.max or 1) for name, c in limits.items()]
            rows.append([10**log_area, *excess])
        return np.array(rows)[:, 0], np.array(rows)[:, 1:]

    ranges = [parameter.range for parameter in plan.settings.parameters.values()]
    return Problem(simulate, np.array([ranges[0], np.log10(ranges[1])]), 0.0, len(limits))


def needed(name, problem, seed):
    meter = Meter(Case("pond", "pond", 2, seed), BUDGET, targets=AREAS, problem=problem)
    if name == "auto":
        ours.solve(meter, name, seed)
    else:
        with contextlib.suppress(Finished):
            PEERS[name][0](meter, np.random.default_rng(seed))
    return meter.hits + [np.inf] * (len(AREAS) - len(meter.hits))


def main():
    print("| median simulations to reach |", *(f"{area} m² |" for area in AREAS))
    print("|---" * (1 + len(AREAS)) + "|")
    with tempfile.TemporaryDirectory() as folder:
        adapters.write("swmm", Path(folder))
        plan = load(Path(folder, "study.toml"))
        with plan.evaluator() as evaluator:
            problem = pond(plan, evaluator)
            for name in ("auto", "cobyqa", "scipy-de"):
                runs = np.array([needed(name, problem, seed) for seed in range(1, SEEDS + 1)])
                cells = [f"{np.median(n):g} ({np.isfinite(n).sum()} of {SEEDS}) |" for n in runs.T]
                print(f"| {name} |", *cells, flush=True)


if __name__ == "__main__":
    main()
