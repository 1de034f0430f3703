import dataclasses
import shutil

import pytest
import torch

import pivotmt
from pivotmt import InputError, storage
from pivotmt.settings import load_config, parse_overrides
from pivotmt.strategies.request import Request
from tests.experiment.toy import QUICK, WORDS, quick_for, sentences

SETTINGS = parse_overrides(QUICK) | {"lm.order": 4}
TABLE_STRATEGIES = ["triangulate", "phrase-fallback", "synthetic", "combined"]


def leg(pair, seed, device, without="?", **changes):
    """Trained on the toy sentences that lack the word `without`."""
    source, target = pair.split("-")
    rows = zip(sentences(source, 70, seed), sentences(target, 70, seed), strict=True)
    corpus = tuple(zip(*(row for row in rows if without not in " ".join(row).lower()), strict=True))
    dev = sentences(source, 12, "dev"), sentences(target, 12, "dev")
    return pivotmt.train(source, target, [corpus], dev, device=str(device), settings=SETTINGS | changes)


@pytest.fixture(scope="module")
def paths(device):
    """The English path loses the horse at its second hop, and the Spanish path the dog."""
    return [
        [leg("fr-en", 1, device), leg("en-de", 2, device, without="horse")],
        [leg("fr-es", 3, device), leg("es-de", 4, device, without="perro")],
    ]


@pytest.mark.parametrize("strategy", TABLE_STRATEGIES)
def test_each_path_fills_the_others_gaps(strategy, paths, device, tmp_path):
    pivotmt.pivot(paths, strategy, settings=SETTINGS).save(tmp_path / "made")
    shutil.move(tmp_path / "made", tmp_path / "moved")
    model = pivotmt.load(tmp_path / "moved", str(device))
    assert model.translate(["Petit cheval voit chien ici.", ""]) == ["Klein pferd sieht hund hier.", ""]
    assert model.describe()["dev"] == "made from the legs"


@pytest.mark.parametrize("strategy", ["triangulate", "synthetic"])
def test_a_path_of_three_hops(strategy, paths, device):
    model = pivotmt.pivot([[paths[0][0], leg("en-es", 5, device), paths[1][1]]], strategy, settings=SETTINGS)
    assert model.translate(["Grand chat suit oiseau demain."]) == ["Groß katze folgt vogel morgen."]


def test_shared_pivot_sentences_and_a_direct_model_give_real_pairs(paths, device):
    def parts(model):
        return [part["name"] for part in model.describe()["components"]]

    shared = pivotmt.pivot([[paths[0][0], leg("en-de", 1, device)]], "triangulate", settings=SETTINGS)
    assert parts(shared) == ["via_en", "direct"]
    direct = pivotmt.train("fr", "de", [(["Un escargot."] * 3, ["Eine Schnecke."] * 3)], device=str(device))
    for own in (direct, dataclasses.replace(direct, corpus=None)):
        model = pivotmt.pivot(paths[:1], "triangulate", direct=own, settings=SETTINGS)
        assert model.translate(["Un escargot."]) == ["Eine Schnecke."]


def test_paths_through_the_same_pivot_keep_their_own_scores(paths):
    settings = SETTINGS | {"strategy.shortest_match": 99}  # no direct pairs
    entry = pivotmt.pivot([paths[0]] * 3, "triangulate", settings=settings).look_up("chat")[0]
    assert entry["target"] == "katze"
    assert [entry["scores"][f"share_via_en_{number}"] for number in (2, 3)] == pytest.approx([1 / 3] * 2, abs=1e-4)


def test_lean_legs(paths, caplog):
    lean = [list(map(pivotmt.lean, paths[0]))]
    with pytest.raises(InputError, match="none in fr-en and en-de"):
        pivotmt.pivot(lean, "synthetic")
    model = pivotmt.pivot(lean, "combined", settings=SETTINGS)
    assert model.translate(["Grand chat suit oiseau demain."]) == ["Groß katze folgt vogel morgen."]
    assert "no corpus in" in caplog.text
    assert "not tuned" in caplog.text


def test_a_made_dev_set_has_real_references_that_no_leg_has_seen(paths, device):
    def made(paths):
        return Request(paths, None, None, load_config(SETTINGS)).dev

    dev = made([[paths[0][0], leg("en-de", 2, device)]])
    truth = dict(zip(sentences("de", 12, "dev"), sentences("fr", 12, "dev"), strict=True))
    assert [line.replace(" .", ".") for line in dev.source_lines] == [truth[line].lower() for line in dev.references[0]]
    knowing = pivotmt.train("es", "de", [[sentences(code, 12, "dev") for code in ("es", "de")]], device=str(device))
    assert made([paths[0], [paths[1][0], knowing]]) is None


