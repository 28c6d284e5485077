import re
import runpy
import shlex
import shutil
import signal
from pathlib import Path

import pytest

from askeval import Database, Settings
from askeval.core.outcome import Outcome
from askeval.evaluators.calibration.record import FILE
from askeval.report.study import Report
from tests.cli.support import askeval, write_study
from tests.report.studies import drawn, make, of_values

MANUAL = Path(__file__).parents[2] / "docs/reference/report.md"
AWKWARD = "<i>$a_$</i> & \x1b--"
VIEWS = ["pareto", "growth", "series", "progress", "importance", "parameters", "parallel"]
VIEWS += ["constraints", "failures", "timeline"]
SERIES = "gauge,time,simulated,measured,weight\nq,0,1,2,1\nq,1,3,,\nq,2,5,4,1\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def views(path):
    return re.findall(r'<h2 id="(\w+)"', Path(path).read_text())


@pytest.fixture
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    offline = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=offline).new_page(offline=True)


@pytest.mark.slow
def test_a_browser_shows_every_view_offline_and_all_text_as_text(browser):
    def evaluate(job):
        if (x := job.params[AWKWARD]) > 0.8:
            return Outcome(failure="<b>diverged</b>", log="</pre><script>1 < 2</script>")
        return Outcome({"<u>f": x, "g": x * x}, folder="run")

    Path("run").mkdir()
    Path("run", FILE).write_text(SERIES)
    goals = {
        "objectives": {"<u>f": "minimize", "g": "maximize"},
        "constraints": {"g": {"min": 0.1}},
    }
    report = make("s.db", evaluate, {AWKWARD: (0, 1)}, "nsga2", "<s>/s", budget=30, **goals)
    assert drawn(report.plot("series").axes[0], "measured") == [[0, 2], [2, 4]]
    assert drawn(report.plot("series").axes[0], "simulated") == [[0, 1], [1, 3], [2, 5]]
    path = Path(askeval("report", "s.db").stdout.strip())
    assert path == Path("s._s__s.report.html")

    complaints, requests = [], []
    browser.on("console", lambda message: complaints.append(message.text))
    browser.on("request", lambda request: requests.append(request.url))
    browser.goto(path.resolve().as_uri())
    assert views(path) == VIEWS
    widths = browser.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(VIEWS) and min(widths) > 300
    assert not complaints and {url[:5] for url in requests[1:]} <= {"data:"}
    assert browser.title() == "<s>/s"
    assert browser.locator("script, i, b, u, s").count() == 0
    browser.click("summary")
    for text in ("<i>$a_$</i> &", "<b>diverged</b>", "</pre><script>1 < 2</script>"):
        assert text in browser.inner_text("body")
    browser.set_viewport_size({"width": 400, "height": 700})
    assert browser.evaluate("document.documentElement.scrollWidth") <= 400

    with Database("live.db") as database:
        study = database.create("live", Settings.of("de", [(0, 1)], budget=5))
        browser.goto(Report("live.db").write("live.html", refresh=1).resolve().as_uri())
        study.finish({study.jobs(1)[0].id: Outcome(failure="later news")})
        Report("live.db").write("live.html")
    browser.get_by_text("later news").wait_for(timeout=120_000)


@pytest.mark.slow
def test_the_manuals_examples_run():
    page = MANUAL.read_text()
    write_study(y="{ low = 0, high = 0 }", budget=3)
    askeval("run")
    before = Path("bowl.db").read_bytes()
    for command in re.findall(r"(?m)^askeval (.*)", page):
        askeval(*shlex.split(command))
    assert Path("bowl.db").read_bytes() == before
    assert "Best: trial" in Path("bowl.report.html").read_text()
    saved = {path.name: path.read_bytes()[:4] for path in Path("figures").iterdir()}
    names = ("progress", "parameters", "parallel", "timeline")
    assert saved == {f"{name}.pdf": b"%PDF" for name in names}
    Path("example.py").write_text(re.search(r"(?s)```python\n(.*?)```", page)[1])
    shares = runpy.run_path("example.py")["report"].importance["value"].shares
    assert shares["depth"] > shares["width"] and Path("progress.pdf").is_file()


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_watch_waits_for_the_study_and_follows_it(monkeypatch, interrupted):
    pages, path = [], Path("s.report.html")

    def steps(database):
        study = database.create("s", Settings.of("de", [(0, 1)], budget=1))
        yield
        pages.append(path.read_text())
        path.unlink()
        yield
        assert not path.exists()  # nothing has changed
        (job,) = study.jobs(1)
        if interrupted:
            signal.raise_signal(signal.SIGINT)
        study.finish({job.id: Outcome(failure="no")})
        yield

    with Database("s.db") as database:
        script = steps(database)
        for module in ("askeval.cli.commands.report", "askeval.report.watching"):
            monkeypatch.setattr(f"{module}.sleep", lambda _: next(script))
        assert "Waiting" in askeval("report", "s.db", "--watch").stderr
    assert '"refresh" content="10"' in pages[0] and "Running, 0 under way" in pages[0]
    assert '"refresh"' not in path.read_text()
    assert ("Running, 1 under way" if interrupted else "Finished") in path.read_text()


def test_mistakes_are_named_and_overwrite_nothing():
    of_values("s.db", [Outcome(failure="no")], bounds={"depth": (0, 1)})
    before = Path("s.db").read_bytes()
    for arguments, cause in [
        ("s.db -o s.db", "must end in .html"),
        ("s.db --parameter dept", "Did you mean 'depth'"),
        ("s.db --study t", "there is no study 't'"),
        ("other.db --watch", "does not exist"),
    ]:
        assert cause in askeval("report", *arguments.split(), code=1).stderr
    assert Path("s.db").read_bytes() == before
