import dataclasses
import random
import re

import pytest

import pivotmt
from pivotmt.settings.beam import Beam
from pivotmt.translator.contract import Capability, Query
from pivotmt.translator.links import composed, placed
from pivotmt.translator.segments import Fixed, Link, Paired, Segment
from tests.experiment.toy import NAMED_STRATEGIES, quick_for
from tests.translator.conftest import WordForWord, segment, sentences, shown

SMALL = {"nbest": {"strategy.size": 4, "strategy.pivot_texts": 2}, "consensus": {"strategy.systems": "[cascade]"}}


def linked(line, translation):
    return [(translation.text[a:b], line[c:d]) for a, b, c, d in translation.links]


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("Chat [petit] voit chien ici.", "[Small] cat sees dog here."),
        ("[Chat] [petit] voit chien ici.", "[Small] [cat] sees dog here."),
        ("[[Chat] petit] voit [chien ici].", "[Small [cat]] sees [dog here]."),
        ("[Chat petit voit chien ici.]", "[Small cat sees dog here.]"),
        ("Chat petit[] voit chien ici.[]", "Small[] cat sees dog here.[]"),
        ("[]Chat petit voit ch[ie]n ici.", "[]Small cat sees [dog] here."),
        ("Chat petit voit H[2]O ici.", "Small cat sees H[2]O here."),
        ("Chat petit voit `chien` ici.", "Small cat sees `chien` here."),
        ("Chat petit voit [`f(x).  Y`] ici.", "Small cat sees [`f(x).  Y`] here."),
        ("Chat petit voit (`-x’`) ici.", "Small cat sees (`-x’`) here."),
        (
            "Chat petit voit [chien ici. Chat grand] aime chien ici.",
            "Small cat sees [dog here. Big cat] loves dog here.",
        ),
        ("[]", "[]"),
    ],
)
def test_spans_follow_their_words(legs, marked, expected):
    found, plain = legs["fr-en"].translate_segments([segment(marked), segment("Chat petit voit chien ici.")])
    assert (shown(found), shown(plain)) == (expected, "Small cat sees dog here.")


def test_what_a_span_holds_stays_together(legs):
    """Unmarked, the noun would go between the adjective and the verb."""
    beam = dataclasses.replace(Beam.of("default"), memory=False)
    (found,) = legs["fr-en"].translate_segments([segment("Chat [petit voit chien] ici.")], beam)
    assert sorted(re.search(r"\[(.*)\]", shown(found).lower())[1].split()) == ["dog", "sees", "small"]


def test_a_span_without_links_leaves_its_sibling_its_word():
    found = placed(segment("[L'][eau] coule"), "Water flows", [Link(0, 5, 2, 5), Link(6, 11, 6, 11)], ())
    assert found[1] == Paired(0, 5)


@pytest.mark.parametrize(
    "bad",
    [
        "chat",
        Segment("chat", (Fixed(2, 2),)),
        Segment("chat", (Fixed(0, 3), Fixed(2, 4))),
        Segment("chat", (Fixed(0, 4, "cat"),)),
        Segment("chat", paired=(Paired(0, 4, 0),)),
        Segment("chat", paired=(Paired(0, 9),)),
    ],
)
def test_impossible_spans_are_refused(bad):
    with pytest.raises(pivotmt.InputError, match="segment 2"):
        WordForWord("fr", "en").translate_segments([Segment("chat"), bad])


def test_links_count_the_characters_as_they_were_given(legs):
    line = "  Chat\xa0pe\xadtit voit Zoe\u0308 \u0958 ici ."
    (found,) = legs["fr-en"].translate_in_detail([line])
    assert dict(linked(line, found)) == {
        **{"Small": "pe\xadtit", "cat": "Chat", "sees": "voit", "here": "ici", ".": "."},
        **{"Zoë": "Zoe\u0308", "\u0915\u093c": "\u0958"},
    }


@pytest.mark.parametrize("seed", range(20))
def test_composed_links_are_those_that_meet(seed):
    rng = random.Random(seed)

    def links():
        starts = [(rng.randrange(9), rng.randrange(9)) for _ in range(6)]
        return sorted(Link(a, a + rng.randint(1, 4), b, b + rng.randint(1, 4)) for a, b in starts)

    first, second = links(), links()
    meeting = {(*b[:2], *a[2:]) for a in first for b in second if set(range(*a[:2])) & set(range(*b[2:]))}
    assert composed(first, second) == tuple(sorted(meeting))


