import gzip
import itertools
from importlib import metadata

import pytest

from pivotmt.errors import InputError
from pivotmt.experiment.data.checks import count_seen, forms_of, swap_warnings
from pivotmt.experiment.data.demo_data import open_demo
from pivotmt.experiment.data.texts import Bitext, NamedText, open_folder
from pivotmt.experiment.plan import Plan
from pivotmt.settings import group_config


def plan(source="fr", target="de", pivots=("en", "es")):
    return Plan.from_config({"source": source, "target": target, "pivots": list(pivots)})


def folder(root, files):
    for name, text in files.items():
        (root / name).write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return open_folder({"root": root, "encoding": "utf-8"})


def test_paths_of_several_hops_share_their_legs():
    planned = plan(pivots=["es", ["es", "pt"], "es"])
    assert list(planned.paths(planned.legs, [])) == ["cascade-es", "cascade-es-pt"]
    assert planned.legs == [("fr", "es"), ("es", "de"), ("es", "pt"), ("pt", "de")]


def test_codes_that_yaml_misreads_stay_strings():
    assert plan(False, True, [float("nan"), "zh-Hans"]).routes == (("no", "nan", "on"), ("no", "zh-Hans", "on"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"target": "fr"}, "both fr"), ({"pivots": ["de"]}, "twice"), ({"source": "../fr"}, "language code")],
)
def test_bad_languages_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        plan(**changes)


def test_files_are_found_by_name(tmp_path):
    data = folder(
        tmp_path,
        {"train.en-fr.en.gz": "cat\n", "train.en-fr.fr": "chat\n", "train.en-de.en": "dog\n", "mono.en": "bird\n"}
        | {"dev.fr": "un\n", "dev.en": "one\n", "dev.de": "eins\n", "dev.en-de.en": "two\n", "dev.en-de.de": "zwei\n"}
        | {"test.fr": "trois\n"},
    )
    assert [corpus.contents for corpus in data.corpora(("fr", "en"))] == [[["chat"], ["cat"]]]
    assert data.dev(("fr", "en")).contents == [["un"], ["one"]]
    assert data.dev(("de", "en")).contents == [["zwei"], ["two"]]
    assert data.dev(("fr", "es")) is None
    assert data.test(("fr", "de")).contents == [["trois"]]
    assert data.test(("en", "de")) is None
    assert [text.lines for text in data.training_text("en")] == [["bird"], ["dog"], ["cat"]]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"train.fr-es.fr": "a\n"}, r"add train\.fr-en\.fr and train\.fr-en\.en.*it has train\.fr-es"),
        ({"train.fr-en.fr": "a\n"}, r"only one side of train\.fr-en; add train\.fr-en\.en"),
        ({"train.fr-en.fr": "a\nb\n", "train.fr-en.en": "a\n"}, r"en\.fr has 2 lines but .*en\.en has 1"),
        ({"train.fr-en.fr": "a\n", "train.fr-en.en": ""}, r"en\.en is empty"),
        ({"train.fr-en.fr": "a\n", "train.fr-en.fr.gz": "b\n"}, "differ; keep only one"),
    ],
)
def test_bad_folders_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        folder(tmp_path, files).required_corpora(("fr", "en"))


FRENCH = [
    "Le conseil de la ville se réunit demain pour parler des nouvelles écoles et des routes.",
    "Nous pensons que les enfants doivent apprendre plusieurs langues quand ils sont jeunes.",
    "La pluie est tombée pendant toute la nuit, et les rivières sont sorties de leur lit.",
    "Il faut que nous trouvions une solution avant la fin de la semaine prochaine.",
    "Les habitants du village ont décidé de construire un pont sur la rivière avec leurs voisins.",
    "Elle a écrit une longue lettre à son frère pour lui raconter les nouvelles de la famille.",
]
ENGLISH = [
    "The city council meets tomorrow to talk about the new schools and the roads.",
    "We think that children should learn several languages when they are young.",
    "The rain fell throughout the night, and the rivers have burst their banks.",
    "We have to find a solution before the end of the coming week.",
    "The people of the village have decided to build a bridge over the river with their neighbours.",
    "She wrote a long letter to her brother to tell him the news of the family.",
]


def test_swapped_sides_are_found_by_other_text():
    other = [NamedText("mono.en", "en", ENGLISH[3:])]
    straight = Bitext("train", NamedText("train.fr", "fr", FRENCH[:3]), NamedText("train.en", "en", ENGLISH[:3]))
    swapped = Bitext("train", NamedText("train.fr", "fr", ENGLISH[:3]), NamedText("train.en", "en", FRENCH[:3]))
    assert swap_warnings([straight], other) == swap_warnings([swapped], []) == []
    (warning,) = swap_warnings([swapped], other)
    assert warning.startswith("train.fr and train.en look swapped")


def test_seen_lines_are_counted_whatever_their_case_and_spacing():
    training = forms_of([NamedText("train", "fr", ["Merci !", "", "Oui."])])
    assert count_seen(["merci!", "Non.", "", "Oui."], training) == 2


def test_the_demos_sets_share_no_message():
    pytest.importorskip("gramps")
    data, legs = open_demo(group_config("data", "demo"), plan()), plan().legs
    sets = [data.dev(("fr", "de")), data.test(("fr", "de")), *(data.corpora(pair)[0] for pair in legs)]
    assert [len(each.source.lines) // 100 for each in sets] == [3, 4, 14, 14, 14, 14]
    for one, other in itertools.combinations([side for each in sets for side in each.sides], 2):
        assert one.language != other.language or set(one.lines).isdisjoint(other.lines)


def test_the_demo_without_its_extra_gives_the_install_line(monkeypatch):
    def missing(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "files", missing)
    with pytest.raises(InputError, match="extra `demo`; run: "):
        open_demo(group_config("data", "demo"), plan())
