import os
import re
import shutil
from unittest.mock import Mock

import pytest
import yaml

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.experiment import building
from pivotmt.experiment.data.demo_data import open_demo
from pivotmt.experiment.plan import Plan
from pivotmt.systems.phrase.pair import PhraseBased
from tests.experiment import toy
from tests.experiment.toy import arguments, results_of, reused, run

pytest.importorskip("hydra")

LEGS = ["fr-en", "en-de", "fr-es", "es-de"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder whose `data` has been run into `out`. Its name would trouble Hydra's grammar."""
    home = tmp_path_factory.mktemp("run") / "é (a=b) ~"
    home.mkdir()
    run(toy.write_data(home / "data"), home / "out", "pivots=[en,es]", "strategy=select")
    return home


@pytest.fixture
def home(finished, tmp_path, monkeypatch):
    """A copy of it to change, as the working directory."""
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))
    return tmp_path / "copy"


def test_every_system_is_saved_translated_and_scored(finished):
    out = finished / "out"
    results = results_of(out)
    assert list(results["systems"]) == [*LEGS, "cascade-en", "cascade-es", "select"]
    for name, facts in results["systems"].items():
        expected = toy.sentences(facts["target"], 10, "test")
        assert (out / "translations" / f"{name}.{facts['target']}").read_text("utf-8").splitlines() == expected
        assert [facts["bleu"], facts["chrf"], facts["chrf++"], *facts["bleu_ci"]] == pytest.approx([100] * 5)
        assert (facts["length_ratio"], facts["untranslated"]) == (1, 0)
        assert facts["changed"] == {"numbers": 0, "names": 0, "placeholders": 0}
    assert results["systems"]["select"]["bleu_p"] == {"cascade-en": 1, "cascade-es": 1}
    assert "case:lc" in results["signatures"]["bleu"]
    assert all("lines are in the training text" in note for note in results["notes"])  # toy sentences recur
    assert pivotmt.load(out / "models" / "select").translate(["Vieux chat suit chien ici."]) == [
        "Alt katze folgt hund hier."
    ]


def test_shared_decoding_is_done_once_and_charged_to_every_system(home, monkeypatch):
    decoded, candidates = [], PhraseBased.candidates

    def noted(leg, *arguments):
        decoded.append(f"{leg.source}-{leg.target}")
        return candidates(leg, *arguments)

    monkeypatch.setattr(PhraseBased, "candidates", noted)
    shutil.rmtree(home / "out/cache/translate")
    systems = run("data", home / "out", "pivots=[en,es]", "strategy=select")["systems"]
    assert decoded == [*LEGS, "en-de", "es-de"]  # the second legs also translate what the first ones wrote
    assert systems["cascade-en"]["seconds"] >= systems["fr-en"]["seconds"]
    assert systems["select"]["seconds"] >= systems["cascade-en"]["seconds"] + systems["cascade-es"]["seconds"] - 0.002


def test_a_second_run_does_no_work_and_writes_only_to_out(home, monkeypatch):
    before = results_of(home / "out")
    monkeypatch.delattr(building, "train_system")
    monkeypatch.setattr(PhraseBased, "tuned", None)
    monkeypatch.setattr(PhraseBased, "candidates", None)
    after = run("data", home / "out", "pivots=[en,es]", "strategy=select", "--threads", "1")
    changed = {"reused": True, "command": after["command"]}
    assert after["systems"] == {name: facts | changed for name, facts in before["systems"].items()}
    assert sorted(path.name for path in home.iterdir()) == ["data", "out"]


def test_more_text_retrains_only_the_legs_whose_lm_sees_it(home):
    toy.write(home / "data/mono.en", ["Here the old dog sleeps."])
    results = run("data", home / "out", "pivots=[en,es]", "strategy=cascade")
    assert reused(results) == {"en-de", "fr-es", "es-de", "cascade-es"}
    assert "select" not in results["systems"]  # it was made from the earlier leg


