"""Results of different programs are never mixed."""

import os
import sys
from pathlib import Path

import pytest

from askeval.core.errors import ConflictError
from askeval.core.fingerprints import CONTENT, FOUND, differences
from askeval.study.database import Database
from askeval.studyfile.loading import load
from askeval.studyfile.opening import open_study
from tests.cli.support import askeval, edit, run, trials

HEAD = 'name = "bowl"\nbudget = 2\nseed = 1\nalgorithm = "de"\nparameters.x = [0, 1]\n'
SIMULATOR = 'outputs.f.goal = "minimize"\nsimulator.command = [{}, "{{{{ x }}}}"]\n'


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        Path(name).chmod(0o755 if text.startswith("#!") else 0o644)


def fingerprint():
    return load(Path("study.toml")).source.fingerprint


def found():
    return {key.removeprefix(FOUND) for key in fingerprint() if key.startswith(FOUND)}


@pytest.fixture
def solver(tmp_path, monkeypatch):
    """On PATH, outside the study's folder."""
    write({tmp_path / "bin/solver": "#!/bin/sh\necho $1\n"})
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    write({"study.toml": HEAD + SIMULATOR.format('"solver"')})
    return tmp_path / "bin/solver"


@pytest.fixture(autouse=True)
def forgetting_modules():
    yield
    for name in ("physics", "laws", "laws.drag", "laws.units", "late", "chosen"):
        sys.modules.pop(name, None)


MODULES = {
    "physics.py": "import json, numpy, askeval\nfrom laws import drag\ncost = drag.cost\n",
    "laws/__init__.py": "",
    "laws/drag.py": "from .units import K\ndef cost(x):\n    import late\n    return K * x\n",
    "laws/units.py": "K = 1\n",
    "late.py": "",
    "unused.py": "",
    "model.py": "import sys, physics\ndef f(p): return physics.cost(p['x'])\n"
    "if __name__ == '__main__': print(f({'x': float(sys.argv[1])}))\n",
}
IMPORTED = {"physics.py", "laws/__init__.py", "laws/drag.py", "laws/units.py", "late.py"}


@pytest.mark.parametrize(
    "how",
    [
        'function = "model.py:f"',
        SIMULATOR.format('"{{ python }}", "-u", "model.py"'),
        SIMULATOR.format('"env", "A=1", "python3", "{{ study_dir }}/model.py"'),
    ],
)
def test_only_the_users_own_modules_are_watched_however_deep(how):
    write(MODULES | {"study.toml": HEAD + how})
    assert found() == IMPORTED


@pytest.mark.parametrize("words", ['"-m", "model"', '"-c", "import model; {{ x }}"'])
def test_a_module_that_python_is_told_to_run_is_watched(words):
    write(MODULES | {"study.toml": HEAD + SIMULATOR.format(f'"{{{{ python }}}}", {words}')})
    assert found() == {"model.py", *IMPORTED}


def test_modules_are_found_through_the_paths_that_a_script_or_the_study_adds():
    script = "import sys\nsys.path.insert(0, str(HERE / 'lib'))\nimport a, b"
    study = SIMULATOR.format('"{{ python }}", "m.py"')
    study += 'simulator.env.PYTHONPATH = "{{ study_dir }}/more"'
    write({"m.py": script, "lib/a.py": "", "more/b.py": "", "study.toml": HEAD + study})
    assert found() == {"a.py", "b.py"}


def test_a_module_whose_name_is_worked_out_is_watched_for_a_function():
    model = "import importlib\nname = 'cho' + 'sen'\nimportlib.import_module(name)\nf = len"
    write({"model.py": model, "chosen.py": "", "study.toml": HEAD + 'function = "model.py:f"'})
    assert found() == found() == {"chosen.py"}


def test_an_edited_module_is_named_and_once_accepted_is_the_one_that_runs():
    write(MODULES | {"study.toml": HEAD + 'function = "model.py:f"'})
    run()
    edit("budget = 2", "budget = 3")
    edit("K = 1", "K = 100", "laws/units.py")
    assert "the code in laws/units.py has changed" in askeval("run", code=1).stderr
    run("--accept-changes")
    assert trials()[-1].outputs["value"] == 100 * trials()[-1].params["x"]


