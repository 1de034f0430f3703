import itertools
import random
import shutil

import pytest
import torch

import pivotmt
from pivotmt.cli.main import run_command
from pivotmt.experiment.ablation import findings, recipes, workshop
from pivotmt.experiment.ablation.holdings import Holdings, Resource
from pivotmt.experiment.data.texts import Bitext, NamedText
from pivotmt.systems.phrase.aligned_corpus import AlignedCorpus
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text
from tests.experiment import toy

pytest.importorskip("hydra")

NAMED = ["data=resources", "data.parallel=[story.train]", "data.terms=[words]", "data.other_dev=story.dev"]
LACKING = {"fr": ("cheval", "oiseau"), "de": ("pferd", "vogel")}  # only the term list has them


def story(language, count, seed):
    lines = toy.sentences(language, count, seed)
    return [line for line in lines if not any(word in line for word in LACKING[language])]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    home = tmp_path_factory.mktemp("resources")
    root = home / "data"
    root.mkdir()
    for language in LACKING:
        toy.write(root / f"story.train.{language}", story(language, 300, "train"))
        toy.write(root / f"story.dev.{language}", story(language, 40, "other"))
        toy.write(root / f"words.{language}", toy.WORDS[language].split()[:8])
        toy.write(root / f"dev.{language}", toy.sentences(language, 8, "dev"))
        toy.write(root / f"test.{language}", toy.sentences(language, 30, "test"))
    outside = toy.write(home / "outside.txt", ["Ein ganz anderer Satz.", "Und noch einer."])
    toy.run(root, home / "out", *NAMED, f"mono=[{outside}]", "ablation.sizes=[4]")
    return home


@pytest.fixture
def home(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(finished, tmp_path / "copy"))
    return tmp_path / "copy"


def translation(home, name):
    return (home / "out/translations" / f"{name}.de").read_text("utf-8").splitlines()


def test_the_system_is_what_train_gives(finished, device):
    files = {
        stem: [finished / "data" / f"{stem}.{code}" for code in LACKING] for stem in ("story.train", "words", "dev")
    }
    settings = dict(setting.split("=") for setting in toy.QUICK)
    corpora, mono = [files["story.train"], files["words"]], [finished / "outside.txt"]
    plain = pivotmt.train("fr", "de", corpora, files["dev"], mono, settings=settings)
    assert pivotmt.load(finished / "out/models/fr-de").model.weights == plain.model.weights
    assert translation(finished, "fr-de") == plain.translate(toy.sentences("fr", 30, "test"), "fast")


def test_baselines_are_scored_and_only_two_models_are_kept(finished):
    assert translation(finished, "untranslated") == toy.sentences("fr", 30, "test")
    assert pivotmt.load(finished / "out/models/gloss").translate(["chat voit ici"])[0].lower() == "katze sieht ici"
    assert sorted(path.name for path in (finished / "out/models").iterdir()) == ["fr-de", "gloss"]
    assert len(list((finished / "out/cache/train").glob("*.json"))) == 1


def test_the_results_say_which_resources_mattered(finished):
    results = toy.results_of(finished / "out")
    systems, effects = results["systems"], results["effects"]
    assert [name for name in systems if systems[name]["kind"] == "ablation"] == [
        *("without-story", "without-words", "without-outside", "only-story", "only-words", "no-spelling-rules")
    ]
    assert effects["words"]["gain"] == systems["fr-de"]["bleu"] - systems["without-words"]["bleu"]
    assert {name for name in effects if effects[name]["p"] < 0.05} == {"story", "words"}
    assert "worse without each: story (+" in results["findings"][1]
    assert "no measurable difference: outside" in results["findings"][2]
    assert set(results["groups"]["a"]) == {"fr-de", "without-outside", "no-spelling-rules"}
    test = " ".join(toy.sentences("fr", 30, "test"))
    assert systems["only-story"]["unknown_rate"] == sum(map(test.count, LACKING["fr"])) / 150
    assert systems["fr-de"]["unknown_rate"] == 0
    assert list(systems["fr-de"]["weights"]) == ["story", "words", "outside"]
    seen = sum(line in story("fr", 300, "train") for line in toy.sentences("fr", 30, "test"))
    assert results["resources"]["story"]["test_lines_seen"] == seen > 0
    assert f"test.fr: {seen} test lines are in the training text, and were taken out" in results["notes"][0]
    report = (finished / "out/report.html").read_text("utf-8")
    assert all(f'id="{name}"' in report for name in ("findings", "resources", "combinations", "in-domain"))


def test_a_second_run_does_no_work_and_keeps_the_ablation(home, monkeypatch):
    before = toy.results_of(home / "out")
    monkeypatch.delattr(workshop, "train_pair")
    for more in ("ablation=none", "ablation.sizes=[4]"):
        after = toy.run("data", home / "out", *NAMED, "mono=[outside.txt]", more)
        assert after["findings"] == before["findings"]
    assert toy.reused(after) == set(before["systems"]) - {"untranslated"}