def test_a_stopped_run_goes_on_and_a_damaged_stage_is_made_again(home, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    shutil.rmtree(home / "out")
    with monkeypatch.context() as patch:
        patch.setattr(building.Builder, "strategy", stop)
        assert run_command(arguments("data", "out", "pivots=[en]", "strategy=combined")) == 130
    for path in (home / "out/models/fr-en").glob("*.safetensors"):  # hard links into the cache
        path.write_bytes(b"")
    results = run("data", home / "out", "pivots=[en]", "strategy=combined")
    assert reused(results) == {"en-de"}
    assert pivotmt.load(home / "out/models/fr-en").translate(["Vieux chat suit chien ici."]) == [
        "Old cat follows dog here."
    ]


def test_a_sweep_over_strategy_adds_to_one_report(home):
    results = run("data", home / "new", "-m", "cache=out/cache", "pivots=[en]", "strategy=select,cascade")
    assert list(results["systems"]) == ["fr-en", "en-de", "cascade-en", "select"]
    assert "select" in (home / "new/report.html").read_text("utf-8")
    assert not (home / "new/cache").exists()


def test_any_other_swept_key_gets_subfolders(home):
    results = run("data", home / "out", "-m", "pivots=[en],[es]", "strategy=cascade")
    assert list(results_of(home / "out/pivots=[es]")["systems"]) == ["fr-es", "es-de", "cascade-es"]
    assert results["systems"]["pivots=[en]/cascade-en"]["bleu_p"] == {"pivots=[es]/cascade-es": 1}
    assert (home / "out" / results["systems"]["pivots=[en]/cascade-en"]["translation"]).is_file()
    assert len(reused(results)) == 6


def test_several_hops_a_direct_corpus_and_no_dev_or_reference(tmp_path):
    for seed, pair in enumerate(["fr-es", "es-en", "en-de", "de-fr"]):
        for language in pair.split("-"):
            toy.write(tmp_path / f"train.{pair}.{language}", toy.sentences(language, 80, seed))
    toy.write(tmp_path / "test.fr", ["Vieux chat suit chien ici.", ""])
    systems = run(tmp_path, tmp_path / "out", "pivots=[[es,en]]", "strategy=combined")["systems"]
    assert {name: facts["kind"] for name, facts in systems.items() if facts["kind"] != "leg"} == {
        "fr-de": "direct",
        "cascade-es-en": "cascade",
        "combined": "strategy",
    }
    assert {facts["bleu"] for facts in systems.values()} == {None}
    assert (tmp_path / "out/translations/cascade-es-en.de").read_text("utf-8") == "Alt katze folgt hund hier.\n\n"


def test_a_leg_without_a_dev_set_holds_pairs_out(tmp_path):
    for language in ("fr", "de"):
        numbered = [f"{line} {number}" for number, line in enumerate(toy.sentences(language, 1000, 0))]
        toy.write(tmp_path / f"train.fr-de.{language}", numbered)
    assert run(tmp_path, tmp_path / "out")["systems"]["fr-de"]["training_pairs"] == 900
    assert pivotmt.load(tmp_path / "out/models/fr-de").describe()["tuning"]["sentences"] == 100


def test_the_report_counts_seen_sentences_and_keeps_text_as_text(home):
    hostile = "<script>alert(1)</script> שלום"
    toy.write(home / "data/test.fr-de.fr", [hostile, toy.sentences("fr", 1, 0)[0].upper()])
    toy.write(home / "data/test.fr-de.de", [hostile, "Neu."])
    results = run("data", home / "out", "pivots=[en]", "strategy=cascade")
    assert results["data"]["fr-de"]["test"] == {"lines": 2, "source_in_training": 1, "target_in_training": 0}
    page = (home / "out/report.html").read_text("utf-8")
    assert 'dir="auto" lang="fr">&lt;script&gt;alert(1)&lt;/script&gt; שלום<' in page
    assert not re.search(r'<script|<link|src=|url\(|href="(//|\w+:)', page)


def test_language_codes_stay_strings(home, capsys):
    assert run_command(["run", "--cfg", "job", "source=no", "target=nan", "pivots=[on,[zh-Hans,pt_BR]]"]) == 0
    config = yaml.safe_load(capsys.readouterr().out)
    assert [config["source"], config["target"], config["pivots"]] == ["no", "nan", ["on", ["zh-Hans", "pt_BR"]]]

    for old, new in (("fr", "no"), ("en", "nan")):
        shutil.copy(home / f"data/train.fr-en.{old}", home / f"data/train.no-nan.{new}")
    (home / "mine/experiment").mkdir(parents=True)
    (home / "mine/experiment/own.yaml").write_text("# @package _global_\nsource: no\ntarget: nan\ndata: {root: data}")
    assert run_command(["run", "--config-dir", "mine", "experiment=own", "out=new"]) == 0
    model = pivotmt.load(home / "new/models/no-nan")
    assert (model.source, model.target) == ("no", "nan")


def test_a_primary_config_of_ones_own_is_found_only_in_its_folder(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("defaults: [run, _self_]\nsource: ceb")
    assert run_command(["run", "--config-dir", str(tmp_path), "--config-name", "mine", "--cfg", "job"]) == 0
    assert yaml.safe_load(capsys.readouterr().out)["source"] == "ceb"
    assert run_command(["run", "--config-name", "mine", "--cfg", "job"]) == 2


def test_the_test_set_gets_the_widest_beam_and_named_settings_beat_the_preset(capsys):
    assert run_command(["run", "--cfg", "job", "preset=best", "tuner.rounds=3"]) == 0
    config = yaml.safe_load(capsys.readouterr().out)
    assert config["decoder"] == pivotmt.settings.group_config("decoder", "best")
    assert config["tuner"]["rounds"] == 3
    assert config["neural"]["models"] == pivotmt.settings.group_config("preset", "best")["neural"]["models"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["pivots=[it]"], "no corpus for fr-it"),
        (["pivots=[[en,es]]"], "the path fr > en > es > de is broken: data has no corpus for en-es"),
        (["pivots=auto", "target=it"], "no path of up to 3 hops leads from fr to it"),
        (["pivots=[en]", "data.leg_pairs=0"], "data.leg_pairs must be at least 1"),
        (["pivots=[en]", "data.other_legs=first"], "add data.other=DIR"),
        (["pivots=[en]", "data.direct=nowhere"], "data.direct must be a folder"),
        (
            ["pivots=[it]", "data=disjoint"],
            "has no train.fr or train.it or train.de; add what is missing, or change source",
        ),
        ([], "name pivots"),
        (["pivots=[en]", "lm.order=many"], "lm.order must be a whole number"),
        (["pivots=[en]", "strategy=guess"], "select"),
        (["pivots=[en]", "lm.ordre=3"], "lm.ordre"),
        (["pivots=(en"], "\"pivots='(en'\""),
        (["pivots=[en]", "data.root=nowhere"], "nowhere does not exist"),
        (["pivots=[en]", "--device", "tpu"], "no device 'tpu'"),
    ],
)
def test_mistakes_are_refused_before_any_work(home, capsys, more, message):
    assert run_command(arguments("data", "new", *more)) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (home / "new").exists()


