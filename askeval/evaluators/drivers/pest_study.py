"""Writes a study file for the model that a PEST control file describes."""

import re
from pathlib import Path
from typing import Any

import tomli_w

from askeval.core.errors import InvalidInputError
from askeval.evaluators.drivers.pest_control import Control, Row, words
from askeval.evaluators.simulator.inputs import read_input

_NOT_INPUTS = re.compile(r"^\.|\.(?:pst|toml|runs|db(?:[-.]\w+)?|rec|jco|jcb|rei|rst)$", re.I)


def study_text(path: Path) -> str:
    """The study belongs beside the control file, whose whole folder each run gets."""
    control = Control(path)
    parameters, start, tied = _parameters(control)
    templates, instructions = _pairs(control)
    taken = {name for pair in [*templates, *instructions] for name in pair}
    files = [each.name for each in sorted(path.parent.iterdir())]
    simulator = {
        "command": _command(control),
        "templates": [{"source": source, "target": target} for source, target in templates],
        "instructions": [{"source": source, "file": file} for source, file in instructions],
        "files": [name for name in files if name not in taken and not _NOT_INPUTS.search(name)],
    }
    study = {
        "name": path.stem,
        "budget": "100n",
        "start": start,
        "parameters": parameters,
        "simulator": simulator | ({"tied": tied} if tied else {}),
    }
    text = tomli_w.dumps({key: value for key, value in study.items() if value})
    # The last table is [outputs] itself, so that more of them can be added at the end.
    phi = tomli_w.dumps({"phi": path.name, "goal": "minimize"}).splitlines(keepends=True)
    return f"{text}\n[outputs]\n" + "".join(f"phi.{line}" for line in phi)


def _parameters(control: Control) -> tuple[dict[str, Any], dict[str, float], dict[str, Any]]:
    """In the model's units: PEST writes value * SCALE + OFFSET."""
    rows: dict[str, Row] = {}
    parents: dict[str, str] = {}
    for row in control.rows("parameter data"):
        name = row["parnme"].lower()
        if len(row.cells) == 2:  # below the parameters, each tied one is listed with its parent
            parents[name] = row["partrans"].lower()
        elif rows.setdefault(name, row) is not row:
            raise InvalidInputError(f"{row.where}: '{name}' is listed twice")
    parameters, start, tied = {}, {}, {}
    for name, row in rows.items():
        kind, value = row["partrans"].lower(), _for_model(row, "parval1")
        if kind == "tied":
            tied[name] = _tie(row, rows.get(parents.get(name) or row["partied"].lower()))
            continue
        if kind not in ("fixed", "log", "none"):
            raise InvalidInputError(
                f"{row.where}: PARTRANS is log, none, fixed or tied, not {kind}"
            )
        ends = [value] if kind == "fixed" else [_for_model(row, c) for c in ("parlbnd", "parubnd")]
        scale = {"log": True} if kind == "log" and min(ends) > 0 else {}
        parameters[name], start[name] = {"low": min(ends), "high": max(ends), **scale}, value
    if not parameters:
        raise InvalidInputError(f"{control.path.name} has no parameter data")
    return parameters, start, tied


def _for_model(row: Row, column: str) -> float:
    return row.number(column) * row.number("scale") + row.number("offset")


def _tie(row: Row, parent: Row | None) -> dict[str, Any]:
    """A tied parameter keeps its first ratio to its parent."""
    if not parent or not (size := parent.number("parval1") * parent.number("scale")):
        raise InvalidInputError(f"{row.where}: a tied parameter needs a parent that is not 0")
    times = row.number("parval1") * row.number("scale") / size
    plus = row.number("offset") - times * parent.number("offset")
    return {"to": parent["parnme"].lower(), "times": times} | ({"plus": plus} if plus else {})


def _pairs(control: Control) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
    """The templates and the instruction files, each with the model's file."""
    templates: list[tuple[str, str]] = []
    instructions: list[tuple[str, str]] = []
    for section in ("model input", "model output", "model input/output"):
        for row in control.rows(section):
            ours, models = (_path(row[column]) for column in ("pest_file", "model_file"))
            is_template = b"tf" in read_input(control.path.parent / ours).lstrip()[:6].lower()
            (templates if is_template else instructions).append((ours, models))
    return templates, instructions


def _path(text: str) -> str:
    return text.replace("\\", "/").removeprefix("./")


def _command(control: Control) -> list[Any]:
    lines = [text for _, text in control.sections.get("model command line", ())]
    if not lines:
        raise InvalidInputError(f"{control.path.name} has no model command line")
    commands = [
        ["sh", "-c", line] if re.search(r"[<>|&;$*]", line) else words(line) for line in lines
    ]
    return commands if len(commands) > 1 else commands[0]
