"""The default strategy, on the toy paths where English lacks the horse and Spanish the bird."""

import pytest

import pivotmt
from pivotmt.errors import InputError
from pivotmt.settings import build, load_config
from pivotmt.settings.tuning import TuningSettings
from pivotmt.strategies.choosing.budget import Budget
from pivotmt.strategies.choosing.contest import Contest
from pivotmt.strategies.select import Select
from pivotmt.translator.contract import Capability
from pivotmt.translator.dev import DevSet
from tests.strategies.test_sentence_strategies import BIRD, DEV, GERMAN, HORSE, QUICK, TUNING, paths  # noqa: F401

# ruff: noqa: F811


def auto(paths, settings=None, **more):
    return pivotmt.pivot(paths, settings=QUICK | TUNING | (settings or {}), **more)


def test_a_table_that_no_other_beats_is_the_model_itself(paths, tmp_path):
    model = auto(paths, dev=DEV)
    assert model.can(Capability.TABLE) and model.translate([HORSE, BIRD]) == GERMAN[:2]
    assert model.model.weights == pivotmt.pivot(paths, "combined", dev=DEV, settings=QUICK | TUNING).model.weights
    model.save(tmp_path / "model")
    choice = pivotmt.load(tmp_path / "model", "cpu").describe()["choice"]
    scores = {each["name"]: each["bleu"] for each in choice["candidates"]}
    assert list(scores) == [
        *("cascade-en", "cascade-es", "cascade-en, tuned", "cascade-es, tuned", "combined", "synthetic", "consensus")
    ]
    assert choice["chosen"] == "combined" and scores["combined"] > scores["cascade-en"]


def test_a_consensus_gets_no_credit_for_the_tuning_of_its_table(paths):
    right, wrong = (pivotmt.pivot(own, "combined", settings=QUICK) for own in (paths, paths[:1]))
    dev = DevSet([HORSE, BIRD] * 10, [GERMAN[:2] * 10])
    contest = Contest(dev, build(TuningSettings, load_config()), is_made=False)
    contest._score("table", wrong, wrong.translate(dev.source_lines), lambda: right)
    contest.enter("holder", Select([right]))
    table, holder = contest.entries
    assert holder.estimate.score > table.estimate.score and contest.winner(contest.entries) is table


def test_what_does_not_fit_the_time_is_named(paths):
    model = auto(paths, {"strategy.minutes": 0}, dev=DEV)
    assert model.kind == "cascade"
    assert "strategy.minutes=1" in model.choice["skipped"]["combined"]


def test_with_no_dev_set_it_builds_the_likeliest(paths):
    choice = auto(paths[:1]).choice
    assert choice["chosen"] == "combined" and "no dev set" in choice["reason"]


@pytest.mark.parametrize(("key", "value"), [("candidates", "[auto]"), ("minutes", -1), ("keep", 0)])
def test_bad_settings_are_named(paths, key, value):
    with pytest.raises(InputError, match=f"strategy.{key} must be"):
        auto(paths, {f"strategy.{key}": value})


def test_the_reason_for_a_skip_names_no_path(tmp_path):
    budget = Budget(0)
    with budget.skipping("combined"):
        raise InputError("cannot make the folder", place=str(tmp_path))
    assert budget.skipped == {"combined": "a file or folder could not be used"}
