"""Run `auto`, and print its speed-up over each peer whose counts are stored."""

import argparse
from functools import partial

import numpy as np

from benchmarks.evaluations import counts
from benchmarks.few_runs import measure
from benchmarks.few_runs.peers import PEERS
from benchmarks.few_runs.run import path_of
from benchmarks.fronts import ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", choices=measure.SPLITS)
    parser.add_argument("--workers", type=int, choices=[1, 8], default=1)
    parser.add_argument("--seeds", nargs="+", type=int, default=measure.SEEDS)
    parser.add_argument("--algorithm", default="auto")
    parser.add_argument(
        "--without", nargs="+", default=[], choices=measure.PROBLEMS, metavar="NAME"
    )
    given = parser.parse_args()

    workers, solve = given.workers, partial(ours.solve, given.algorithm)
    peers = {name: runs for name in PEERS if (runs := counts.read(path_of(name, workers)))}
    runs = {}

    def row(title, cases):
        rounds, reached = measure.table(runs, cases, workers)
        cells = [title, f"{np.exp(np.log(rounds).mean()):.1f}", f"{reached.mean():.0%}"]
        for theirs in peers.values():
            both = [case for case in cases if case in theirs]
            cells.append(f"{measure.speed_up(runs, theirs, both, workers):.2f}" if both else "")
        print("|", " | ".join(cells), "|", flush=True)

    print("| problem | mean rounds | targets reached |", *(f"{name} |" for name in peers))
    print("|---" * (3 + len(peers)) + "|")
    for name in measure.SPLITS[given.split]:
        if name in given.without:
            continue
        own = {f"{name}/{seed}": measure.hits(solve, name, seed, workers) for seed in given.seeds}
        runs |= own
        row(name, list(own))
    row("all", list(runs))


if __name__ == "__main__":
    main()