@pytest.mark.parametrize("changes", [{"tokenizer": "sentencepiece"}, {"tokenizer.split_hyphens": True}])
def test_a_made_dev_set_holds_whole_words_however_the_legs_cut_them(changes, device):
    def trained(source, target, lines, translations):
        corpus, settings = (lines * 3, translations * 3), SETTINGS | changes | {"phrases.longest": 7}
        return pivotmt.train(source, target, [corpus], device=str(device), settings=settings)

    first = trained("fr", "en", ["a-bc", "de"], ["f-gh", "ij"])
    last = pivotmt.tune_model(
        trained("en", "de", ["ij"], ["k"]), (["f-gh"], ["l m n o p q"]), settings=quick_for("nbest")
    )
    config = load_config(SETTINGS | {"phrases.longest": 7})
    assert Request([[first, last]], None, None, config).dev.source_lines == ["a-bc"]


def test_legs_that_cannot_be_joined_are_refused(paths, device):
    pieces = leg("en-de", 2, device, tokenizer="sentencepiece")
    with pytest.raises(InputError, match="cut 'en' into different pieces"):
        pivotmt.pivot([[paths[0][0], pieces]], "triangulate")
    with pytest.raises(InputError, match="do not meet"):
        pivotmt.pivot([[paths[0][0], paths[1][1]]])
    stranger = pivotmt.train("en", "de", [(["snail"], ["schnecke"])], device=str(device))
    with pytest.raises(InputError, match="no pivot phrase in common"):
        pivotmt.pivot([[paths[0][0], stranger]], "triangulate", settings=SETTINGS)


def test_legs_on_different_devices_are_refused(paths, device, tmp_path):
    paths[0][1].save(tmp_path)
    elsewhere = storage.load(tmp_path, type(paths[0][1]), torch.device("meta"))
    with pytest.raises(InputError, match=f"are on {device} and meta"):
        pivotmt.pivot([[paths[0][0], elsewhere]], "triangulate")


def test_what_is_no_model_or_no_list_of_paths_is_refused(paths):
    with pytest.raises(InputError, match="direct must be a model"):
        pivotmt.pivot(paths, direct="fr-de")
    with pytest.raises(InputError, match="paths must be lists of models"):
        pivotmt.pivot(paths[0][0])


def test_the_number_of_threads_does_not_matter(paths):
    models = []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        models.append(pivotmt.pivot(paths, "combined", settings=SETTINGS).model)
    assert models[0].weights == models[1].weights
    assert torch.equal(models[0].table.scores, models[1].table.scores)


def test_tuning_works_in_inference_mode(paths):
    expected = pivotmt.pivot(paths, "triangulate", settings=SETTINGS).model.weights
    with torch.inference_mode():
        assert pivotmt.pivot(paths, "triangulate", settings=SETTINGS).model.weights == expected


@pytest.mark.parametrize("tokenizer", ["sentencepiece", "whitespace"])
def test_combined_cuts_again_a_leg_whose_tokens_differ(tokenizer, paths, device):
    other = leg("en-de", 2, device, tokenizer=tokenizer)
    model = pivotmt.pivot([paths[1], [paths[0][0], other]], "combined", settings=SETTINGS)
    assert model.translate(["Grand chien suit oiseau demain."]) == ["Groß hund folgt vogel morgen."]
    assert model.describe()["pivot_overlap"]["en"] == 1


def test_legs_trained_apart_join_through_a_script_without_spaces(device):
    def chinese(lines):
        words = "猫 狗 小鸟 马 看见 喜欢 跟随 寻找 矮 大 老 年轻 这里 经常 明天 再"
        han = dict(zip(WORDS["en"].split(), words.split(), strict=True))
        return ["".join(han[word] for word in line.lower()[:-1].split()) + "。" for line in lines]

    options = {"device": str(device), "settings": SETTINGS | {"phrases.longest": 4, "tokenizer.pieces": 30}}
    first = pivotmt.train("fr", "zh", [(sentences("fr", 150, 1), chinese(sentences("en", 150, 1)))], **options)
    second = pivotmt.train("zh", "de", [(chinese(sentences("en", 150, 2)), sentences("de", 150, 2))], **options)
    assert first.processing.target.segmentation != second.processing.source.segmentation
    model = pivotmt.pivot([[first, second]], "combined", settings=SETTINGS | {"phrases.longest": 4})
    assert model.translate(["Grand chien suit oiseau demain."]) == ["Groß hund folgt vogel morgen."]
