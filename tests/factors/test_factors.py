import itertools
import math
import random

import pytest

import pivotmt
from pivotmt import InputError
from pivotmt.cli.main import run_command
from pivotmt.text.factors import surfaces
from pivotmt.text.vocabulary import Text
from tests.experiment import toy

NAMES = "surface,lemma,tag"
BOTH = {"factors.source": NAMES, "factors.target": NAMES}
NOUNS = {"de": ["hund", "pferd", "schaf", "tisch", "boot"], "en": ["dog", "horse", "lamb", "table", "boat"]}
VERBS = {"de": ["sieht", "sucht", "hat"], "en": ["sees", "seeks", "has"]}
NUMBERS = {"de": ["ein", "zwei"], "en": ["one", "two"]}
BOATS = "zwei|zwei|NUM boote|boot|PL"


def line(language, verb, noun, plural):
    word, ending = NOUNS[language][noun], {"de": "e", "en": "s"}[language] * plural
    verb, number = VERBS[language][verb], NUMBERS[language][plural]
    return f"{verb}|{verb}|V {number}|{number}|NUM {word}{ending}|{word}|{'PL' if plural else 'SG'}"


def plain(lines):
    return surfaces(lines, NAMES.split(","))


# The parallel text never has the plural of boat.
SEEN = [each for each in itertools.product(range(3), range(5), range(2)) if each[1:] != (4, 1)] * 3
random.Random(0).shuffle(SEEN)
DE, EN = ([line(language, *each) for each in SEEN] for language in ("de", "en"))
MONO = ["two|two|NUM boats|boat|PL", "boats|boat|PL float|float|V"]


def train(device, corpora=((DE, EN),), mono=(MONO,), settings=BOTH, **more):
    return pivotmt.train("de", "en", corpora, mono=mono, tune=False, device=str(device), settings=settings, **more)


@pytest.fixture(scope="module")
def model(device):
    return train(device)


def test_generation_makes_a_form_that_the_parallel_text_never_had(model, device):
    assert model.translate([BOATS, "", "ein|ein|NUM boot|boot|SG"]) == ["two boats", "", "one boat"]
    assert train(device, settings=BOTH | {"factors.steps": []}).translate([BOATS]) == ["two boote"]
    assert train(device, mono=()).translate([BOATS]) == ["two boote"]
    assert model.translate([]) == []


def test_a_plain_source_leaves_the_form_to_the_language_models(device):
    source = [each.replace("pferde", "pferd") for each in plain(DE)]
    mono = [[line("en", verb, 4, 1) for verb in range(3)] * 3]
    model = train(device, [(source, EN)], mono, {"factors.target": NAMES})
    assert model.describe()["factors"]["step_pairs"].keys() == {"surface:lemma"}
    assert model.translate(["Hat zwei Boot", "hat ein boot"]) == ["has two boats", "has one boat"]


def test_generated_options_are_those_of_enumeration(device):
    mono = [[*MONO, "boatz|boat|PL boats|boat|N"]]
    model = train(device, mono=mono, settings=BOTH | {"factors.options": 20})
    bundles = [token.split("|") for each in EN + mono[0] for token in each.split()]

    def share(among, wanted):
        return sum(map(wanted, filter(among, bundles))) / sum(map(among, bundles))

    def forms(key):
        for word in {each[0] for each in bundles if each[1:] == key}:
            yield (
                word,
                share(lambda each: each[1:] == key, lambda each, word=word: each[0] == word),
                share(lambda each, word=word: each[0] == word, lambda each: each[1:] == key),
            )

    lemmas, tags = (step.table for step in model.expansion.steps)
    expected = {}
    for lemma, tag in itertools.product(lemmas.entries(["ein", "boot"]), tags.entries(["NUM", "PL"])):
        if len(lemma["target"]) == len(tag["target"]):
            for choice in itertools.product(
                *(forms([*key]) for key in zip(lemma["target"], tag["target"], strict=True))
            ):
                words, direct, inverse = zip(*choice, strict=True)
                steps = [each["scores"]["direct_phrase"] for each in (lemma, tag)]
                expected[" ".join(words)] = pytest.approx([*steps, math.prod(direct), math.prod(inverse), 1])
    names = "direct_phrase", "tag:tag_direct_phrase", "direct_generation", "inverse_generation", "share_generated"
    found = model.look_up("ein|ein|NUM boote|boot|PL")
    assert expected.keys() == {"one boats", "one boatz"}
    assert {each["target"]: [each["scores"][name] for name in names] for each in found} == expected
    assert [each["scores"]["share_generated"] for each in model.look_up("hunde|hund|PL")] == [0]


def test_a_factor_lm_scores_the_factor(model):
    (best, *_), features = model.nbest([f"hat|hat|V {BOATS}"], 3)[0], model.pair.model
    lm = features.features[features.feature_names.index("FactorLM.tag")].lm
    tags = Text.from_tokens([["V", "NUM", "PL"]], model.device)
    assert best.features["FactorLM.tag"] == pytest.approx(
        lm.score(tags.in_vocabulary(lm.vocabulary)).tolist(), abs=1e-3
    )