def test_the_system_and_its_report_are_there_before_the_ablation(home, monkeypatch):
    monkeypatch.setattr(workshop.Workshop, "run", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        toy.run("data", home / "new", *NAMED, "mono=[outside.txt]", "cache=out/cache")
    assert list(toy.results_of(home / "new")["systems"]) == ["fr-de", "gloss", "untranslated"]
    assert pivotmt.load("new/models/fr-de").target == "de"


def test_trials_share_trainings_and_the_outside_lm(home, monkeypatch):
    models, train = [], workshop.train_pair
    monkeypatch.setattr(
        workshop, "train_pair", lambda *given, **more: models.append(train(*given, **more)) or models[-1]
    )
    shutil.rmtree(home / "out/cache/trial")
    toy.run("data", home / "out", *NAMED, "mono=[outside.txt]", "ablation.sizes=[4]", "ablation.resources=false")
    assert [model.record["corpora"][-1]["lines"] for model in models] == [4, 8]
    assert models[0].language_models[1] is models[1].language_models[1]


def test_without_a_term_list_the_gloss_comes_from_the_links(home):
    toy.write(home / "data/mono.de", ["Ein Satz."])
    results = toy.run("data", home / "new", *NAMED[:2], "ablation=none")
    assert list(results["resources"]) == ["story", "mono"]
    assert pivotmt.load("new/models/gloss").translate(["chat voit cheval"])[0].lower() == "katze sieht cheval"


def test_the_gloss_is_made_again_when_a_text_becomes_a_term_list(home):
    for named in (["data.parallel=[words]"], ["data.terms=[words]"]):
        results = toy.run("data", home / "new", "data=resources", *named, "ablation=none")
    assert toy.reused(results) == {"fr-de"}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.terms=[word]", "has no word.fr or word.de; add what is missing, or change data.terms"),
        ("data.dev=test", "test is named twice"),
        ("mono=[blank.txt]", "blank.txt holds only blank lines"),
        ("pivots=[en]", "leave out pivots"),
        ("ablation.sizes=[0]", "ablation.sizes must be"),
    ],
)
def test_mistakes_are_refused_before_any_work(home, capsys, override, message):
    toy.write(home / "blank.txt", [" "])
    assert run_command(toy.arguments("data", "new", *NAMED, override)) == 2
    assert message in capsys.readouterr().err
    assert not (home / "new").exists()


def bitext(name, *words):
    return Bitext(name, NamedText(name, "fr", list(words)), NamedText(name, "de", [f"{word}!" for word in words]))


def holdings(count):
    resources = [Resource(f"r{n}", "parallel", *bitext("r", "seen").sides) for n in range(count)]
    resources.append(Resource("text", "monolingual", None, NamedText("text", "de", ["x"])))
    dev = bitext("dev", *"abcdefgh", "A", "t", "")
    return Holdings(("fr", "de"), resources, dev, bitext("test", "t"), bitext("other", "seen", "a", "t", "o"))


@pytest.mark.parametrize(("count", "expected"), [(1, 1), (4, 14 + 4 + 1), (9, 3 * 9 + 1)])
def test_combinations_grow_only_in_line_with_many_resources(count, expected):
    made = recipes.combinations(holdings(count), recipes.AblationSettings(True, 4, ()))
    assert len({trial.name for trial in made}) == len(made) == expected


def test_in_domain_text_is_never_both_trained_and_tuned_on_nor_from_the_test_set():
    made = recipes.in_domain(holdings(1), recipes.AblationSettings(True, 4, (2, 4, 99)), random.Random(0))
    assert [trial.name for trial in made] == [
        *("untuned", "other-dev", "dev-2", "train-2", "halves-4", "dev-4", "train-4", "halves-8", "dev-8", "train-8")
    ]
    for trial in made[1:]:
        trained = [line.lower() for each in trial.resources if each.name == "dev" for line in each.source.lines]
        tuned = [line.lower() for line in trial.dev.source.lines]
        assert tuned == ["o"] or trial.dev.name == "dev"
        assert len(set(trained + tuned) & set("abcdefgh")) == trial.in_domain_lines
        assert len(set(trained + tuned) - {"t"}) == len(trained + tuned)


@pytest.mark.parametrize("seed", range(10))
def test_groups_are_the_largest_sets_without_a_difference(seed):
    names, chance = list("abcdef"), random.Random(seed)
    different = {pair for pair in itertools.combinations(names, 2) if chance.random() < 0.4}
    subsets = (own for size in range(1, 7) for own in itertools.combinations(names, size))
    alike = [set(own) for own in subsets if different.isdisjoint(itertools.combinations(own, 2))]
    expected = sorted(sorted(own) for own in alike if not any(own < other for other in alike))
    assert findings.alike_groups(names, lambda *pair: pair in different) == expected


def test_without_terms_the_gloss_takes_the_word_that_is_linked_most_often(device):
    # "of" serves other words too, so a measure of association would choose "from".
    pairs = [("de", "of")] * 3 + [("de", "from")] * 2 + [("du", "of")] * 20
    source, target = (Text.from_tokens([[word] for word in side], device) for side in zip(*pairs, strict=True))
    links = Ragged(torch.zeros(25, 2, dtype=torch.int16, device=device), torch.arange(26, device=device))
    terms = workshop._linked_words(AlignedCorpus(source, target, links))
    assert dict(zip(terms.source_lines, terms.target_lines, strict=True)) == {"de": "of", "du": "of"}
