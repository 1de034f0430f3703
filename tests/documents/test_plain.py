import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotmt.documents.formats import plain
from pivotmt.text import paragraphs
from pivotmt.translator.results import Translation
from tests.documents.rewriting import read, written

LONG = "the harbour is small, and the harbour master is a man who has never been to sea in all of his long life."


def rewritten(text, change=str.upper, kind="auto"):
    blocks = plain.blocks_of(text.split("\n")[:-1], kind)
    return written(blocks, lambda segment: Translation(change(segment.text), 0.0, (), ()))


def bracketed(text):
    return f"[{text}]"


def test_all_but_the_text_is_kept():
    text = "\n\n# Title\n  \n\tOne. Two.\n  - an item\n  12) another\n> > quoted\n\n\n* * *\n<P>\n2024\n\x0cLast\n\n"
    assert rewritten(text, bracketed) == (
        "\n\n# [Title]\n  \n\t[One. Two.]\n  - [an item]\n  12) [another]\n> > [quoted]\n\n\n* * *\n<P>\n2024\n"
        "\x0c[Last]\n\n"
    )


def test_a_wrapped_paragraph_is_translated_whole_and_wrapped_again():
    def wrapped(text):
        paragraph = textwrap.fill(text, 40, initial_indent="    ", subsequent_indent=" ")
        return f"{text[:11]}\n\n{paragraph}\n\n\n{paragraph}\n"

    assert rewritten(wrapped(LONG)) == wrapped(LONG.upper())
    assert rewritten(wrapped(LONG), lambda text: str(len(text))) == f"11\n\n    {len(LONG)}\n\n\n    {len(LONG)}\n"
    assert rewritten(wrapped(LONG), bracketed, "lines").count("[") == 7


def test_items_and_rules_end_a_wrapped_paragraph_but_a_dash_does_not():
    text = (
        "The harbour master has three duties\n-----------------------------------\n"
        "The harbour master, who is an old man\n- and a wise one - has these duties:\n"
        "- to open the gate in the morning and\n  to count the boats that come in\n- to close it at night.\n"
    )
    assert rewritten(text, lambda text: str(len(text.split())), "wrapped") == f"6\n{'-' * 35}\n17\n- 15\n- 5\n"


def test_long_documents_and_paragraphs_come_in_bounded_parts(monkeypatch):
    monkeypatch.setattr(plain, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(paragraphs, "LONGEST_TEXT", 250)
    lines = ["  " + " ".join([LONG.replace("life", "lifetime")] * 30), "", *[LONG] * 30]
    blocks = list(plain.blocks_of(lines, "auto"))
    assert max(len(block.plain_text()) for block in blocks) <= 600
    assert all(segment.text.endswith(".") for block in blocks for segment in block.segments)
    text = "\n".join([*lines, ""])
    assert rewritten(text) == text.upper()


@pytest.mark.parametrize("kind", ["auto", "lines", "wrapped"])
@given(st.lists(st.text("aB1. \t>*`[]|\xa0", max_size=25), max_size=8))
def test_no_character_is_lost_or_repeated(kind, lines):
    text = "\n".join([*lines, ""])
    assert "".join(rewritten(text, str, kind).split()) == "".join(text.split())


def test_one_line_that_ends_like_a_statement_is_prose(tmp_path):
    assert written(read(tmp_path / "a.txt", "Vu le texte(CE);\nOui.\n")) == "VU LE TEXTE(CE);\nOUI.\n"