def random_marks(rng, words):
    if len(words) == 1:
        inner = f"`{rng.choice([words[0], 'a.b()', '%s'])}`" if rng.random() < 0.2 else words[0]
    else:
        cut = rng.randrange(1, len(words))
        inner = random_marks(rng, words[:cut]) + rng.choice([" ", " ", " []", ", "]) + random_marks(rng, words[cut:])
    return f"[{inner}]" if rng.random() < 0.3 else inner


def check_random_spans(model):
    rng = random.Random(0)
    lines = sentences("fr", 60, "spans")
    segments = [segment(random_marks(rng, f"{a} {b}".split())) for a, b in zip(lines[::2], lines[1::2], strict=True)]
    for own, found in zip(segments, model.lists(segments, 3, Query(Beam.of("fast"))), strict=True):
        for each in found:
            assert [each.text[a:b] for a, b, *_ in each.fixed] == [own.text[a:b] for a, b, *_ in own.fixed]
            assert each.text.count("a.b()") == own.text.count("a.b()")
            assert [span.parent for span in each.paired] == [span.parent for span in own.paired]
            for before, after in zip(own.fixed, each.fixed, strict=True):
                holding = [(a, b) for a, b in zip(own.paired, each.paired, strict=True) if a[:2] == before[:2]]
                assert all(b.start <= after.start and after.end <= b.end for _, b in holding)
            assert re.sub(r"[\[\]`]", "", shown(each)) == each.text
            assert not re.search(r"[\[\]]", "".join(shown(each).split("`")[1::2]))


@pytest.mark.parametrize("strategy", NAMED_STRATEGIES)
def test_every_strategy_honours_spans_and_gives_links(legs, strategy):
    paths = [[legs["fr-en"], legs["en-de"]], [legs["fr-es"], legs["es-de"]]][: 1 if strategy == "cascade" else 2]
    model = pivotmt.pivot(paths, strategy, settings=quick_for(strategy) | SMALL.get(strategy, {}))
    check_random_spans(model)
    line = "Chat petit voit chien ici."
    assert {("Klein", "petit"), ("katze", "Chat")} <= set(linked(line, model.translate_in_detail([line])[0]))
    (found,) = model.with_glossary({"chien": "Wauwau"}).translate_segments(
        [segment("Chat [petit] voit [chien] `ici`.")]
    )
    assert shown(found) == "[Klein] katze sieht [Wauwau] `ici`."


@pytest.mark.parametrize("careless", [False, True])
def test_a_text_only_leg_honours_spans(careless):
    model = WordForWord("fr", "en", careless=careless)
    check_random_spans(model)
    (found,) = model.with_glossary({"chien": "Fido"}).translate_segments([segment("[Chat] voit [`chat` chien] ici.")])
    assert shown(found) == "[Cat] sees [`chat` Fido] here."
    assert model.translate(["", "Chat."]) == ["", "Cat."]


@pytest.mark.parametrize("strategy", NAMED_STRATEGIES)
@pytest.mark.parametrize("place", [0, 1])
def test_a_text_only_leg_passes_through_every_strategy_that_needs_no_table(legs, strategy, place, device):
    path = [legs["fr-es"], legs["es-de"]]
    plain = WordForWord(path[place].source, path[place].target, device)
    path[place] = plain
    paths = [path, [legs["fr-en"], legs["en-de"]]][: 1 if strategy == "cascade" else 2]
    dev = [[f"{line} {line}" for line in sentences(language, 10, "dev")] for language in ("fr", "de")]  # unseen
    settings = quick_for(strategy) | SMALL.get(strategy, {})
    if strategy in ("triangulate", "phrase-fallback"):
        with pytest.raises(pivotmt.InputError, match="is a text-only model"):
            pivotmt.pivot(paths, strategy, dev=dev, settings=settings)
        return
    model = pivotmt.pivot(paths, strategy, dev=None if strategy == "cascade" else dev, settings=settings)
    teaches = strategy in ("combined", "synthetic")
    assert (plain not in model.leaves) == model.can(Capability.TABLE) == teaches and model.describe()["target"] == "de"
    check_random_spans(model)
    glossed = model.with_glossary({"chien": "Wauwau"})
    assert sorted(glossed.translate(["Chat petit voit chien ici."])[0].lower().split()) == [
        *("hier.", "katze", "klein", "sieht", "wauwau")
    ]
    assert all("Wauwau" in each.text for each in glossed.nbest(["Chat petit voit chien ici."], 3)[0])
