import csv
from xml.etree import ElementTree

import pytest
import torch

from pivotmt.align import AlignedText, Picture, write_lexicon
from pivotmt.align.word_pairs import WordPair
from pivotmt.errors import InputError
from pivotmt.tensors.ragged import Ragged
from pivotmt.text.vocabulary import Text

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def aligned(device):
    source = Text.from_tokens([["not", "go"], [], ["go", "go", "not"]], device)
    target = Text.from_tokens([["ne", "va", "pas"], ["va"], ["va", "pas"]], device)
    links = Ragged.from_lists([[(0, 0), (0, 2), (1, 1)], [], [(1, 0), (2, 1)]], device, torch.int16)
    posteriors = torch.tensor([1, 1, 1, 0.5, 0.75], device=device)
    return AlignedText(links, posteriors, torch.zeros(3, device=device), source, target)


def test_lexicon(aligned):
    two_thirds = pytest.approx(2 / 3)
    assert aligned.lexicon() == [
        ("go", "va", 2, two_thirds, two_thirds),
        ("not", "pas", 2, two_thirds, 1),
        ("not", "ne", 1, pytest.approx(1 / 3), 1),
    ]


def test_no_cell_of_a_lexicon_is_a_formula_and_every_word_can_be_read_back(tmp_path):
    words = ["=1+1", "-", "+3", "@home", "'tis", '"', '"=1"', "a,=1", "été"]
    write_lexicon(tmp_path / "lexicon.tsv", [WordPair(word, word, 2, 0.5, 1 / 3) for word in words])
    with (tmp_path / "lexicon.tsv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file, "excel-tab")
    assert header == ["source", "target", "links", "target_given_source", "source_given_target"]
    assert rows[0] == ["'=1+1", "'=1+1", "2", "0.5", "0.3333"]
    assert not any(cell[0] in "=+-@" for row in rows for cell in row)
    assert [row[1].removeprefix("'") for row in rows] == words


def test_the_picture_of_a_pair(aligned):
    assert aligned.picture(2) == Picture(["go", "go", "not"], ["va", "pas"], [(1, 0, 0.5), (2, 1, 0.75)])
    root = ElementTree.fromstring(aligned.picture(2)._repr_svg_())
    assert [title.text for title in root.iter(SVG + "title")] == ["1-0 go / va: 0.500", "2-1 not / pas: 0.750"]
    assert not list(ElementTree.fromstring(aligned.picture(1).svg()).iter(SVG + "title"))
    with pytest.raises(InputError, match="from 0 to 2"):
        aligned.picture(3)


def test_any_word_is_drawn_as_text():
    root = ElementTree.fromstring(Picture(["<b>&amp;", "a\x01"], ["שלום!", "x" * 99], [(0, 0, 1.0)]).svg())
    labels = [text.text for text in root.iter(SVG + "text")][::2]
    assert labels == ["<b>&amp;", "a\ufffd", "\u2068שלום!\u2069", "x" * 29 + "…"]
