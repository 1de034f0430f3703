import dataclasses
import json

import pytest

import pivotmt
from pivotmt import InputError
from pivotmt.cli.main import run_command
from pivotmt.settings import load_config
from pivotmt.settings.beam import Beam
from pivotmt.strategies.joining import teacher_cache
from pivotmt.strategies.joining.made_corpora import CorpusMaker
from pivotmt.strategies.joining.raw_text import source_restorer, written
from pivotmt.strategies.request import Request
from pivotmt.systems.text_only import TextOnly
from pivotmt.translator.contract import Capability
from tests.experiment.toy import QUICK, WORDS, quick_for, sentences, write
from tests.strategies.test_table_strategies import SETTINGS, leg

FRENCH, GERMAN = "Petit cheval voit chien ici.", "Klein pferd sieht hund hier."


class Fake(TextOnly):
    """Translates the toy languages, but a line with the word `fails_at` fails a check."""

    source = target = device = None

    def __init__(self, pair, device, fails_at="?", two_way=False):
        (self.source, self.target), self.device = pair.split("-"), device
        self.fails_at, self.two_way, self.asked = fails_at, two_way, []

    def translate_texts(self, texts):
        self.asked += texts
        words = dict(zip(WORDS[self.source].split(), WORDS[self.target].split(), strict=True))
        return [" ".join(map(words.get, text.lower()[:-1].split())).capitalize() + "." for text in texts]

    def search(self, segments, n, query):
        pairs = zip(segments, super().search(segments, n, query), strict=True)
        return [[dataclasses.replace(own[0], failed="a loop" * (self.fails_at in line.text))] for line, own in pairs]

    def reversed(self):
        return Fake(f"{self.target}-{self.source}", self.device) if self.two_way else None


@pytest.fixture(scope="module")
def fr_en(device):
    return leg("fr-en", 1, device)


@pytest.fixture(scope="module")
def en_de(device):
    return leg("en-de", 2, device)


def request(*paths, **settings):
    return Request(list(paths), None, None, load_config(SETTINGS | {"strategy": "synthetic"} | settings))


def parts(model):
    return [part["name"] for part in model.describe()["components"]]


def test_a_teacher_alone_gives_a_standalone_model(fr_en, device, tmp_path):
    teacher = Fake("en-de", device, fails_at="bird")
    mono = ["Die NATO sieht klein Pferd."] * 2
    pivotmt.pivot([[fr_en, teacher]], "synthetic", mono=[mono], settings=SETTINGS).save(tmp_path)
    model = pivotmt.load(tmp_path, str(device))
    assert set(teacher.asked) == {*sentences("en", 70, 1), *sentences("en", 12, "dev")}  # raw text
    assert model.translate([FRENCH])[0].lower() == GERMAN.lower()
    assert model.leaves == [model] and model.describe()["dev"] == "made from the legs"
    assert not model.look_up("oiseau")  # only failed pairs had it
    text = model.writes.tokenizer.encode(mono[:1], device)
    assert [bool(lm.has_seen(text.in_vocabulary(lm.vocabulary))) for lm in model.language_models] == [False, True]
    assert pivotmt.lean(model).translate([FRENCH])[0].lower() == GERMAN.lower()


def test_a_teacher_beside_own_paths_translates_each_line_once(fr_en, en_de, device):
    teacher = Fake("en-de", device)
    paths = [[fr_en, teacher], [fr_en, en_de]]
    assert CorpusMaker(request(*paths)).seconds_left() > 0
    teacher.asked.clear()
    pivotmt.pivot(paths[:1], "synthetic", settings=SETTINGS | {"strategy.teacher_lines": 30})
    assert 30 < len(teacher.asked) <= 30 + 12
    model = pivotmt.pivot(paths, "combined", settings=SETTINGS)
    assert {"forward", "backward", "teacher_forward", "via_en"} <= set(parts(model))
    assert model.translate([FRENCH]) == [GERMAN]
    assert CorpusMaker(request(*paths)).seconds_left() == 0
    assert len(teacher.asked) == len(set(teacher.asked))


def test_the_default_strategy_reuses_a_teachers_work(fr_en, device):
    teacher, corpus = Fake("en-de", device), set(sentences("en", 70, 1)) - set(sentences("en", 12, "dev"))
    pivotmt.pivot([[fr_en, teacher]], "synthetic", settings=SETTINGS)
    teacher.asked.clear()
    teacher.capabilities = {Capability.SCORE}  # which marks a neural leg
    dev = fr_en.corpus.dev.source_lines, Fake("fr-de", device).translate(fr_en.corpus.dev.source_lines)
    model = pivotmt.pivot([[fr_en, teacher]], dev=dev, settings=SETTINGS | {"strategy.candidates": ["combined"]})
    assert "taught" in str(model.choice["candidates"]) and not corpus & set(teacher.asked)


