"""No score or weight rests on seen or mismatched lines, and no argument is ignored."""

import dataclasses
import json
import random
from unittest.mock import Mock, patch

import pytest
import torch

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.corpus.dev_checks import checked_dev
from pivotmt.corpus.holding_out import Corpus, set_apart
from pivotmt.errors import InputError
from pivotmt.experiment.data.leaks import Leaks
from pivotmt.experiment.data.texts import Bitext, NamedText
from pivotmt.lm import LMSettings, estimate
from pivotmt.phrases.extract import extract_blocks
from pivotmt.phrases.table import MONOTONE
from pivotmt.settings import parse_overrides
from pivotmt.systems import seen_lines
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text
from pivotmt.translator.dev import DevSet
from tests.experiment import toy

QUICK, TUNING = parse_overrides(toy.QUICK), parse_overrides(toy.TUNING)


def text(count, seed, languages=("fr", "en")):
    """Pairs of 4 to 20 words in any order, so that none recurs by chance."""
    chance = random.Random(seed)
    rows = [[chance.randrange(16) for _ in range(chance.randint(4, 20))] for _ in range(count)]
    return [[" ".join(toy.WORDS[code].split()[word] for word in row) for row in rows] for code in languages]


def both(first, second):
    return [one + other for one, other in zip(first, second, strict=True)]


CORPUS, FRESH = text(150, 0), text(12, 1)
SEEN = [lines[:8] for lines in CORPUS]


@pytest.fixture(scope="module")
def legs():
    corpora = {("fr", "en"): CORPUS, ("en", "de"): text(150, 2, ("en", "de"))}
    return [pivotmt.train(*pair, [lines], tune=False, settings={"lm.order": 4}) for pair, lines in corpora.items()]


@pytest.mark.parametrize(
    ("dev", "mono", "pairs", "tuned_on"),
    [
        (both(FRESH, SEEN), [], 150, FRESH),
        ([[line.upper() for line in SEEN[0]], SEEN[1]], [], 142, SEEN),
        (FRESH, [FRESH[1]], 150, FRESH),
    ],
)
def test_no_line_is_both_trained_and_tuned_on(dev, mono, pairs, tuned_on):
    model = pivotmt.train("fr", "en", [CORPUS], dev, mono, settings=QUICK)
    assert (model.record["training_pairs"], model.record["mono"]) == (pairs, [])
    assert model.corpus.dev.references == [tuned_on[1]]


def test_a_corpus_that_is_its_own_dev_set_gives_up_a_tenth():
    lines = text(1200, 0)
    apart = set_apart(DevSet(lines[0], lines[1:]), set(range(1200)), [Corpus("all", *lines)])
    assert len(apart.dev.source_lines) == len(apart.sources) == 120


@pytest.mark.parametrize("lean", [False, True])
def test_tuning_leaves_out_what_a_model_has_seen(legs, lean):
    model = dataclasses.replace(legs[0], corpus=None) if lean else legs[0]
    assert pivotmt.tune_model(model, both(FRESH, SEEN), settings=TUNING).record["tuning"]["sentences"] == 12
    with pytest.raises(InputError, match="trained on 8 of the 8 lines"):
        pivotmt.tune_model(model, SEEN)


@pytest.mark.parametrize(("lean", "alike"), [(False, 12), (True, 3)])
def test_a_pruned_language_model_takes_no_line_from_a_clean_dev_set(legs, lean, alike):
    corpus = legs[0].corpus
    # These lines are new, but the pruned model holds all that it judges them by.
    tokens = corpus.target.tokens() + legs[0].writes.tokenizer.encode(FRESH[1][:alike], legs[0].device).tokens()
    words = Text.from_tokens(tokens, legs[0].device).in_vocabulary(corpus.target.vocabulary)
    lm = estimate(Text(corpus.target.vocabulary, words), LMSettings(5, (0, 0, 0, 2)))
    assert lm.has_seen(words)[-alike:].all()
    pair = Mock(wraps=legs[0], source="fr", target="en", device=lm.device, processing=legs[0].processing)
    pair.corpus, pair.language_models = None if lean else corpus, [lm]
    pair.record = legs[0].record
    with patch.object(seen_lines, "pair_of", return_value=pair):
        assert not any(seen_lines._seen_rows(legs[0], DevSet(FRESH[0], [FRESH[1]]), "fr", "en"))


def test_new_lines_of_formulaic_text_are_not_taken_for_seen():
    def formulas(language, parity):
        words = toy.WORDS[language].split()
        rows = [(one, other) for one in range(6) for other in range(6) if (one + other) % 2 == parity]
        # Every n-gram of a line is also in other lines, but no half of one fits another formula.
        return [" ".join([words[one], *[words[6 + n]] * 5, words[other]]) for one, other in rows for n in range(4)]

    model = pivotmt.train("fr", "en", [[formulas("fr", 0), formulas("en", 0)]], tune=False)
    dev = DevSet(formulas("fr", 1), [formulas("en", 1)])
    text = model.writes.tokenizer.encode(dev.references[0], model.device)
    assert seen_lines._rows_recited(text, model.language_models[0])
    assert not any(seen_lines._seen_rows(model, dev, "fr", "en"))


