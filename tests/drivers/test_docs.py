import re
import runpy
import shlex
from pathlib import Path

import pytest

from askeval.study.reader import Reader
from tests.cli.support import askeval

DOCS = Path(__file__).parents[2] / "docs/how-to"
GAUGES = DOCS.parent / "reference/gauges.md"


@pytest.mark.parametrize(
    ("page", "bests"),
    [
        ("calibration", {"study": 1, "wells": 0.02}),
        ("existing-drivers", {"dakota": 0.5, "case": 0, "nomad": -(2**0.5)}),
        ("live-simulators", {"study": 0}),
    ],
)
@pytest.mark.slow
def test_a_page_works_as_written(tmp_path, monkeypatch, page, bests):
    monkeypatch.chdir(tmp_path)
    text = (DOCS / f"{page}.md").read_text()
    for name, content in re.findall(r'(?s)```\w+ title="(.*?)"\n(.*?)```', text):
        Path(name).write_text(content.replace("budget =", "seed = 1\nbudget ="))
    for command in re.findall(r"(?m)^askeval ((?:run|check|convert) .*)", text):
        askeval(*shlex.split(command))
    if page == "calibration":
        (code,) = re.findall(r"(?s)```python\n(.*?)```", GAUGES.read_text())
        Path("example.py").write_text(code)
        assert len(runpy.run_path("example.py")["level"]["measured"].dropna()) == 4
    for name, value in bests.items():
        with Reader(f"{name}.db") as reader:
            assert reader.summary(name).best.value == pytest.approx(value, abs=0.05)
