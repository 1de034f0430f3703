import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotmt.bulk import layout
from pivotmt.bulk.markdown import markdown_blocks

LONG = "the harbour is small, and the harbour master is a man who has never been to sea in all of his long life."


def rewritten(text, change=str.upper, kind="auto", markdown=False):
    blocks = (markdown_blocks if markdown else layout.blocks_of)(text.split("\n")[:-1], kind)
    return "".join(layout.filled(slots, [change(slot.text) for slot in slots if slot.text]) for slots in blocks)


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


@pytest.mark.parametrize(
    "text",
    [
        "BEFORE\n````python\nx = y\n```\n\n````\n```inline``` AFTER\n",
        "---\nlang: fr\n---\n# TITLE\n",
        "---\nA RULE ABOVE\n",
        "SEE [THE REPORT](a/b_(c).pdf), ![A MAP](map.png) OR [THIS][key], AND RUN `git add`.\n\n[key]: ./there\n",
        "| THE NAME OF A COUNTRY | THE NUMBER OF MEMBERS |\n| :-- | --- |\n| <b>FRANCE</b> | OVER A FEW DOZEN. |\n",
        "- [x] VOTE[^note]\n\n[^note]: AT NOON\n",
        "+++\ntitle = 'x'\n+++\n# TITLE\n    code\n\n\tmore | code\nA LONG TEXT\n    GOES ON\n",
        "- ITEM\n\n    ITS TEXT\n\n      its code\n\n  1. INNER\n\n      ITS TEXT\n\nTEXT\n\n    code\n",
        "<!--\na note\n-->\nTEXT\n<script>\nx = y\n</script>\n$$\na = b\n$$\n$$ a $$\n<!-- a --> TEXT\n",
    ],
)
def test_markdown_syntax_is_copied(text):
    assert rewritten(text.lower(), kind="wrapped", markdown=True) == text


def test_emphasis_stays_around_its_words():
    text = "a **b c** d _e f_, *g* ~~h~~ i_j * k\n"
    assert rewritten(text, bracketed, markdown=True) == "[a] **[b c]** [d] _[e f]_, *[g]* ~~[h]~~ [i_j * k]\n"


def test_a_word_that_translates_an_elision_does_not_touch_the_link():
    assert rewritten("l'[eau](x)'s\n", lambda text: "w", markdown=True) == "w [w](x) w\n"


def test_long_documents_and_paragraphs_come_in_bounded_parts(monkeypatch):
    monkeypatch.setattr(layout, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(layout, "LONGEST_TEXT", 250)
    lines = ["  " + " ".join([LONG.replace("life", "lifetime")] * 30), "", *[LONG] * 30]
    blocks = list(layout.blocks_of(lines, "auto"))
    assert max(sum(len(slot.text) for slot in slots) for slots in blocks) <= 600
    assert all(slot.text.endswith(".") for slots in blocks for slot in slots if slot.text)
    text = "\n".join([*lines, ""])
    assert rewritten(text) == text.upper()


@pytest.mark.parametrize("kind", ["auto", "lines", "wrapped"])
@given(st.lists(st.text("aB1. \t>*`[]|\xa0", max_size=25), max_size=8))
def test_no_character_is_lost_or_repeated(kind, lines):
    text = "\n".join([*lines, ""])
    assert "".join(rewritten(text, str, kind, markdown=True).split()) == "".join(text.split())