@pytest.mark.parametrize(
    "script",
    [
        "solver $1 | tee log # other",
        "cd . && OMP_NUM_THREADS=1 nice -n 5 solver $1 > out 2>&1; cat out",
        "xvfb-run -a -f Xauthority solver $1",
        "if true; then\n  timeout 9 \\\n solver $1\nfi",
        'S=solver\nx=$(${S} "$1")\necho other',
        "cat > in <<END\nother\nEND\nexec solver",
        '"$(dirname "$0")/../bin/solver" $1',
        "$BIN/solver $1",
        "python3 -c 'import subprocess; subprocess.run([\"solver\", x])'",
    ],
)
def test_a_program_that_a_wrapper_calls_is_watched_but_no_tool(solver, script, monkeypatch):
    monkeypatch.setenv("BIN", str(solver.parent))
    write({"run.sh": f"#!/bin/bash\n{script}\n", solver.with_name("other"): "#!/bin/sh\n"})
    edit('"solver"', '"./run.sh"')
    assert found() == {"solver"}


def test_a_changed_program_on_the_path_is_refused_unless_unwatched(solver):
    run()
    edit("budget = 2", "budget = 3")
    edit("echo", "echo 2", solver)
    assert "the code in solver has changed" in askeval("run", code=1).stderr
    edit("budget = 3", 'budget = 3\nsimulator.unwatched = "solver"')
    edit("echo 2", "echo  ", solver)
    assert run()["evaluations"] == 3


def test_a_program_replaced_in_mid_run_stops_the_run(solver):
    edit("echo $1", "echo $1; echo >> $0", solver)
    assert "solver has changed while the study was running" in askeval("run", code=1).stderr
    assert [trial.status for trial in trials()] == ["running"]


def test_the_same_program_elsewhere_or_missing_on_a_login_node_is_no_change(solver, monkeypatch):
    here = fingerprint()
    moved = solver.parent.rename(solver.parent.with_name("opt"))
    edit("budget = 2", 'budget = 2\nexecutor = "slurm"')
    assert not found() and not differences(fingerprint(), here)
    monkeypatch.setenv("PATH", str(moved))
    edit("#!/bin/sh", "#!/usr/bin/sh", moved / "solver")
    assert fingerprint() == here


def forget_found_code():
    """As 0.2.0 stored a study."""
    with Database(Path("bowl.db")) as database:
        study = database.open("bowl")
        kept = {k: v for k, v in study.meta["fingerprint"].items() if not k.startswith(FOUND)}
        study.reconfigure(study.settings, {"fingerprint": kept})


def test_an_older_study_goes_on_and_is_watched_from_then_on(solver):
    run()
    forget_found_code()
    edit("budget = 2", "budget = 3")
    assert run()["evaluations"] == 3
    assert "Accepted" not in askeval("status").stdout
    edit("echo", "echo ", solver)
    assert "solver has changed" in askeval("run", code=1).stderr


@pytest.mark.parametrize(("older", "taken"), [(True, 2), (False, 0)])
def test_a_warm_start_takes_an_older_study_but_not_another_programs_results(solver, older, taken):
    run()
    forget_found_code() if older else edit("echo", "echo ", solver)
    edit('name = "bowl"', 'name = "next"\nwarm_start = "bowl"')
    run()
    assert sum(trial.id < 0 for trial in trials("next")) == taken


def test_an_upgrade_of_python_is_no_change():
    model = "from functools import partial\nf = partial(len)"
    write({"model.py": model, "study.toml": HEAD + 'function = "model.py:f"'})
    assert not differences(fingerprint() | {f"{CONTENT}functools.py": '"0"'}, fingerprint())
    write({"venv/bin/python3": "#!3.11.1", "m.py": ""})
    write({"study.toml": HEAD + SIMULATOR.format('"venv/bin/python3", "m.py"')})
    before = fingerprint()
    write({"venv/bin/python3": "#!3.11.2"})
    assert not differences(before, fingerprint())


def test_nodes_must_agree_on_a_program_that_the_login_node_lacks(solver, monkeypatch):
    run()
    forget_found_code()
    edit("budget = 2", 'budget = 2\nexecutor = "slurm"')

    def on_the_login_node(accept=False):
        with monkeypatch.context() as patch, Database(Path("bowl.db")) as database:
            patch.setenv("PATH", os.defpath)
            open_study(database, load(Path("study.toml")), accept)

    def on_a_node():
        load(Path("study.toml"), local=True).evaluator().close()

    on_the_login_node()
    on_a_node()
    edit("echo", "echo ", solver)
    for _ in range(2):
        with pytest.raises(ConflictError, match="the code in solver has changed"):
            on_a_node()
        on_the_login_node()
    assert "solver has changed" in askeval("run", "--local", code=1).stderr
    on_the_login_node(accept=True)
    on_a_node()
