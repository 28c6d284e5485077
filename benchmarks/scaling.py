"""Each feature through each interface, at a usual size and at ten times that.

The times are CPU seconds of this process and its children, servers included, without imports.

    python -m benchmarks.scaling [WORDS IN A ROW'S TITLE]
"""

import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from time import process_time

import numpy as np
import psutil
import tomli_w
from click.testing import CliRunner

import askeval
from askeval import landscape
from askeval.cli.main import main as command_line
from askeval.report.study import Report

BOX = [(-5, 5)] * 10
ROWS = []


def row(title, size):
    """Registers a generator that prepares, yields, and then does what is timed."""
    return lambda job: ROWS.append((title, size, job))


def bowl(x):
    return ((x - 1.3) ** 2).sum(axis=-1)


def trade_off(x):
    return np.column_stack([x[:, 0], bowl(x[:, 1:]) / 1e3 - x[:, 0]])


def drive(study, function=bowl, count=None, limits=lambda x: None):
    while not study.done:
        batch = study.ask(count)
        assert len(batch.params) == len(batch)
        study.tell(batch.ids, function(batch.x), limits(batch.x))
    return study


def cli(*words):
    result = CliRunner().invoke(command_line, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def write_study(**keys):
    Path("study.toml").write_text(tomli_w.dumps({"budget": 5, "seed": 1} | keys))


def simulation(script, reading=None, parameters=None, gauges=None, **simulator):
    return {
        "parameters": parameters or {"x": [0, 1]},
        "simulator": {"command": ["sh", "-c", script, "{{ x }}"], **simulator},
        "outputs": {"f": {"goal": "minimize", **(reading or {})}},
        "gauges": gauges or {},
    }


def stored(trials):
    with askeval.Database("study.db") as database:
        settings = askeval.Settings.of("de", BOX, budget=trials, seed=1)
        drive(database.create("study", settings), count=500)


@contextmanager
def in_memory():
    yield lambda name, *arguments, **keywords: askeval.Optimizer(*arguments, **keywords)


@contextmanager
def on_disk():
    with askeval.Database("study.db") as database:
        yield lambda name, *a, **keywords: database.create(
            name, askeval.Settings.of(*a, **keywords)
        )


@contextmanager
def serving():
    command = [sys.executable, "-m", "askeval", "serve", "--db", "study.db", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


@contextmanager
def served():
    with serving() as address, askeval.connect(address) as client:
        client.algorithms()  # which the server imports now
        yield client.create_study


def one_by_one(create, size):
    drive(create("s", "de", BOX, budget=size, seed=1), count=1)


def by_default(create, size):
    drive(create("s", "auto", BOX, budget=size, seed=1), lambda x: bowl(x) + np.cos(9 * x[:, 0]))


def outstanding(create, size):
    study = create("s", "cmaes", BOX, budget=size, seed=1)
    for batch in [study.ask(10) for _ in range(size // 10)][::-1]:
        study.tell(batch.ids, bowl(batch.x))


def parameters(create, size):
    drive(create("s", "de", [(-5, 5)] * size, budget=500, seed=1))


def constraints(create, size):
    study = create("s", "de", BOX, budget=500, seed=1, constraints=size)
    drive(study, limits=lambda x: x[:, :1] - np.arange(size))


def front(create, size):
    study = drive(create("s", "nsga2", BOX, budget=size, seed=1, objectives=2), trade_off)
    assert study.front


def warm_start(create, size):
    study, x = (
        create("s", "auto", BOX, budget=20, seed=1),
        np.random.default_rng(1).random((size, 10)),
    )
    study.add(x, bowl(x))
    drive(study)


def studies(create, size):
    for name in range(size):
        drive(create(str(name), "cmaes", BOX, budget=10, seed=1))


def _through(interface, work):
    def job(size):
        with interface() as create:
            yield
            work(create, size)
            yield

    return job


for _name, _interface in {"in memory": in_memory, "stored": on_disk, "gRPC": served}.items():
    for _what, _size, _work in [
        ("trials, one by one", 300, one_by_one),
        ("trials of `auto`", 200, by_default),
        ("points outstanding", 500, outstanding),
        ("parameters", 100, parameters),
        ("constraints", 100, constraints),
        ("trials with two objectives", 3000, front),
        ("known results", 3000, warm_start),
        ("studies", 20, studies),
    ]:
        row(f"{_name}: {_what}", _size)(_through(_interface, _work))


@row("`minimize`: trials", 1000)
def _(size):
    yield
    askeval.minimize(bowl, BOX, algorithm="de", budget=size, seed=1, workers=4)


@row("`landscape.survey`: parameters, at 50n", 10)
def _(size):
    yield
    landscape.survey(bowl, [(-5, 5)] * size, budget=50 * size, seed=1, vectorized=True)


@row("`Report.trials`: trials", 5000)
def _(size):
    stored(size)
    yield
    assert len(Report("study.db").trials) == size


@row("gRPC: trials listed", 3000)
def _(size):
    stored(size)
    with serving() as address, askeval.connect(address) as client:
        study = client.study("study")
        yield
        assert sum(1 for _ in study.trials()) == size
        yield


def _running(keys):
    def job(size):
        write_study(**keys(size))
        yield
        cli("run")

    return job


_SPHERE = {"problem": {"name": "sphere", "dim": 10}, "algorithm": "de"}
for _what, _size, _keys in [
    ("trials", 500, lambda n: _SPHERE | {"budget": n}),
    ("noisy trials", 500, lambda n: _SPHERE | {"budget": n, "noisy": True, "repeats": 2}),
    ("trials with two objectives", 500, lambda n: {"problem": "zdt1", "budget": n}),
    ("simulations", 100, lambda n: simulation("echo $0") | {"budget": n, "algorithm": "de"}),
    ("workers", 4, lambda n: simulation("echo $0") | {"budget": 5 * n, "workers": n}),
]:
    row(f"`run`: {_what}", _size)(_running(_keys))


@row("`run`: placeholders and parameters", 500)
def _(size):
    names = ["x", *(f"p{i}" for i in range(size))]
    Path("deck.tpl").write_text("".join(f"{{{{ {name}:12.6f }}}}\n" for name in names))
    ranges = {name: [0, 1] for name in names}
    write_study(**simulation("echo 1", parameters=ranges, templates="deck.tpl"))
    yield
    cli("run")


@row("`run`: input files", 200)
def _(size):
    Path("case").mkdir()
    for name in range(size):
        Path(f"case/{name}").write_text("1")
    write_study(**simulation("echo 1", files="case"))
    yield
    cli("run")


def _reading(reading):
    def job(size):
        table = np.column_stack([np.arange(size), np.sin(np.arange(size))])
        np.savetxt("series", table, header="t q", comments="")
        series = {
            "measured": {"file": "series", "time": "t", "column": "q"},
            "simulated": {"column": "q"},
        }
        gauges = {"q": series} if "metric" in reading else None
        write_study(**simulation("cat '{{ study_dir }}/series'", reading, gauges=gauges))
        yield
        cli("check")

    return job


row("`check`: lines matched", 20_000)(_reading({"pattern": r"^\d\S+ (\S+)", "pick": "max"}))
row("`check`: rows of a table", 20_000)(_reading({"column": "q", "pick": "max"}))
row("`check`: measurements", 20_000)(_reading({"metric": "rmse"}))


@row("`convert` and `check`: PEST's observations", 2000)
def _(size):
    Path("in.tpl").write_text("ptf ~\n~x         ~\n")
    Path("out.ins").write_text("pif @\n" + "".join(f"l1 !o{i}!\n" for i in range(size)))
    Path("case.pst").write_text(
        "pcf\n* parameter data\nx none relative 1 0 2 all 1 0 1\n* observation data\n"
        + "".join(f"o{i} 1 1 all\n" for i in range(size))
        + f"* model command line\nseq {size} > out\n* model input/output\nin.tpl in\nout.ins out\n"
    )
    yield
    cli("convert", "case.pst")
    cli("check", "case.toml")


def _looking(*words):
    def job(size):
        stored(size)
        yield
        cli(*words, "study.db")

    return job


for _words in [("status",), ("export", "-o", "trials.csv"), ("report",)]:
    row(f"`{_words[0]}`: trials", 5000)(_looking(*_words))


@row("`worker`: simulations", 50)
def _(size):
    write_study(**simulation("echo $0"), budget=size, algorithm="de")
    with serving() as address:
        yield
        cli("worker", address, "study.toml", "--workers", 2)
        yield


@row("`landscape`: parameters, at 50n", 5)
def _(size):
    write_study(problem={"name": "rastrigin", "dim": size})
    yield
    cli("landscape", "study.toml", "--budget", 50 * size)


_CHEAP = ["-p", "sphere", "--dims", 2, "--budget", "100n", "--workers", 1]


@row("`characterize`: runs", 25)
def _(size):
    yield
    cli("characterize", "de", "es", "--populations", 10, "--runs", size, *_CHEAP)


@row("`tune`: trials", 20)
def _(size):
    yield
    cli("tune", "de", "cr=0..1", "--trials", size, *_CHEAP)


def cpu_seconds():
    family = [child.cpu_times() for child in psutil.Process().children(recursive=True)]
    return process_time() + sum(os.times()[2:4]) + sum(sum(times[:4]) for times in family)


def timed(job, size):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        steps = job(size)
        next(steps)
        began = cpu_seconds()
        next(steps, None)
        seconds = cpu_seconds() - began
        steps.close()
    return seconds


def main():
    os.environ["ASKEVAL_TOKEN"] = secrets.token_hex()
    print("| what grows | size | seconds | at ten times the size | growth |\n|---|---|---|---|---|")
    for title, size, job in ROWS:
        if all(word in title for word in sys.argv[1:]):
            usual, large = min(timed(job, size) for _ in range(2)), timed(job, 10 * size)
            print(
                f"| {title} | {size} | {usual:.2g} | {large:.2g} | {large / usual:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
