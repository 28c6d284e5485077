"""Tables for a terminal, and a study's state as text and as JSON."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from statistics import median
from typing import Any

from askeval.analysis.causes import kind_of
from askeval.core.goals import RAN, Constraint
from askeval.core.parameters import member
from askeval.core.settings import Settings
from askeval.core.space import Params, Value
from askeval.core.terminal import printable
from askeval.study.reader import Summary
from askeval.study.trials import Trial

MOST_ROWS = 30
MOST_ITEMS = 6
"""Of a parameter with a size. More are summed up in one row."""
MOST_CAUSES = 5


def cell(value: Value) -> str:
    return f"{value:.8g}" if isinstance(value, float) else printable(str(value))


def table(rows: Sequence[Sequence[Value]]) -> list[str]:
    texts = [[cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in texts]


def shortened(rows: Sequence[Sequence[Value]], hint: str, most: int = MOST_ROWS) -> list[str]:
    """A table of the first rows, and a line that says where the others are."""
    more = len(rows) - most
    return [*table(rows[:most]), f"  and {more} more; {hint}"] if more > 1 else table(rows)


def folded(settings: Settings, params: Params) -> Params:
    """With one entry for a long parameter, in the place of its first item."""
    renamed: dict[str, tuple[str, Value]] = {}
    for name, parameter in settings.parameters.items():
        keys = [member(name, at) for at in range(parameter.size or 0)]
        if len(keys) > MOST_ITEMS and keys[0] in params:
            items: list[Any] = [params[key] for key in keys]
            if parameter.choices:
                counts = Counter(items).most_common(MOST_ITEMS)
                text = ", ".join(f"{count} × {cell(item)}" for item, count in counts)
                text += ", …" * (len(set(items)) > MOST_ITEMS)
            else:
                text = f"{min(items):.4g} to {max(items):.4g}, median {median(items):.4g}"
            renamed |= dict.fromkeys(keys, (member(name, f"0…{len(keys) - 1}"), text))
    return dict(renamed.get(name, (name, value)) for name, value in params.items())


def design(settings: Settings, params: Params, outputs: Mapping[str, float]) -> list[str]:
    """One trial's parameters and outputs, with what is asked of each output."""
    rows: list[list[Value]] = [[k, v, ""] for k, v in folded(settings, params).items()]
    if len(rows) > 2 * MOST_ROWS:
        rows[MOST_ROWS:] = [["…", f"and {len(rows) - MOST_ROWS} more parameters", ""]]
    for name, value in outputs.items():
        if name == RAN:
            continue
        demands: list[str] = [settings.objectives[name]] if name in settings.objectives else []
        if name in settings.constraints:
            demands.append(_limits(settings.constraints[name], value))
        rows.append([name, value, ", ".join(demands)])
    return table(rows)


def _limits(constraint: Constraint, value: float) -> str:
    words = {"min": "at least", "max": "at most", "equals": "equal to"}
    given = constraint.model_dump(exclude_none=True)
    text = " and ".join(f"{word} {given[key]:g}" for key, word in words.items() if key in given)
    low, high = constraint.range
    violated = (low is not None and value < low) or (high is not None and value > high)
    return f"{text}: VIOLATED" if violated else text


def headline(summary: Summary, running: bool = False) -> str:
    budget = summary.settings.budget
    parts = [f"{summary.evaluations}{f' of {budget}' if budget else ''} evaluations"]
    parts.append(f"{summary.failed} failed")
    if summary.added:
        parts.append(f"{summary.added} results from elsewhere")
    if summary.outstanding and (summary.stop_reason or not running):
        parts.append(f"{summary.outstanding} without a result yet")
    if summary.seconds >= 1:
        parts.append(f"{timedelta(seconds=round(summary.seconds))} spent in them")
    if summary.stop_reason:
        state = f"finished ({summary.stop_reason})"
    else:
        state = f"running, {summary.outstanding} under way" if running else "stopped, not finished"
    return f"{summary.name}: {state}; {', '.join(parts)}"


def algorithm(summary: Summary) -> str:
    """The algorithm's account of itself."""
    if not summary.description:
        return ""
    return f"Algorithm{', at the end' * bool(summary.stop_reason)}: {summary.description}"


def why_no_result(summary: Summary) -> str:
    """Of a study that has no best."""
    if not (summary.evaluations or summary.added):
        if summary.settings.algorithm == "list" and not summary.outstanding:
            return "there are no designs to run; give some with `askeval add`"
        return "no evaluation has ended yet"
    if summary.failed == summary.evaluations and not summary.added:
        return "every evaluation failed"
    if summary.settings.cases:
        cure = "; raise the budget" * (summary.stop_reason == "budget")
        return f"no design has a result for every case yet{cure}"
    return "the results have failed, are withdrawn, or lie outside today's ranges"


def no_result(summary: Summary) -> list[str]:
    return [f"There is no valid result: {why_no_result(summary)}."]


def failures(trials: Iterable[Trial]) -> list[str]:
    """The commonest causes, each with its latest trial."""
    counts: Counter[str] = Counter()
    latest: dict[str, str] = {}
    for trial in trials:
        if trial.failure and not trial.withdrawn:
            kind = kind_of(trial.failure)
            counts[kind] += 1
            latest[kind] = f"{trial.failure} ({trial.folder or f'trial {trial.id}'})"
    rows: list[list[Value]] = [
        [f"{n} ×", latest[kind]] for kind, n in counts.most_common(MOST_CAUSES)
    ]
    return ["Failures:", *table(rows)] if rows else []


def accepted_changes(summary: Summary) -> list[str]:
    return [
        f"Accepted after {record['after']} evaluations: {'; '.join(record['changes'])}"
        for record in summary.meta.get("accepted", [])
    ]


def as_json(summary: Summary) -> dict[str, Any]:
    best: dict[str, Any] | None = None
    if summary.best and RAN not in summary.settings.objectives:
        best = {"params": summary.best.params, "value": summary.best.value}
        if not summary.best.feasible:
            best["feasible"] = False
        if summary.best.cases:
            best["cases"] = summary.best.cases
        if estimate := summary.best.estimate:
            best["runs"], best["standard_error"] = len(estimate.trials), estimate.standard_error
            best["confirmed"] = estimate.confirmed
    result = {"best": best, "evaluations": summary.evaluations, "failed": summary.failed}
    if len(summary.settings.objectives) > 1:
        front = [{"params": s.params, "values": s.objectives} for s in summary.front if s.feasible]
        return result | {"front": front}
    return result
