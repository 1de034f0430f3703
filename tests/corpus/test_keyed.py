"""Text keyed by id or verse."""

import pytest

from pivotmt.errors import InputError
from tests.corpus.samples import pairs, read, write

USFM = r"""\id MRK a test
\h Marc
\ip Introduction.
\c 1
\s1 Titre
\p
\v 1 Le \w début|strong="G1"\w*\f + \fr 1:1 \ft Une note.\f*.
\s1 Autre titre
\q1 La suite.
\v 2-3 Deux et \add trois\add*.\x - \xt Mal 3\x*
\v 4a Quatre,
\v 4b encore.
\c 2
\d Dédicace
\p \v 1 Fin.
"""
VERSES = ["MRK 1:1 One.", "MRK 1:2 Two.", "MRK 1:3 Three.", "MRK 1:4 Four.", "MRK 2:1 End."]
JOINED = [
    ("Le début. La suite.", "One."),
    ("Deux et trois.", "Two. Three."),
    ("Quatre, encore.", "Four."),
    ("Fin.", "End."),
]


def test_usfm_is_joined_with_any_keyed_text(tmp_path):
    french = write(tmp_path / "41MRK.SFM", "\ufeff" + USFM.replace("\n", "\r\n"))
    assert pairs(french, write(tmp_path / "en.txt", ["A title", "", *VERSES[::-1]])) == JOINED
    rows = [",".join([verse[:3], verse[4], verse[6], verse[8:]]) for verse in VERSES]
    assert pairs(french, write(tmp_path / "en.csv", ["Book,Chapter,Verse,Text", *rows])) == JOINED
    write(tmp_path / "vref.txt", [verse[:7] for verse in VERSES])
    assert pairs(french, write(tmp_path / "en.txt", ["One.", "Two. Three.", "<range>", "Four.", "End."])) == JOINED


@pytest.mark.parametrize(("old", "new"), [(" ", "\xa0"), ("\n", "\r")])
def test_other_spaces_and_line_ends(tmp_path, old, new):
    english = "\n".join(VERSES).replace(old, new)
    assert pairs(write(tmp_path / "a.usfm", USFM.replace(old, new)), write(tmp_path / "en", english)) == JOINED


def test_tables_of_ids_are_read_by_their_headings(tmp_path):
    french = write(tmp_path / "fr.csv", "Export\n\nTexte;ID;Note\nOuvrir;menu.open;x\nFermer;menu.close;\n")
    english = write(tmp_path / "en.tsv", "menu.close\tClose\nmenu.open\tOpen\n")
    assert pairs(french, english) == [("Ouvrir", "Open"), ("Fermer", "Close")]


def test_books_in_folders_pair_up_whatever_their_names(tmp_path):
    write(tmp_path / "a" / "41MRKfra.usfm", USFM)
    write(tmp_path / "b" / "mark.usfm", "\\id MRK\n\\c 2\n\\p\n\\v 1 End.\n")
    assert list(filter(all, pairs(tmp_path / "a", tmp_path / "b"))) == [("Fin.", "End.")]


def test_ranges_that_overlap_become_one_pair_and_a_gap_spoils_it(tmp_path):
    french = write(tmp_path / "fr", ["1 Kings 1:1-2 ab", "1 Kings 1:3 c", "1 Kings 1:4–5 de"])
    english = write(tmp_path / "en", ["1 Kings 1:1\tA", "1 Kings 1:2-3\tBC", "1 Kings 1:4\tD"])
    assert pairs(french, english) == [("ab c", "A BC"), ("de", "")]


def test_vref_files_join_their_ranges(tmp_path):
    french = write(tmp_path / "fr", ["ab", "<range>", "c", "", "e", "fg", "<range>"])
    english = write(tmp_path / "en", ["A", "BC", "<range>", "", "", "F", "G"])
    (part,) = read(french, english)
    assert (part.source, part.target, part.numbers) == (["ab c", "e", "fg"], ["A BC", "", "F G"], [1, 5, 6])


def test_a_psalm_whose_title_is_a_verse_on_one_side(tmp_path):
    lengths = [30, 8, 50, 12, 70, 20, 45]
    french = write(tmp_path / "fr", [f"PSA 3:{verse} {'f' * size}" for verse, size in enumerate([25, *lengths], 1)])
    english = write(tmp_path / "en", [f"PSA 3:{verse} {'e' * size}" for verse, size in enumerate(lengths, 1)])
    assert [tuple(map(len, pair)) for pair in pairs(french, english)] == [(25, 0), *zip(lengths, lengths, strict=True)]
    shorter = write(
        tmp_path / "en", [f"PSA 3:{verse} {'e' * size}" for verse, size in enumerate([25, *lengths[:-1]], 1)]
    )
    assert pairs(french, shorter)[0] == ("f" * 25, "e" * 25)


def test_ids_are_matched_in_any_order_and_a_repeated_one_is_left_out(tmp_path):
    french = write(tmp_path / "fr.txt", ["s-1\tun", "s-2\tdeux", "s-3\ttrois", "s-4\tquatre", "s-4\tautre"])
    english = write(tmp_path / "en.txt", ["s-2\ttwo", "s-1\tone", "s-4\tfour"])
    assert pairs(french, english) == [("un", "one"), ("deux", "two"), ("trois", ""), ("", "four")]


def test_aligned_lines_that_only_resemble_keys_stay_whole(tmp_path):
    french, english = ["Départ 10:30 à Lyon", "Arrivée 11:45 à Nice"], ["Leave 10:30 from Lyon", "Reach 11:45 Nice"]
    paths = write(tmp_path / "fr", french), write(tmp_path / "en", english)
    assert pairs(*paths) == list(zip(french, english, strict=True))
    with pytest.raises(InputError, match="share no id or verse"):
        read(*paths, format="keyed")
    contents = [f"Article {number}:1 Text" for number in range(60)] + ["Text"] * 60
    assert len(pairs(write(tmp_path / "fr", contents), write(tmp_path / "en", contents))) == 120
