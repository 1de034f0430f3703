"""What the report says about a result, and sweeps."""

import itertools
import random

import pytest

import pivotmt
from pivotmt.experiment.analysis import generality
from pivotmt.experiment.analysis.tracing import Trace
from pivotmt.experiment.outcome import Outcome, Score
from pivotmt.experiment.scoring import comparison
from pivotmt.metrics.scores import Scorer
from pivotmt.text.vocabulary import Text
from tests.experiment import toy

pytest.importorskip("hydra")


@pytest.fixture(scope="module")
def explained(tmp_path_factory):
    """The en-de leg has never seen a horse, and no leg has seen a unicorn."""
    root = toy.write_data(tmp_path_factory.mktemp("explained") / "data")
    for code, horse, dog in (("en", "horse", "dog"), ("de", "pferd", "hund")):
        path = root / f"train.de-en.{code}"
        path.write_text(path.read_text("utf-8").replace(horse, dog), "utf-8")
    toy.write(root / "test.fr-de.fr", [f"Vieux {noun} suit chien ici." for noun in ("cheval", "chat", "licorne")])
    toy.write(root / "test.fr-de.de", [f"Alt {noun} folgt hund hier." for noun in ("pferd", "katze", "einhorn")])
    out = root.parent / "out"
    return toy.run(root, out, "-m", "pivots=auto", "strategy=fallback,consensus"), out


def test_a_word_that_is_lost_at_the_second_hop_is_saved_by_the_other_path(explained):
    results, out = explained
    english, spanish = (results["systems"][f"cascade-{code}"]["words"] for code in ("en", "es"))
    keys = ("words", "unknown", "unknown_saved", "lost", "lost_saved", "lost_harmless")
    assert [[own[key] for key in keys] for own in (english, spanish)] == [[15, 1, 0, 1, 1, 0], [15, 1, 0, 0, 0, 0]]
    saved = {"by": "cascade-es", "steps": ["cheval", "caballo", "pferd"]}
    assert english["lost_examples"] == [{"line": 1, "steps": ["cheval", "horse", "horse"], "saved": saved, "times": 1}]
    assert [hop["runs"][0] for hop in english["coverage"]] == pytest.approx([17 / 18, 16 / 18], abs=1e-4)
    page = (out / "report.html").read_text("utf-8")
    assert all(
        text in page for text in ("horse → horse", "cascade-es: caballo → pferd", 'href="#line-1"', 'id="line-1"')
    )


def test_winners_choices_and_gains_are_reported(explained):
    results, out = explained
    systems, oracle = results["systems"], results["oracle"]
    assert (oracle["winners"], oracle["bleu"]) == ([1, None, None], systems["cascade-es"]["bleu"])
    assert systems["fallback"]["choices"]["by_line"][:2] == [1, 0]
    assert systems["fallback"]["choices"]["agreement"] == 1
    assert systems["fallback"]["fallback"]["rerouted"] == 2
    gains = {gain["over"]: gain for gain in systems["consensus"]["gains"]}
    assert {name: gain["role"] for name, gain in gains.items()} == {
        "cascade-en": "an input",
        "cascade-es": "the best cascade",
        "consensus-triangulate-en": "an input",
        "consensus-triangulate-es": "an input",
    }
    assert gains["cascade-en"]["gain"] == systems["consensus"]["bleu"] - systems["cascade-en"]["bleu"]
    page = (out / "report.html").read_text("utf-8")
    assert "rerouted 2 of 3" in page and "Chosen: the strongest" in page


def test_a_sweep_over_seeds_reuses_what_the_seed_cannot_affect(tmp_path, capsys):
    root, cache = toy.write_data(tmp_path / "data"), f"cache={tmp_path / 'cache'}"
    common = ["-m", cache, "pivots=[en]", "strategy=triangulate", "seed=1,2", "lm.order=5"]
    results = toy.run(root, tmp_path / "given", *common)
    assert toy.reused(results) == {f"seed=2/{name}" for name in ("fr-en", "en-de", "cascade-en", "triangulate")}
    row = results["means"][-1]
    assert (row["system"], row["seeds"], row["distinct_outputs"]) == ("triangulate", 2, 1)
    printed, bleu = capsys.readouterr().out.partition("mean over seeds")[2].splitlines(), f"{row['bleu']:.2f}"
    assert printed[-3].split() == [
        "triangulate",
        bleu,
        bleu,
        "to",
        bleu,
        *(f"{row[key]:.2f}" for key in ("chrf", "chrf++")),
        "2",
    ]

    results = toy.run(root, tmp_path / "made", *common, "data.joint_dev=false")
    assert set(results["systems"]) - toy.reused(results) == {"seed=1/triangulate", "seed=2/triangulate"}
    assert pivotmt.load(tmp_path / "made/seed=1/models/triangulate").describe()["dev"] == "made from the legs"