def test_it_saves_explains_and_copies_only_the_surface(model, tmp_path):
    pivotmt.lean(model).save(tmp_path / "model")
    (result,) = pivotmt.load(tmp_path / "model", str(model.device)).explain(["Zoé|zoé|NAME boote|boot|PL"])
    assert (result.text, result.unknown) == ("Zoé boats", ("Zoé",))
    assert result.hops[0].phrases == (("Zoé", "Zoé", True), ("boote|boot|PL", "boats", False))


def test_it_tunes_on_references_with_or_without_factors(device):
    bad = {"model.distortion_weight": -0.9, "model.reordering_weight": 0, "model.lm_weight": 0.05}
    model = train(device, [(DE[:40], EN[:40]), (DE[40:], EN[40:])], settings=BOTH | bad | {"model.bilingual_lms": [0]})
    dev = [[f"{a} {b}" for a, b in zip(side[:8], side[8:16], strict=True)] for side in (DE, EN)]
    settings = {"tuner": "mert", "tuner.largest_step": 4, "tuner.rounds": 3, "tuner.nbest": 30}
    tuned, again = (pivotmt.tune_model(model, (dev[0], lines), settings=settings) for lines in (dev[1], plain(dev[1])))
    assert model.translate(dev[0]) != tuned.translate(dev[0]) == plain(dev[1])
    assert tuned.describe()["weights"] == again.describe()["weights"]


def test_induced_classes_are_a_factor_of_raw_text(device):
    corpus = [toy.sentences(language, 90, 0) for language in ("de", "en")]
    settings = {"factors.steps": "surface:surface,class:class", "factors.lms": "class", "factors.classes": 5}
    model = train(device, [corpus], (), settings)
    assert model.translate(["Klein katze sieht a|b hier."]) == ["Small cat sees a|b here."]
    assert "FactorLM.class" in model.describe()["weights"]


def test_a_bar_is_text_unless_factors_are_asked_for(device):
    assert train(device, settings={"tokenizer": "whitespace"}).translate(DE[:1]) == EN[:1]


def test_a_wrong_token_is_named_with_its_file_and_line(tmp_path, capsys, monkeypatch):
    def fails(*arguments):
        assert run_command(list(map(str, arguments))) == 2
        return capsys.readouterr().err

    de, en = toy.write(tmp_path / "de", DE), toy.write(tmp_path / "en", EN)
    bad, out = toy.write(tmp_path / "bad", [*EN[:2], "a|b|c d|e", *EN[3:]]), str(tmp_path / "model")
    start = ["train", "--src", "de", "--tgt", "en", "--tokenized", "--factors", NAMES, "-o", out, "--corpus", de]
    message = f"{bad}, line 3: 'd|e' has 2 factors; write each token as surface|lemma|tag"
    for rest in [bad], [en, "--mono", bad], [en, "--dev", de, bad], [en, "--dev", bad, en]:
        assert message in fails(*start, *rest)
    assert run_command([*start, en]) == 0
    monkeypatch.setattr("pivotmt.bulk.streams.CHUNK_LINES", 2)
    assert message in fails("translate", out, bad)
    assert message in fails("tune", out, "--dev", bad, en)
    with pytest.raises(InputError, match=r"line 1: 'a\|\|c' has an empty factor"):
        pivotmt.load(out).translate(["a||c"])


@pytest.mark.parametrize(
    "change",
    [
        {"factors.source": "lemma,tag"},
        {"factors.steps": "lemma:case"},
        {"factors.steps": "tag:tag,lemma:tag"},
        {"factors.lms": "case"},
    ],
)
def test_wrong_settings_are_refused(change, device):
    with pytest.raises(InputError, match=next(iter(change))):
        train(device, settings=BOTH | change)


def test_what_cannot_use_factors_refuses(model, device, tmp_path):
    back = pivotmt.train("en", "de", [(plain(EN), plain(DE))], tune=False, device=str(device))
    assert pivotmt.pivot([[model, back]], "cascade").translate(DE[:1])[0].lower() == plain(DE)[0]
    with pytest.raises(InputError, match="joins tables of probabilities, but de-en is a factored model"):
        pivotmt.pivot([[model, back]], "triangulate")
    with pytest.raises(InputError, match="the leg before it writes plain text"):
        pivotmt.pivot([[back, model]], "cascade")
    with pytest.raises(InputError, match="cannot be exported to Moses"):
        pivotmt.export_moses(model, tmp_path / "moses")


def test_an_experiment_has_factors_at_its_ends(tmp_path):
    pytest.importorskip("hydra")
    texts = {"de": DE, "xx": [each.replace("o", "u") for each in plain(EN)], "en": EN}
    for pair in "de-xx", "xx-en", "de-en":
        for language in pair.split("-"):
            toy.write(tmp_path / f"train.{pair}.{language}", texts[language])
    toy.write(tmp_path / "mono.en", MONO)
    for language, role in itertools.product(("de", "en"), ("dev", "test")):
        toy.write(tmp_path / f"{role}.{language}", [f"{texts[language][0]} {line(language, 0, 4, 1)}"])
    factors = [f"{key}=[{names}]" for key, names in BOTH.items()]
    more = "source=de", "target=en", "pivots=[xx]", "strategy=select", "factors.steps=[lemma:lemma,tag:tag]"
    systems = toy.run(tmp_path, tmp_path / "out", *more, *factors)["systems"]
    assert systems["de-en"]["bleu"] == pytest.approx(100)
    assert "sees two boat" in (tmp_path / "out" / "translations" / "cascade-xx.en").read_text("utf-8")