def test_files_that_no_run_wrote_are_not_overwritten(home, capsys):
    (home / "data/report.html").write_text("mine")
    assert run_command(arguments("data", "data", "pivots=[en]")) == 2
    assert "holds report.html" in capsys.readouterr().err
    assert (home / "data/report.html").read_text() == "mine"
    assert not (home / "data/cache").exists()


def test_the_demo(tmp_path, capsys):
    pytest.importorskip("gramps")
    small = ["data.dev_size=10", "data.test_size=30", "pivots=[en]", "strategy=cascade", "decoder=fast", *toy.QUICK]
    assert run_command(["demo", "--out", str(tmp_path), *small]) == 0
    assert results_of(tmp_path)["systems"]["cascade-en"]["chrf"] > 35
    assert "flatters" in capsys.readouterr().err


def test_the_saved_models_give_the_translations_that_were_scored(tmp_path):
    """Small legs of real text meet many unknown words, which a leg treats differently as a second hop."""
    pytest.importorskip("gramps")
    small = ["data.leg_pairs=900", "data.dev_size=10", "data.test_size=200", "decoder=fast", *toy.QUICK]
    assert run_command(["run", "-m", "experiment=demo", f"out={tmp_path}", "strategy=select,fallback", *small]) == 0
    results = results_of(tmp_path)
    data = open_demo(results["config"]["data"], Plan.from_config(results["config"]))
    assert list(results["systems"]) == [*LEGS, "cascade-en", "cascade-es", "select", "fallback"]
    assert results["systems"]["cascade-en"]["lines_with_unknown_words"] > 100
    for name, system in results["systems"].items():
        model = pivotmt.load(tmp_path / "models" / name)
        expected = model.translate(data.test((model.source, model.target)).source.lines, "fast")
        assert (tmp_path / system["translation"]).read_text("utf-8").splitlines() == expected, name


def test_cores_share_the_stages_and_give_the_same_results(finished, tmp_path, monkeypatch):
    monkeypatch.setattr("pivotmt.experiment.cores.FEWEST_CHARACTERS", 0)
    monkeypatch.setattr("pivotmt.translator.shares.SMALLEST_SHARE", 10)
    monkeypatch.setattr("threading.active_count", lambda: 1)  # other tests leave idle threads
    monkeypatch.setattr(os, "fork", fork := Mock(wraps=os.fork))
    systems = run(finished / "data", tmp_path, "pivots=[en,es]", "strategy=select", "--threads", "2")["systems"]
    assert fork.call_count >= 2 + len(systems)  # training, scoring, and each translation
    for name, alone in results_of(finished / "out")["systems"].items():
        own = dict.fromkeys(("seconds", "stages", "command"))
        assert systems[name] | own == alone | own