def test_a_cascade_is_tuned_on_its_dev_set_less_what_a_leg_has_seen(legs):
    dev = both(text(12, 1, ("fr", "de")), text(5, 0, ("fr", "de")))
    assert pivotmt.pivot([legs], "cascade", dev=dev, settings=TUNING).parts[1].record["tuning"]["sentences"] == 12


def test_mismatched_dev_sets_are_refused_with_their_cause(legs):
    source, target = text(200, 3)
    faults = {
        "different orders": (source, sorted(target)),
        "2 lines below": (source[2:], target[:-2]),
        "swapped": (target, source),
        "one language": (source, source),
    }
    for cause, dev in faults.items():
        with pytest.raises(InputError, match=cause):
            pivotmt.train("fr", "en", [CORPUS], dev)
    with pytest.raises(InputError, match="reference 2"):
        pivotmt.tune_model(legs[0], (source, target, target[::-1]))


def test_a_small_dev_set_in_another_order_is_refused():
    source = ["word " * (4 + number * 7 % 12) for number in range(10)]
    assert len(checked_dev(DevSet(source, [source]), "dev", {}, {}).source_lines) == 10
    with pytest.raises(InputError, match="different orders"):
        checked_dev(DevSet(sorted(source), [sorted(source, reverse=True)]), "dev", {}, {})


def test_only_the_lines_after_a_slip_are_left_out():
    source, target = text(1000, 3)
    kept = checked_dev(DevSet(source[:-1], [target[:700] + target[701:]]), "dev", {}, {}).source_lines
    assert kept[:680] == source[:680] and len(kept) < 760


def test_test_lines_leave_training_but_formulas_stay():
    training = {"en": [NamedText("train", "en", CORPUS[1] + ["The debate is closed."] * 5 + ["It rains."])]}
    test = NamedText("test", "en", ["The debate is closed.", "it  rains .", *FRESH[1]])
    assert Leaks(training, [], [Bitext("test", test)]).held == {"en": {"itrains."}}


def test_a_run_neither_trains_nor_tunes_on_its_test_set(tmp_path):
    test = text(10, 4)
    for stem, sides in {"train.fr-en": both(CORPUS, test), "dev": both(FRESH, test), "test": test}.items():
        for code, lines in zip(("fr", "en"), sides, strict=True):
            toy.write(tmp_path / f"{stem}.{code}", lines)
    toy.run(tmp_path, tmp_path / "out", "target=en")
    record = pivotmt.load(tmp_path / "out/models/fr-en").record
    assert (record["training_pairs"], record["tuning"]["sentences"]) == (150, 12)
    assert "10 test lines are in the training text" in (tmp_path / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tune m --dev a b --set lm.order=3", "tune does not read lm.order"),
        ("translate m --set tuner=mert", "translate does not read tuner"),
        ("lm score m --set lm.order=2", "lm score does not read"),
        ("lm train a -o m --tokenized --set tokenizer=sentencepiece", "no effect with --tokenized"),
        ("pivot --path a b -o m --strategy synthetic --set strategy.pivots=3", "no effect with strategy.name"),
        ("pivot --path a b -o m --strategy cascade --preset best", "builds no table"),
        ("pivot --path a b -o m --strategy select --set strategy=nbest", "given twice"),
        ("train --src a --tgt b --corpus a b -o m --no-tune --dev a b", "no effect without tuning"),
        ("run experiment=demo out=m +lm.ordre=3", "no setting 'lm.ordre'"),
        ("run experiment=demo out=m filters=noisy", "no effect with data.name=demo"),
    ],
)
def test_idle_settings_are_refused(line, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run_command(line.split()) == 2
    assert message in capsys.readouterr().err


def test_python_heeds_a_device_and_filters(legs):
    for call in (lambda **more: pivotmt.pivot([legs], **more), lambda **more: pivotmt.gloss("a", "b", [SEEN], **more)):
        with pytest.raises(InputError, match="no device 'nonsense'"):
            call(settings={"device": "nonsense"})
    (corpus,) = pivotmt.api.read_corpora("fr", "en", [both(SEEN, SEEN)], settings={"filters": "default"})
    assert corpus.source_lines == SEEN[0]


def test_blank_references_are_named(tmp_path, capsys):
    reference, output = toy.write(tmp_path / "ref", ["a b", "", "c", " "]), toy.write(tmp_path / "out", list("abcd"))
    assert run_command(["evaluate", reference, output, "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["blank_references"] == {reference: [2, 4]}
    assert "2 of 4 references are blank (line 2, 4)" in printed.err


def test_a_huge_pair_needs_no_grid(device):
    words = 30_000
    side = Ragged.from_lists([[5] * words], device, torch.int32)
    places = torch.arange(words, dtype=torch.int16, device=device)
    blocks = extract_blocks(side, side, side.with_values(torch.stack([places, places], 1)), 2)
    assert len(blocks.links) == 2 * words - 1
    assert (blocks.backward == MONOTONE).all() and (blocks.forward == MONOTONE).all()


def test_a_huge_list_is_refused_at_once(legs):
    with pytest.raises(InputError, match="ask for at most 400"):
        legs[0].nbest(["chat " * 10_000], 10_000)
