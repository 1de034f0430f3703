"""Which text each pair of a run gets."""

import itertools

import pytest
import yaml

import pivotmt
from pivotmt.corpus.holding_out import Corpus, hold_out
from pivotmt.errors import InputError
from pivotmt.experiment.data.allotment import Allotment
from pivotmt.experiment.data.arranging import Arrangement, arrange
from pivotmt.experiment.data.routing import RoutingSettings, find_paths
from pivotmt.experiment.data.texts import Data, NamedText, language_of
from pivotmt.experiment.plan import Plan
from pivotmt.settings import CONF, build
from tests.experiment import toy

DEFAULTS = yaml.safe_load((CONF / "run.yaml").read_text("utf-8"))
PLAN = Plan("fr", "de", (("fr", "en", "de"), ("fr", "es", "de")))


def numbered(language, rows):
    return [f"this is the {language} sentence {row}" for row in rows]


def corpora(**rows):
    """Texts such as `fr_en=range(9)`, whose lines end in their row."""
    pairs = {name.replace("_", "-"): own for name, own in rows.items()}
    return {f"train.{pair}.{code}": numbered(code, own) for pair, own in pairs.items() for code in pair.split("-")}


def data_of(texts):
    return Data("here", texts, lambda name: NamedText(name, language_of(name), texts[name]))


def rows_of(data, pair):
    (corpus,) = data.corpora(pair)
    source, target = ([int(line.split()[-1]) for line in lines] for lines in corpus.contents)
    assert source == target
    return source


def arranged(texts, seed=0, **changes):
    return arrange(data_of(texts), PLAN, build(Arrangement, DEFAULTS["data"] | changes), seed)


def folder_of(root, texts):
    for name, lines in texts.items():
        toy.write(root / name, lines)
    return str(root)


FOUR_LEGS = corpora(fr_en=range(10), de_en=range(10, 20), fr_es=range(20, 30), es_de=range(30, 33))


def test_held_out_pairs_reach_no_corpus_and_no_lm():
    texts = corpora(fr_en=range(1200), en_de=range(1100), fr_es=range(50), es_de=range(100, 1300), it_de=range(1300))
    texts["mono.de"] = [line.upper() for line in numbered("de", range(1300))]
    allotment = Allotment(data_of(texts), PLAN.legs, PLAN.ends, 0, joint_dev=True, reference=False)
    assert [dev and len(dev.source_lines) for dev in allotment.dev.values()] == [100, 100, None, 100]
    held = {line for dev in allotment.dev.values() if dev for line in (*dev.source_lines, *dev.references[0])}
    for pair in PLAN.legs:
        (corpus,) = allotment.corpora(pair)
        kept = [lines for lines in zip(corpus.source_lines, corpus.target_lines, strict=True) if any(lines)]
        whole = zip(*data_of(texts).corpora(pair)[0].contents, strict=True)
        assert kept == [lines for lines in whole if held.isdisjoint(lines)]
    assert {line.lower() for line in allotment.text("de")} == set(numbered("de", range(1300))) - held


@pytest.mark.parametrize("reference", [False, True])
def test_without_the_joint_dev_set_only_legs_and_a_reference_have_theirs(reference):
    texts = corpora(fr_en=[1], en_de=[2], fr_de=[3]) | {f"dev.{code}": [code] for code in ("fr", "en", "de")}
    pairs = [("fr", "en"), ("en", "de"), ("fr", "de")]
    allotment = Allotment(data_of(texts), pairs, ("fr", "de"), 0, joint_dev=False, reference=reference)
    assert allotment.joint_dev is None
    assert [dev and dev.source_lines for dev in allotment.dev.values()] == [
        ["fr"],
        ["en"],
        ["fr"] if reference else None,
    ]
    assert allotment.text("de") == numbered("de", [2] if reference else [2, 3])


def test_legs_share_a_tokeniser_so_tables_join_through_a_script_without_spaces(tmp_path):
    pytest.importorskip("hydra")
    signs = "小猫 小狗 鸟儿 马匹 看见 喜欢 跟随 寻找 微小 巨大 年老 年轻 这里 经常 明天 再次".split()  # noqa: SIM905
    chinese = dict(zip(toy.WORDS["en"].split(), signs, strict=True))
    for seed, language in enumerate(["fr", "de"]):
        lines = [line.lower().rstrip(".").split() for line in toy.sentences("en", 200, seed)]
        toy.write(tmp_path / f"train.{language}-zh.zh", ["".join(map(chinese.get, words)) + "。" for words in lines])
        toy.write(tmp_path / f"train.{language}-zh.{language}", toy.sentences(language, 200, seed))
    toy.run(tmp_path, tmp_path / "out", "pivots=[zh]", "strategy=triangulate", "tokenizer.pieces=16")
    first, second, joined = (pivotmt.load(tmp_path / "out/models" / name) for name in ("fr-zh", "zh-de", "triangulate"))
    assert first.processing.target.segmentation == second.processing.source.segmentation != "words"
    assert joined.look_up("chat")[0]["target"] == "katze"


