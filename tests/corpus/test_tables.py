"""CSV, TSV and Excel files."""

import gzip

import openpyxl
import pytest

from pivotmt.errors import InputError
from pivotmt.text.tables.spreadsheets import tsv_row
from tests.corpus.samples import pairs, read, write

TERMS = [("été", "summer"), ("oui, merci", "yes, thanks"), ('un "mot"', 'a "word"')]
ROWS = 'été,summer\n"oui, merci","yes, thanks"\n"un ""mot""","a ""word"""\n'
SEMICOLONS = 'été;summer\noui, merci;yes, thanks\n"un ""mot""";"a ""word"""\n'
TABS = 'été\tsummer\noui, merci\tyes, thanks\nun "mot"\ta "word"\n'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", ROWS),
        ("a.CSV", "\ufeff" + ROWS.replace("\n", "\r\n").rstrip()),
        ("a.csv", ROWS.replace("\n", "\r")),
        ("a.csv", "fr,en\n" + ROWS),
        ("a.csv", "My terms,\n,\nFrançais (Canada),Anglais\n\n" + ROWS),
        ("a.csv", "Source,Target\n" + ROWS),
        ("a.csv", "French,Meaning\n" + ROWS),
        ("a.csv", ROWS.replace("\n", ",,\n")),
        ("a.csv", ROWS.replace('","', '" , "')),
        ("a.csv", ROWS.replace("oui, ", "oui,\n")),
        ("a.csv", SEMICOLONS),
        ("a.csv", "sep=;\n" + SEMICOLONS),
        ("a.tsv", TABS),
        ("a.txt", SEMICOLONS.replace(";", "\t")),
        ("a.tsv", "".join(f"{number}\t{a}\t{number + 7}\t{b}\n" for number, (a, b) in enumerate(TERMS))),
        ("a.tsv", "id\teng\tnote\tFR-ca\n" + "".join(f"x\t{b}\tnoun\t{a}\n" for a, b in TERMS)),
        ("terms_en-fr.tsv", "".join(f"{b}\t{a}\n" for a, b in TERMS)),
        ("a.fr-en", TABS.replace("\t", " ||| ")),
    ],
)
def test_a_term_list_reads_the_same_however_it_was_saved(tmp_path, name, text):
    assert pairs(write(tmp_path / name, text)) == TERMS


def test_compression_and_other_encodings(tmp_path):
    assert pairs(write(tmp_path / "a.csv.gz", gzip.compress(ROWS.encode()))) == TERMS
    path = write(tmp_path / "a.txt", TABS, "utf-16")
    assert pairs(path) == TERMS
    path = write(tmp_path / "a.txt", "été\tsummer\n", "cp1252")
    with pytest.raises(InputError, match=r"a.txt, line 1.*--encoding"):
        read(path)


def test_quotes_that_a_script_left_bare_swallow_no_rows(tmp_path):
    path = write(tmp_path / "a.tsv", '"Un\t"One\ndeux\ttwo\ntrois"\tthree"\n')
    assert pairs(path) == [('"Un', '"One'), ("deux", "two"), ('trois"', 'three"')]


def test_spaces_inside_a_quoted_cell_stay(tmp_path):
    assert pairs(write(tmp_path / "a.csv", '"""a"" ,b",c\n')) == [('"a" ,b', "c")]
    assert pairs(write(tmp_path / "a.csv", '"""a"" ,b" ,c\n')) == [('"a" ,b', "c")]


def test_a_word_that_is_also_a_code_is_no_heading(tmp_path):
    assert pairs(write(tmp_path / "a.csv", "dans,en\nchat,gato\n"), languages=("fr", "es"))[0] == ("dans", "en")
    assert pairs(write(tmp_path / "b.csv", "anglais,English\nchat,cat\n"))[0] == ("anglais", "English")


@pytest.mark.parametrize("columns", ["Mot,Gloss", "3,1", "C,A"])
def test_columns_can_be_chosen(tmp_path, columns):
    path = write(tmp_path / "a.csv", "Gloss,Class,Mot\ncat,noun,chat\n")
    assert pairs(path, columns=columns)[-1] == ("chat", "cat")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chat,cat,Katze\nchien,dog,Hund\n", "3 columns of text.*corpus.columns"),
        ("German,English\nKatze,cat\n", "row 1: the headings name de and en"),
        ("chat,cat\nchien,dog\noui, merci,yes, thanks\nvin,wine\n", "line 3: this row has 4 cells"),
        ('chat,cat\n"chien,dog\nvin,wine\n', "line 2: cannot read this row"),
        ("chat\nchien\noui, merci\n", "is not a table of two columns"),
        ("", "is empty"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / "a.csv", text))


def test_a_workbook_gives_its_sheets_of_terms(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Glossary"], [], ["English", "French"], ["summer", "été"], [12, "douze"], ["#N/A", "rien"]]:
        book.active.append(row)
    book.create_sheet("Notes").append(["made by", "me"])
    book.save(tmp_path / "a.xlsx")
    (part,) = read(tmp_path / "a.xlsx")
    assert (part.source, part.target) == (["été", "douze", "rien"], ["summer", "12", ""])
    assert part.place(0).endswith("a.xlsx, sheet Sheet, row 4")
    with pytest.raises(InputError, match="not an Excel workbook"):
        read(write(tmp_path / "b.xlsx", ROWS))


def test_written_cells_are_no_formulas_and_read_back(tmp_path):
    rows = [("=SUM(A1)", "- yes"), ("@home", "+1 day"), ('"=a" b', "\t=c\rd")]
    lines = list(map(tsv_row, rows))
    assert lines == ["'=SUM(A1)\t'- yes", "'@home\t'+1 day", '"""=a"" b"\t\'=c d']
    assert pairs(write(tmp_path / "a.tsv", lines)) == [*rows[:2], ('"=a" b', "=c d")]
    rows = [("'tis", "'=one"), ("＝two", "''so")]
    assert pairs(write(tmp_path / "b.tsv", list(map(tsv_row, rows)))) == rows