@pytest.mark.parametrize("two_way", [False, True])
def test_a_teacher_carries_a_corpus_back(two_way, en_de, device):
    teacher = Fake("en-fr", device)
    first = Fake("fr-en", device, two_way=True) if two_way else pivotmt.backwards(teacher)
    model = pivotmt.pivot([[first, en_de]], "synthetic" if two_way else None, settings=SETTINGS)
    assert model.translate([FRENCH]) == [GERMAN] and parts(model) == ["teacher_backward"]
    assert model.reads.sentences(f"{FRENCH} {FRENCH}") == [FRENCH] * 2
    assert two_way or set(sentences("en", 70, 2)) <= set(teacher.asked)


def test_a_corpus_source_gets_its_case_back(device):
    english = ["We met the ECB in 1999.", "We met the ECB.", "We met old Jane.", "We met McCarthy and the NATO."]
    german = [
        "Wir trafen 1999 die EZB.",
        "Wir trafen die EZB.",
        "Wir trafen Jane.",
        "Wir trafen McCarthy und die NATO.",
    ]
    pair = pivotmt.train("en", "de", [(english * 2, german * 2)], tune=False, device=str(device))
    assert written(pair.corpus.source, source_restorer(pair)) == english * 2


def test_made_dev_sets_prefer_real_references(fr_en, en_de, device):
    def pairs(*paths):
        dev = request(*paths).dev
        return set(zip(dev.source_lines, dev.references[0], strict=True))

    truth = set(zip(sentences("fr", 12, "dev"), sentences("de", 12, "dev"), strict=True))
    sound = {pair for pair in truth if pair[0] in fr_en.corpus.dev.source_lines and "vogel" not in pair[1]}
    assert pairs([fr_en, Fake("en-de", device, fails_at="bird")]) == sound
    real = pairs([Fake("fr-en", device, two_way=True), en_de])
    assert real <= truth and len(real) > 8
    unasked = Fake("en-de", device)
    assert len(pairs([fr_en, unasked], [fr_en, en_de])) == len(real) and not unasked.asked


def test_what_cannot_be_taught_is_refused(fr_en, en_de, device):
    one_way, turned = Fake("fr-en", device), pivotmt.backwards(Fake("en-fr", device))
    for path, strategy, message in [
        ([one_way, en_de], "synthetic", "a model from en to fr as backwards:MODEL"),
        ([one_way, Fake("en-de", device)], "combined", "no corpus of the path fr-en-de"),
        ([turned, en_de], "cascade", "given backwards"),
        ([fr_en, pivotmt.backwards(Fake("de-en", device))], "synthetic", "put it before a leg"),
        ([fr_en, Fake("en-de", device, fails_at=".")], "synthetic", "passed its teacher's checks"),
    ]:
        with pytest.raises(InputError, match=message):
            pivotmt.pivot([path], strategy, settings=quick_for(strategy))
    with pytest.raises(InputError, match="mono would have no effect on cascade"):
        pivotmt.pivot([[fr_en, en_de]], "cascade", mono=[[GERMAN]])


def test_a_stopped_command_resumes_and_leaves_no_text(en_de, device, tmp_path, monkeypatch):
    teacher = pivotmt.pivot([[leg("en-fr", 3, device)]], "cascade")  # it has no table of its own
    teacher.save(tmp_path / "en-fr")
    en_de.save(tmp_path / "en-de")
    asked, search = [], type(teacher).search

    def stopping(self, segments, n, query):
        asked.append([segment.text for segment in segments])
        if len(asked) == 3:
            raise InputError("stopped")
        return search(self, segments, n, query)

    monkeypatch.setattr(type(teacher), "search", stopping)
    monkeypatch.setattr(teacher_cache, "CHUNK", 20)
    monkeypatch.chdir(tmp_path)
    mono = write(tmp_path / "mono", sentences("de", 20, 5))
    command = ["pivot", "--path", "backwards:en-fr", "en-de", "--mono", mono, "-o", "out", "--device", str(device)]
    command += [word for setting in QUICK for word in ("--set", setting)]
    assert run_command(command) != 0
    (folder,) = (tmp_path / "out.pivotmt-checkpoints").iterdir()
    whole, damaged = folder.iterdir()
    assert folder.stat().st_mode & 0o077 == 0
    damaged.write_text(damaged.read_text().replace(".", "!"))
    kept = json.loads(whole.read_text())
    assert run_command(command) == 0
    again = {line for lines in asked[3:] for line in lines}
    assert len({*asked[0], *asked[1]} - again) == len(kept) and set(asked[2]) <= again
    assert not folder.parent.exists()
    assert pivotmt.load("out", str(device)).translate([FRENCH]) == [GERMAN]


def test_teachers_do_not_share_their_work(en_de, device, tmp_path):
    def german(teacher):
        with teacher_cache.kept_in(tmp_path):
            return teacher_cache.TeacherCache(teacher, Beam.of("fast")).translate(["Big horse."])

    other = leg("en-de", 2, device, without="horse")
    assert [german(pivotmt.pivot([[own]], "cascade")) for own in (en_de, other)] == [["Groß pferd."], ["Groß horse."]]
    assert [german(Fake("en-de", device, fails_at=word)) for word in ("?", "horse")] == [["Groß pferd."], [""]]
