"""SubRip and WebVTT."""

import pytest

from pivotmt.documents.formats import format_of
from pivotmt.documents.sources import Source
from pivotmt.errors import InputError
from pivotmt.translator.results import Translation
from tests.documents.rewriting import backwards, read, unchanged, written

SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>Le chat
dort</i>

2
00:00:02,100 --> 00:00:03,000 X1:40
<i>dans la maison.</i>

3
00:00:03,100 --> 00:00:04,000
- Oui
- Tom & <b>Léa</b>

4
00:01:00,000 --> 00:01:01,000
Plus tard
"""
VTT = """WEBVTT
Language: en

STYLE
::cue { color: red }

NOTE une remarque

intro
00:01.000 --> 00:02.000 align:start
<v Ann>Tom &amp; le <00:01.500>chat</v>

00:02.000 --> 00:03.000
<v Bob>le chien
"""


@pytest.mark.parametrize(
    ("name", "cues", "texts"),
    [
        ("a.srt", SRT, ["Le chat dort dans la maison.", "Oui", "Tom & Léa", "Plus tard"]),
        ("a.vtt", VTT, ["Tom & le chat", "le chien"]),
    ],
)
def test_sentences_run_over_cues_until_a_pause_or_another_speaker(tmp_path, name, cues, texts):
    blocks, path = read(tmp_path / name, cues.replace("\n", "\r\n")), str(tmp_path / name)
    assert [segment.text for segment in blocks[0].segments] == texts
    assert [passage.text for passage in format_of(path).passages(Source(path))] == texts
    assert written(blocks, unchanged) == cues


CUES = "1\n00:00:01,000 --> 00:00:02,000\n{}\n\n2\n00:00:02,000 --> 00:00:03,000\n{}\n"


def test_times_stay_in_order_and_every_cue_gets_words(tmp_path):
    blocks = read(tmp_path / "a.srt", CUES.format("<i>a b</i>", "c <b>d e</b>"))
    assert written(blocks, backwards) == CUES.format("<i><b>e d</b> c b</i>", "a")


@pytest.mark.parametrize(
    ("text", "place", "expected"),
    [("x y , z", 3, ("x\ny ,", "z")), ("x y", 0, ("x", "y")), ("猫が寝る。", 2, ("猫\nが寝", "る。"))],
)
def test_a_translation_is_cut_only_where_a_line_may_end(tmp_path, text, place, expected):
    def translate(segment):
        points = tuple(span._replace(start=place, end=place) for span in segment.paired)
        return Translation(text, 0.0, (), (), paired=points)

    assert written(read(tmp_path / "a.srt", CUES.format("a\nb", "c.")), translate) == CUES.format(*expected)


@pytest.mark.parametrize(
    ("cues", "cause"),
    [("Le chat", "no cues"), (SRT.replace("00:00:02,100", "00:"), "line 7"), (SRT + "\n5\nFin", "line 19")],
)
def test_damage_is_named(tmp_path, cues, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path / "a.srt", cues)


def test_a_cues_lines_keep_their_proportions(tmp_path):
    blocks = read(tmp_path / "a.srt", CUES.format("a b c\nd e f", "- g"))
    assert written(blocks, backwards) == CUES.format("f e d\nc b a", "- g")
