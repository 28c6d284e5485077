import pytest

from askeval.core.errors import ConflictError, InvalidInputError
from askeval.core.outcome import Job
from tests.simulator.support import deck, evaluate, evaluator, sh


@pytest.fixture
def root(tmp_path):
    (tmp_path / "case/mesh").mkdir(parents=True)
    (tmp_path / "case/mesh/points").write_text("7\n")
    (tmp_path / "case/settings").write_text("8\n")
    return tmp_path


def test_a_mesh_in_a_copied_folder_is_linked_and_outlives_the_run(root):
    script = "cd case; test -L mesh/points -a ! -L settings && touch mesh/new && cat mesh/points"
    with evaluator(root, command=sh(script), files="case", links="case/mesh") as simulator:
        outcome = simulator.submit(job := Job(1, {"x": 1.0})).result()
        simulator.stored(job, outcome, [])
    assert outcome.outputs == {"y": 7}
    assert not (root / outcome.folder).exists()
    assert [path.name for path in (root / "case/mesh").iterdir()] == ["points"]
    assert "case/mesh/points" in simulator.deck.digests


@pytest.mark.parametrize("ending", ["echo 1", "exit 1", "kill -9 $$"])
def test_a_run_that_writes_through_a_link_stops_the_study(root, ending):
    # The same size and the same time of modification.
    spoil = "f=case/mesh/points; cp -p $f old; echo 9 > $f; touch -r old $f"
    options = {"links": "case", "unwatched": "case"}
    with evaluator(root, command=sh(f"{spoil}; {ending}"), **options) as simulator:
        for trial in (1, 2):
            with pytest.raises(ConflictError, match=r"points has changed.* It is linked"):
                simulator.submit(Job(trial, {"x": 1.0})).result()


def test_replacing_or_removing_a_link_harms_nothing(root):
    script = "sed -i s/7/9/ case/mesh/points; rm case/settings; cat case/mesh/points"
    assert evaluate(root, command=sh(script), links="case").outputs == {"y": 9}
    assert (root / "case/mesh/points").read_text() == "7\n"


def test_a_file_of_results_cannot_be_linked(root):
    with pytest.raises(InvalidInputError, match="links: results are read from"):
        deck(root, {"y": {"file": "case/settings"}}, command=sh("true"), links="case/settings")


def test_a_folder_can_be_emptied_into_the_runs_own_with_its_templates_and_links(root):
    (root / "case/deck.tpl").write_text("{{ x }}\n")
    (root / "case/deck").write_text("left by a run made by hand\n")
    inputs = {"files": {"source": "case", "target": "."}, "links": "case/mesh"}
    script = "test -L mesh/points -a -f settings -a ! -e case -a ! -e deck.tpl && cat deck"
    outcome = evaluate(root, command=sh(script), templates="case/deck.tpl", **inputs)
    assert outcome.outputs == {"y": 1.5}


def test_a_wildcard_is_refused_with_what_to_write_instead(root):
    with pytest.raises(InvalidInputError, match=r'Wildcards .* target = "."'):
        deck(root, command=sh("true"), files="case/*")