def test_a_direct_reference_is_unseen_by_the_strategy_and_an_input_is_not(tmp_path):
    root = toy.write_data(tmp_path / "data")
    for code, unicorn in (("fr", "Licorne."), ("de", "Einhorn.")):
        toy.write(tmp_path / f"train.fr-de.{code}", [*toy.sentences(code, 30, "direct"), unicorn])
    more = ["experiment=direct", f"data.direct={tmp_path}", "pivots=[en]", "strategy=triangulate"]
    results = toy.run(root, tmp_path / "out", *more)
    for use, knows in (("reference", False), ("input", True)):
        model = pivotmt.load(tmp_path / f"out/data.direct_use={use}/models/triangulate")
        assert bool(model.look_up("licorne")) == ("einhorn" in model.language_models[0].vocabulary.words) == knows
    row = results["means"][-1]
    assert (row["setting"], row["over_first"], row["over_direct"]["p"] > 0) == ("input", {"gain": 0, "p": 1}, True)
    assert 'id="figure-sweep-plot"' in (tmp_path / "out/report.html").read_text("utf-8")


def test_a_specific_term_comes_out_general_only_as_a_much_commoner_content_word(device):
    counts = {"der": 100_000, "fisch": 50, "sagen": 50, "seehecht": 2, "seezunge": 4, "rochen": 1, "thunfisch": 1}
    target = generality.Frequencies([Text.from_tokens([[word] * count for word, count in counts.items()], device)])
    ties = {"merlu": {"seehecht": 0.5, "der": 0.1}, "sole": {"seezunge": 1}, "raie": {"rochen": 1}}
    ties |= {"dirai": {"sagen": 0.5, "rochen": 0.1}, "thon": {"thunfisch": 1}}
    became = [{"merlu": "fisch", "sole": "seehecht", "raie": "der", "dirai": "fisch"}, {"thon": "fisch"}]
    references = [{"der", "seehecht", "seezunge", "rochen", "sagen"}, {"thunfisch", "fisch"}]
    specific = generality.specific_terms(became, references, ties, target)
    assert specific == [{"merlu": "seehecht", "sole": "seezunge", "raie": "rochen"}, {"thon": "thunfisch"}]
    traces = [{word: Trace(((image,),), None) for word, image in own.items()} for own in became]
    example = {"line": 1, "steps": ["merlu", "fisch"], "reference": "seehecht", "times": 1}
    found = generality.generalised(traces, specific, target, references)
    assert found == {"specific": 4, "generalised": 1, "generalised_examples": [example]}


def test_words_are_tied_through_the_legs_that_know_them(explained):
    def tables(*legs):
        return [pivotmt.load(explained[1] / "models" / leg).model.table for leg in legs]

    assert generality.ties_along([tables("fr-en", "en-de")], ["cheval"]) == {"cheval": {}}
    ties = generality.ties_along([tables("fr-en", "en-de"), tables("fr-es", "es-de")], ["cheval", "chat"])
    assert ties == {"cheval": {"pferd": pytest.approx(1, abs=0.2)}, "chat": {"katze": pytest.approx(2, abs=0.4)}}


def test_the_oracle_finds_the_best_choice_among_paths():
    chance, references = random.Random(0), toy.sentences("de", 6, 0)
    outputs = {
        name: [" ".join(word if chance.random() < 0.8 else name for word in line.split()) for line in references]
        for name in "ab"
    }
    bleu = Scorer([references], lowercase=True).bleu
    best = max(bleu(list(lines)) for lines in itertools.product(*zip(*outputs.values(), strict=True)))
    oracle = comparison.oracle(bleu, dict(zip(outputs, bleu.statistics(*outputs.values()), strict=True)))
    assert oracle["bleu"] == pytest.approx(best)
    assert best > max(map(bleu, outputs.values()))


def test_means_over_seeds_keep_the_weakest_evidence():
    def outcome(run, bleu, p):
        gains = [{"over": "cascade-en", "role": "the best cascade", "gain": bleu - 9, "p": p}]
        return Outcome("strategy", "fr", "de", run=run, gains=gains, scores={"bleu": Score(bleu, (0, 100), {})})

    systems = {"one/combined": outcome("one", 10, 0.01), "two/combined": outcome("two", 12, 0.2)}
    (row,) = comparison.means(systems, {"one": {"seed": "1"}, "two": {"seed": "2"}})
    assert (row["bleu"], row["bleu_range"], row["over_cascade"]) == (11, [10, 12], {"gain": 2, "p": 0.2})
