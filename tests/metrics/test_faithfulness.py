import pytest

from pivotmt.metrics.faithfulness import Original


def changed(source, reference, translation):
    return {kind: count for kind, count in Original([source], [[reference]]).check([translation])[1].items() if count}


@pytest.mark.parametrize(
    ("source", "reference", "translation"),
    [
        ("1,250.5 t", "1.250,5 t", "1 250,5 t"),
        ("1,250.5 t", "1,250.5 t", "1.250,5 t"),
        ("1,234,567", "1234567", "12,34,567"),
        ("1,250.5 t", "1,250.5 t", "١٬٢٥٠٫٥ t"),
        ("en 2000 15 pays", "in 2000, 15 states", "15 states in 2000"),
        ("2000-2006", "2000-2006", "from 2000 to 2006"),
        ("le 05/12/2020", "on 12/5/2020", "am 5.12.2020"),
        ("à 14 h 30", "at 2.30 p.m.", "at 14:30"),
        ("20 ans", "twenty years", "two decades"),
        ("vingt ans en 1999", "twenty years in 1999", "20 years in 1999"),
        ("le 1er, 500 EUR", "the 1st, EUR 500", "the 1st, EUR500"),
        ("à Londres", "in London", "in London"),
        ("avec Prodi", "with Prodi", "with prodi's"),
        ("avec Prodi", "mit Prodi", "Prodis"),
        ("avec Prodi", "with him", "with the president"),
        ("In Haus und in Hof", "In house and yard", "At home"),
        ("with Zoë", "和Zoë一起", "跟Zoe\u0308一起"),
        ("%s:%d", "%s:%d", "%s : %d"),
        ("{a} of {b}", "{a} de {b}", "{b} の {a}"),
        ("%s of %d", "%2$d の %1$s", "%2$d の %1$s"),
        ("<b>a</b> <i>b</i>", "<b>a</b> <i>b</i>", "<i>b</i> <b>a</b>"),
        ("_File", "_Fichier", "Fi_chier"),
        ("5 % de plus", "5% more", "5%more"),
        ("Prodi a 5 %s", "", "nothing"),
    ],
)
def test_no_false_alarm(source, reference, translation):
    assert changed(source, reference, translation) == {}


@pytest.mark.parametrize(
    ("source", "reference", "translation", "expected"),
    [
        ("12,5 t", "12.5 t", "125 t", {"numbers": 1}),
        ("3,5 t", "3.5 t", "5.3 t", {"numbers": 1}),
        ("3,05 t", "3.05 t", "3.5 t", {"numbers": 1}),
        ("5 t", "5 t", "5.7 t", {"numbers": 1}),
        ("20 ans", "twenty years", "30 years", {"numbers": 1}),
        ("de 1 à 1 000", "from 1 to 1,000", "from to", {"numbers": 2}),
        ("le rapport A5-0248", "report A5-0248", "report A5-0249", {"numbers": 1}),
        ("Bush voit Prodi", "Bush sees Prodi", "Shrub sees him", {"names": 2}),
        ("%1$s et {name}", "%1$s and {name}", "%2$s and {nom}", {"placeholders": 2}),
        ("voir `%s`", "see “%s”", "see", {"placeholders": 1}),
        ("%s", "%s", "%s %s", {"placeholders": 1}),
        ("rien", "nothing", "%d", {"placeholders": 1}),
        ("%s a %d", "%s has %d", "%d has %s", {"placeholders": 1}),
    ],
)
def test_changes_are_counted(source, reference, translation, expected):
    assert changed(source, reference, translation) == expected


def test_a_word_is_untranslated_only_if_no_person_writes_it():
    source = ["Le chat de Prodi a 5 ans, %(name)s", "la situation", "猫と", "sans référence"]
    references = ["Prodi's cat is 5, %(name)s", "how things stand", "a cat's situation", ""]
    original = Original(source, [references])
    assert original.check(references)[0] == 0
    assert original.check(["The Chat of Prodi a 5 years, %(name)s", "the situation", "猫 and", "sans"])[0] == 2 / 10
    assert original.check(source)[0] == 7 / 10


def test_any_reference_excuses_a_change():
    original = Original(["Prodi a 20 ans"], [["Prodi is 20"], ["He is twenty"]])
    assert original.check(["He is young"]) == (0, {"numbers": 0, "names": 0, "placeholders": 0})