def test_legs_are_cut_to_their_first_pairs_or_to_nested_samples():
    data, notes = arranged(FOUR_LEGS | corpora(de_fr=range(40, 50)), leg_pairs=4, direct_pairs=2)
    assert [rows_of(data, pair) for pair in [("en", "de"), ("fr", "de")]] == [[10, 11, 12, 13], [40, 41]]
    assert notes == ["es-de has only 3 pairs, not the 4 asked for"]

    def sample(size, seed):
        return set(rows_of(arranged(FOUR_LEGS, seed, leg_pairs=size, sample="random")[0], ("fr", "en")))

    assert sample(4, 1) == sample(4, 1) != sample(4, 2)
    assert sample(4, 1) < sample(6, 1)


@pytest.mark.parametrize("sample", ["first", "random"])
def test_disjoint_shares_have_no_sentence_in_common(sample):
    texts = {f"train.{code}": numbered(code, [*range(20), 3, 4]) for code in ("fr", "en", "es", "de")}
    data, _ = arranged(texts, disjoint=True, sample=sample)
    shares = [rows_of(data, pair) for pair in [*PLAN.legs, PLAN.ends]]
    assert list(map(len, shares)) == [4] * 5
    assert sorted(itertools.chain(*shares)) == list(range(20))
    with pytest.raises(InputError, match="add data=disjoint"):
        arranged(texts)


def test_legs_and_direct_pairs_come_from_other_folders(tmp_path):
    parallel = {f"train.{code}": numbered(code, range(100, 104)) for code in ("en", "es", "de")}
    other = folder_of(tmp_path, parallel | corpora(fr_de=range(200, 205)))
    changes = {"other": other, "other_legs": "last", "disjoint": True, "direct": other, "direct_pairs": 2}
    data, _ = arranged(FOUR_LEGS | corpora(it_de=[50]), **changes)
    assert rows_of(data, ("fr", "en")) == list(range(10))
    german = [rows_of(data, (code, "de")) for code in ("en", "es", "fr")]
    assert german == [[100, 102], [101, 103], [200, 201]]
    assert len(data.training_text("de")) == 3


def test_auto_ranks_paths_and_says_why():
    sizes = {"fr_en": 900, "de_en": 900, "fr_es": 600, "es_de": 300, "en_es": 900, "fr_it": 900, "it_de": 10}
    texts = corpora(**{name: range(size) for name, size in sizes.items()}, pt_ro=[1], fr_de=[1])
    texts |= {f"train.{pair}.{code}": ["a"] * 500 for pair, code in [("fr-zh-Hans", "fr"), ("de-zh-Hans", "de")]}
    texts |= {f"train.{pair}.zh-Hans": ["b"] * 500 for pair in ("fr-zh-Hans", "de-zh-Hans")}
    paths = find_paths(data_of(texts), ("fr", "de"), build(RoutingSettings, DEFAULTS["auto"]))
    assert [(" ".join(path["path"][1:-1]), path["strength"], path["chosen"]) for path in paths] == [
        ("en", 900, True),
        ("zh-Hans", 500, True),
        ("es", 400, True),
        ("es en", 193, False),
        ("en es", 135, False),
        ("it", 20, False),
    ]
    assert paths[3]["reason"] == "21% as strong as the best, but auto.paths allows only 3"
    assert paths[5]["reason"] == "only 2% as strong as the best, below auto.least_share"


def test_a_run_and_train_keep_the_same_lines_from_training():
    texts = corpora(fr_en=range(1200))
    for lines in texts.values():
        lines += [line.upper().replace(" ", "  ") for line in lines]
    (rest,), dev = hold_out([Corpus("all", *texts.values())], 0)
    (own,) = Allotment(data_of(texts), [("fr", "en")], PLAN.ends, 0, joint_dev=True, reference=False).corpora(
        ("fr", "en")
    )
    assert (own.source_lines, own.target_lines) == (rest.source_lines, rest.target_lines)
    held, kept = ({line.split()[-1] for line in lines if line} for lines in (dev.source_lines, rest.source_lines))
    assert held.isdisjoint(kept) and len(held | kept) == 1200
