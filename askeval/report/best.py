"""The best design, or the Pareto front, as text."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan

from askeval.core.best import Estimate, Solution
from askeval.core.settings import Settings
from askeval.core.space import Value
from askeval.report.derived import estimates, read_trials
from askeval.report.tables import MOST_ROWS, design, folded, no_result, shortened, table
from askeval.study.reader import Reader, Summary
from askeval.study.trials import Trial

MOST_COLUMNS = 12


def lines(reader: Reader, summary: Summary) -> list[str]:
    if not (best := summary.best):
        return no_result(summary)
    if best.feasible and len(best.objectives) > 1:
        counts = [len(each.estimate.trials) for each in summary.front if each.estimate]
        means = [f"These are means of {min(counts)} to {max(counts)} runs."] if counts else []
        return _front(summary.settings, summary.front) + means
    if best.cases:
        return _over_cases(summary, best, read_trials(reader, summary.name, best.cases.values()))
    if best.estimate:
        runs = read_trials(reader, summary.name, best.estimate.trials)
        return _means(summary, best, runs, best.estimate)
    return _trial(summary, *read_trials(reader, summary.name, [best.id]))


def _trial(summary: Summary, best: Trial) -> list[str]:
    title = "Best" if best.feasible else "NO FEASIBLE DESIGN. The least violating"
    place = f"trial {best.id}" + f", in {best.folder}" * bool(best.folder)
    return [
        f"{title}: {'the design of ' * bool(best.case)}{place}",
        *design(summary.settings, best.params, best.outputs),
    ]


def _front(settings: Settings, front: Sequence[Solution]) -> list[str]:
    count = len(front)
    shown = min(count, MOST_ROWS)
    spread = [front[round(i * (count - 1) / max(1, shown - 1))] for i in range(shown)]
    space = settings.problem()[0]
    named = [
        {**s.objectives, **s.constraints, **folded(settings, space.params(s.x[None])[0])}
        for s in spread
    ]
    names = list(named[0])[: max(MOST_COLUMNS, len(settings.objectives))]
    rows = [[s.id, *(row[name] for name in names)] for s, row in zip(spread, named, strict=True)]
    cuts = [f"{shown}"] * (shown < count)
    cuts += [f"{len(names)} of {len(named[0])} columns"] * (len(names) < len(named[0]))
    note = f"; {' and '.join(cuts)} are shown, and `askeval export --best` gives all" * bool(cuts)
    return [f"Pareto front: {count} designs{note}", *table([["trial", *names], *rows])]


def _over_cases(summary: Summary, best: Solution, runs: list[Trial]) -> list[str]:
    """Its outputs over the cases, and those of each case."""
    outputs = best.objectives | best.constraints
    whole = replace(runs[0], id=best.id, outputs=outputs, feasible=best.feasible, folder=None)
    names = list(dict.fromkeys(name for run in runs for name in run.outputs))[:MOST_COLUMNS]
    rows: list[list[Value]] = [
        [run.case or "", run.id, *(run.outputs.get(name, "") for name in names), run.folder or ""]
        for run in runs
    ]
    by_case = shortened([["case", "trial", *names, ""], *rows], "`askeval export --best` gives all")
    return [*_trial(summary, whole), "Its cases:", *by_case]


def _means(summary: Summary, best: Solution, runs: list[Trial], estimate: Estimate) -> list[str]:
    found = estimates(runs)
    means = {name: mean for name, (mean, _) in found.items()}
    errors = [f"{name} {error:.2g}" for name, (_, error) in found.items() if not isnan(error)]
    return [
        *_trial(summary, replace(runs[-1], outputs=means, feasible=best.feasible)),
        _basis(estimate),
        *[f"Standard errors: {', '.join(errors)}"] * bool(errors),
    ]


def _basis(estimate: Estimate) -> str:
    count = len(estimate.trials)
    failed = f"; {estimate.failed} more failed" if estimate.failed else ""
    if estimate.confirmed:
        return f"These are means of {count} runs made after it was picked{failed}."
    basis = f"means of {count} runs" if count > 1 else "from one run"
    return f"NOT CONFIRMED: these are {basis}{failed}, and may be partly luck."
