"""The report of a characterization: one HTML page, and its figures for a paper."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from askeval.characterization import kinds
from askeval.characterization.conclusions import traits_by_case
from askeval.characterization.examples import representatives
from askeval.characterization.outcome import Characterization
from askeval.characterization.run import SHARES
from askeval.characterization.tables import CASE, ENTRY, TARGET_DECADES
from askeval.report import figures, page
from askeval.report.views import landscape

PANELS, COLUMNS = 24, 4
PANEL_SIZE = (2.6, 2.0)
TRAITS = {
    "diversity": "diversity",
    "step": "step size",
    "directions": "share of variables changed",
    "takeover": "takeover time, generations",
}
FITNESS: dict[str, dict[str, Any]] = {
    "best_error": {"label": "best so far", "color": "black"},
    "mean_error": {"label": "mean of the generation", "color": "0.6"},
}
FEW_GENERATIONS = 30
KIND = ["modality", "separability"]


@dataclass(frozen=True)
class Plot:
    section: str
    name: str
    figure: Figure
    caption: str


def write(study: Characterization, folder: str | Path, figure_format: str | None = None) -> Path:
    """Write `folder`/report.html, and with a format each figure into `folder`/figures."""
    plots = [
        _runtimes(study),
        *_convergence(study),
        *_sweeps(study),
        *_generations(study),
        *_traits(study),
        *_landscapes(study),
    ]
    if figure_format:
        figures.save({p.name: p.figure for p in plots}, Path(folder, "figures"), figure_format)
    results = study.results.fillna({"modality": "unknown", "separability": "unknown"})
    results = results.sort_values(KIND, ascending=[False, True], kind="stable")
    return page.write(
        Path(folder, "report.html"),
        "characterization.html",
        f"Characterization of {', '.join(study.algorithms)}",
        study=study,
        plots=plots,
        results=results.astype(object).where(results.notna(), None),
        summaries=_summaries(study),
        traits=traits_by_case(study.traits).rename(
            columns=TRAITS | {"share": "share of the budget"}
        ),
    )


def _summaries(study: Characterization) -> list[list[Any]]:
    """A row for each kind: its name, its cases, and each algorithm's success rate."""
    rows = []
    for (_, kind), group in study.kinds.groupby(["feature", "kind"], sort=False):
        rates = group.set_index("algorithm").success_rate.reindex(study.algorithms)
        rows.append([kind, group.cases.max(), *rates])
    return rows


def _style(study: Characterization, algorithm: object) -> dict[str, Any]:
    return figures.line_style(study.algorithms.index(str(algorithm)))


