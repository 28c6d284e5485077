"""Fit NIST's nonlinear regression sets, and compare the standard errors with the certified ones.

FOLDER holds the .dat files of https://www.itl.nist.gov/div898/strd/nls/nls_main.shtml.
"""

import argparse
import re
from pathlib import Path

import numpy as np
from numpy import arctan, cos, exp, pi, sin
from numpy.polynomial.polynomial import polyval

import askeval

WIDER = 4
"""The bounds reach so many times beyond both of NIST's starts and the certified value."""
FOUND = 0.01
"""A fit is found if its sum of squares is within this share of the certified one."""
RUNS = 100
"""For each parameter."""


def rational(degree):
    return lambda b, x: polyval(x, b[: degree + 1]) / polyval(x, [1, *b[degree + 1 :]])


def waves(b, x):
    angles = 2 * pi * x[:, None] / [12, b[3], b[6]]
    return b[0] + cos(angles) @ b[1::3] + sin(angles) @ b[2::3]


MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD|Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut.": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": waves,
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss.": lambda b, x: (
        b[0] * exp(-b[1] * x) + exp(-(((x[:, None] - b[3::3]) / b[4::3]) ** 2)) @ b[2::3]
    ),
    "Hahn1|Thurber": rational(3),
    "Kirby2": rational(2),
    "Lanczos.": lambda b, x: exp(-x[:, None] * b[1::2]) @ b[::2],
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x, z: b[0] - b[1] * x * exp(-b[2] * z),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - arctan(b[2] / (x - b[3])) / pi,
}


def fit(path, seed):
    """From NIST's second start. Gives the result, and the certified sum of squares and errors."""
    text = path.read_text()
    table = np.loadtxt(re.findall(r"(?m)^\s+b\d+ =(.*)", text))
    least = float(re.search(r"Residual Sum of Squares:(.*)", text)[1])
    y, *x = np.loadtxt(path, skiprows=60).T
    y = np.log(y) if "log[y]" in text else y
    model = next(model for names, model in MODELS.items() if re.fullmatch(names, path.stem))
    reach = np.c_[table[:, :3] * WIDER, table[:, :3] / WIDER]
    with np.errstate(all="ignore"):
        result = askeval.minimize(
            lambda b: model(b, *x) - y,
            np.c_[reach.min(axis=1), reach.max(axis=1)].tolist(),
            residuals=len(y),
            start=table[:, 1],
            budget=RUNS * len(table),
            seed=seed,
        )
    return result, least, table[:, 3]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    paths, worst = sorted(given.folder.glob("*.dat")), []
    print("| set | largest deviation | with `times` | autocorrelation |\n|---|---|---|---|")
    for path in paths:
        result, least, certified = fit(path, given.seed)
        if result.value > least * (1 + FOUND):
            print(f"| {path.stem} | fit not found | | |")
            continue
        order = np.arange(result.history.goals.residuals)
        both = result.uncertainty(), result.uncertainty(times=order)
        own = np.arange(len(certified))
        if "Lanczos" in path.stem:  # its three terms can change places; NIST lists them by rate
            own = own.reshape(3, 2)[result.x[1::2].argsort()].ravel()
        if "Gauss" in path.stem:  # so can its two peaks, which NIST lists by position
            own[2:] = own[2:].reshape(2, 3)[result.x[3::3].argsort()].ravel()
        errors = [max(each.standard_errors[own] / certified - 1, key=abs) for each in both]
        lag = "".join(f"{value:.2f}" for value in both[1].autocorrelation.values())
        print(f"| {path.stem} | {errors[0]:+.1%} | {errors[1]:+.1%} | {lag} |", flush=True)
        worst.append(abs(errors[0]))
    print(f"Found {len(worst)} of {len(paths)}, and {sum(np.less(worst, 0.05))} are within 5%.")


if __name__ == "__main__":
    main()
