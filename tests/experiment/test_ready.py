import html

import pytest

from pivotmt.cli.main import run_command
from pivotmt.experiment import ready
from pivotmt.experiment.plan import Plan
from tests.experiment import toy
from tests.experiment.toy import arguments, reused, run

pytest.importorskip("hydra")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with `data`, and its trained legs in out/models."""
    home = tmp_path_factory.mktemp("ready") / "é (a=b)"
    home.mkdir()
    run(toy.write_data(home / "data"), home / "out", "pivots=[en]", "strategy=cascade")
    return home


def saved(home, *legs):
    return [f"+ready.{leg}={home}/out/models/{leg}" for leg in legs]


def test_a_route_has_a_path_with_its_ready_legs_and_one_with_its_trained_legs():
    plan = Plan("fr", "de", (("fr", "es", "en", "de"), ("fr", "it", "de")))
    trained, given = [("fr", "es"), ("en", "de"), ("fr", "it"), ("it", "de")], [("es", "en"), ("en", "de")]
    assert plan.paths(trained, given) == {
        "cascade-es-en-ready": ["fr-es", "es-en-ready", "en-de-ready"],
        "cascade-es-en": ["fr-es", "es-en-ready", "en-de"],
        "cascade-it": ["fr-it", "it-de"],
    }


def test_saved_legs_need_no_corpus_and_what_has_a_reference_is_scored(home, tmp_path):
    for language in ("fr", "en"):
        toy.write(tmp_path / f"test.{language}", toy.sentences(language, 10, "test"))
    results = run(tmp_path, tmp_path / "out", "pivots=[en]", "strategy=cascade", *saved(home, "fr-en", "en-de"))
    assert {name: facts["bleu"] for name, facts in results["systems"].items()} == {
        "fr-en-ready": pytest.approx(100),
        "en-de-ready": None,
        "cascade-en-ready": None,
    }
    written = (tmp_path / "out/translations/cascade-en-ready.de").read_text("utf-8")
    assert written.splitlines() == toy.sentences("de", 10, "test")
    assert "†" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_sweep_leaves_out_the_trained_leg_beside_a_ready_one(home, tmp_path):
    more = ["-m", "train_beside_ready=true,false", "pivots=[en]", "strategy=cascade", f"cache={home}/out/cache"]
    results = run(home / "data", tmp_path, *more, *saved(home, "fr-en"))
    assert [name for name in results["systems"] if "cascade" in name] == [
        "train_beside_ready=True/cascade-en-ready",
        "train_beside_ready=True/cascade-en",
        "train_beside_ready=False/cascade-en-ready",
    ]
    assert {"train_beside_ready=False/fr-en-ready", "train_beside_ready=False/en-de"} <= reused(results)


def test_a_pretrained_leg_is_imported_once_weighed_traced_and_marked(home, tmp_path, monkeypatch, capsys):
    pytest.importorskip("ctranslate2")
    from tests.pretrained import tiny

    more = [
        "experiment=pretrained",
        f"ready.en-de={tiny.folder()}",
        f"cache={home}/out/cache",
        "strategy.candidates=[]",
    ]
    more += ["strategy.minutes=0"]
    systems = run(home / "data", tmp_path, *more)["systems"]
    assert [name for name, facts in systems.items() if "pretrained" in facts] == [
        "en-de-ready",
        "cascade-en-ready",
        "auto",
    ]
    assert systems["cascade-en-ready"]["legs"] == ["fr-en", "en-de-ready"]
    assert [hop["runs"][0] for hop in systems["cascade-en-ready"]["words"]["coverage"]] == [1, None]
    assert systems["auto"]["bleu"] == pytest.approx(100)  # the tiny model writes nonsense
    assert systems["auto"]["choices"]["counts"] == {"cascade-en-ready": 0, "cascade-en": 10}
    assert systems["auto"]["choice"]["chosen"] == "cascade-en"
    assert [each["name"] for each in systems["auto"]["choice"]["candidates"]] == ["cascade-en-ready", "cascade-en"]
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ">cascade-en-ready</a> <small>†" in page
    assert ">cascade-en</a> <small>†" not in page
    assert systems["auto"]["choice"]["reason"] in html.unescape(page)

    monkeypatch.delattr(ready, "import_neural")
    assert reused(run(home / "data", tmp_path, *more)) == set(systems)
    capsys.readouterr()
    assert run_command(["inspect", f"{tmp_path}/models/en-de-ready"]) == 0
    assert capsys.readouterr().out.startswith("kind: neural\nsource: en\n")


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["pivots=[es]", "+ready.en-de=x"], "ready.en-de is no leg of the paths, which have fr-es, es-de"),
        (["pivots=auto", "+ready.en-de=x"], "name the pivots"),
        (["pivots=[en]", "ready=x"], "ready"),
        (["pivots=[en]", "+ready.en-de=out/models/fr-en"], "which translates fr-en"),
    ],
)
def test_mistakes_are_refused_before_any_training(home, tmp_path, monkeypatch, capsys, more, message):
    monkeypatch.chdir(home)
    assert run_command(arguments("data", tmp_path, *more)) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "cache/train").exists()