def _legend(study: Characterization, figure: Figure) -> Figure:
    lines = [Line2D([], [], **_style(study, algorithm)) for algorithm in study.algorithms]
    labels = [figures.literal(algorithm) for algorithm in study.algorithms]
    columns = max(1, int(10 * figure.get_figwidth()) // (8 + max(map(len, labels))))
    figure.legend(lines, labels, loc="outside upper center", ncols=columns, frameon=False)
    return figure


def _runtimes(study: Characterization) -> Plot:
    figure, (solved, targets) = figures.panels(2, size=(4.6, 3.2))
    runs = study.chosen_runs
    end = (runs.budget / runs.dim).max()
    for algorithm, own in runs.groupby("algorithm"):
        # Each case counts the same, however many runs it has.
        weight = 1 / own.groupby(CASE).run.transform("size")
        steps = (
            (weight / weight.sum())[own.solved].groupby(own.evaluations / own.dim).sum().cumsum()
        )
        x, y = [*steps.index, end], [0, *steps]
        solved.step([min(1, x[0]), *x], [0, *y], where="pre", **_style(study, algorithm))
    curves = study.convergence
    # Not the checkpoints themselves, which are rounded differently at each n and would zigzag.
    budgets = curves.groupby(ENTRY).evaluations.transform("max")
    curves = curves.assign(cost=budgets / curves.dim * np.resize(SHARES, len(curves)))
    for algorithm, own in curves.groupby("algorithm"):
        reached = own.pivot_table("targets_reached", "cost", CASE).ffill().fillna(0).mean(axis=1)
        targets.plot(reached.index, reached, **_style(study, algorithm))
    for axes, label in (solved, "share of runs solved"), (targets, "share of targets reached"):
        axes.set(xscale="log", xlabel="evaluations / n", ylabel=label, ylim=(-0.02, 1.02))
    caption = (
        f"Runtime distributions over all cases. The targets are the {TARGET_DECADES} errors "
        f"{study.epsilon:g}, {10 * study.epsilon:g}, and so on."
    )
    return Plot("runtimes", "runtimes", _legend(study, figure), caption)


def _by_case(
    study: Characterization, table: pd.DataFrame, section: str, draw: Any, caption: str
) -> Iterator[Plot]:
    """A panel for each case, in which `draw` gets each algorithm's rows."""
    cases = list(table.groupby(CASE, sort=False))
    for number, first in enumerate(range(0, len(cases), PANELS), 1):
        shown = cases[first : first + PANELS]
        figure, panels = figures.panels(len(shown), COLUMNS, PANEL_SIZE if len(cases) > 2 else None)
        for axes, ((problem, dim), case) in zip(panels, shown, strict=True):
            for algorithm, rows in case.groupby("algorithm"):
                draw(axes, rows, _style(study, algorithm))
            axes.set_title(figures.literal(f"{problem}, n = {dim}"), fontsize=9)
            axes.minorticks_off()
        yield Plot(section, f"{section}-{number}", _legend(study, figure), caption)


def _decades(values: "pd.Series[float]") -> Any:
    """A linear axis of logarithms draws many times faster, and takes errors of 1e200."""
    return np.log10(values.where(np.isfinite(values) & (values > 0)))


def _convergence(study: Characterization) -> Iterator[Plot]:
    def draw(axes: Axes, rows: pd.DataFrame, style: dict[str, Any]) -> None:
        rows = rows[(rows.error_q3.shift() != study.epsilon)]
        x, band = _decades(rows.evaluations), map(_decades, (rows.error_q1, rows.error_q3))
        axes.plot(x, _decades(rows.error_median), **style)
        axes.fill_between(x, *band, color=style["color"], alpha=0.15, linewidth=0)
        axes.set_xlabel("log₁₀ evaluations", fontsize=8)
        axes.set_ylabel("log₁₀ error", fontsize=8)

    caption = "The error of the best point so far: median and quartiles of the runs."
    return _by_case(study, study.convergence, "convergence", draw, caption)


def _sweeps(study: Characterization) -> Iterator[Plot]:
    def draw(axes: Axes, rows: pd.DataFrame, style: dict[str, Any]) -> None:
        axes.plot(rows.population.astype(float), _decades(rows.cpem_mean), marker=".", **style)
        axes.set_xlabel("population", fontsize=8)
        axes.set_ylabel("log₁₀ mean CPEM", fontsize=8)

    return _by_case(study, study.sweep, "sweep", draw, "Mean CPEM by population. Lower is better.")


def _generations(study: Characterization) -> Iterator[Plot]:
    """A panel for each algorithm, since their generations differ in size and number."""
    for number, ((problem, dim), case) in enumerate(study.generations.groupby(CASE, sort=False), 1):
        runs = list(case.groupby("algorithm", sort=False))
        figure, panels = figures.panels(len(runs), COLUMNS, (2.6, 2.4) if len(runs) > 2 else None)
        for axes, (algorithm, rows) in zip(panels, runs, strict=True):
            marker = "." if len(rows) < FEW_GENERATIONS else None
            for column, style in FITNESS.items():
                errors = _decades(rows[column].clip(study.epsilon))
                axes.plot(rows.generation, errors, lw=1.2, marker=marker, **style)
            axes.sharey(panels[0])
            axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
            axes.set_title(figures.literal(f"{algorithm}\n{problem}, n = {dim}"), fontsize=9)
            axes.set_xlabel("generation", fontsize=8)
            axes.set_ylabel("log₁₀ error", fontsize=8)
        legend = panels[0].get_legend_handles_labels()
        figure.legend(*legend, loc="outside upper center", ncols=2, frameon=False)
        caption = f"Best and mean fitness in the first run on {problem}, n = {dim}."
        yield Plot("generations", f"generations-{number}", figure, caption)


def _traits(study: Characterization) -> Iterator[Plot]:
    for number, ((problem, dim), case) in enumerate(study.traits.groupby(CASE, sort=False), 1):
        measured = case[list(TRAITS)].astype(float)
        shown = measured.where(np.isfinite(measured) & (measured > 0)).dropna(axis=1, how="all")
        if shown.empty:
            continue
        figure, panels = figures.panels(len(shown.columns), COLUMNS, (2.6, 2.4))
        for axes, trait in zip(panels, shown.columns, strict=True):
            values = shown[trait]
            for algorithm, rows in case.groupby("algorithm"):
                axes.plot(rows.share, values[rows.index], marker=".", **_style(study, algorithm))
            if trait == "directions":
                axes.set_ylim(0, 1.05)
            else:
                axes.set_yscale("log")
            axes.set_title(TRAITS[trait], fontsize=9)
            axes.set_xscale("log")
            axes.set_xlabel("share of the budget", fontsize=8)
        caption = f"The traits on {problem}, n = {dim}."
        if absent := [trait for trait in TRAITS if trait not in shown]:
            caption += f" No {' or '.join(absent)} was seen."
        yield Plot("traits", f"traits-{number}", _legend(study, figure), caption)


def _landscapes(study: Characterization) -> Iterator[Plot]:
    """One example of each class of separability, and of landscapes that deceive or do not."""
    known = study.landscapes
    classified, several = known.dropna(subset="separability"), known[known.modality == "multimodal"]
    for name, analysis, examples in [
        ("curves", "separability", representatives(classified, "separability")),
        ("basins", "basins", representatives(several, "deception")),
    ]:
        draw = landscape.curves if name == "curves" else landscape.basins
        for number, (problem, dim) in enumerate(examples[CASE].to_numpy(), 1):
            found = kinds.probe(analysis, study.specs[problem, dim])
            caption = f"{problem}, n = {dim}. {found}"
            yield Plot("landscapes", f"{name}-{number}", draw(found), caption)
