import pytest

import pivotmt
from tests.translator.conftest import SETTINGS, sentences

SURNAMES = ["Dupont", "Martin", "Durand", "Moreau", "Lefort"]
MORE = [
    *((f"Chat voit M. {name} ici.", f"Cat sees Mr {name} here.") for name in SURNAMES),
    *((f"Chat voit Mme {name} ici.", f"Cat sees Mrs {name} here.") for name in SURNAMES),
    *[("Chat voit Allemagne ici.", "Cat sees Germany here."), ("Chien aime Allemagne.", "Dog loves Germany.")] * 4,
    *[("Chien a chat.", "Dog has cat."), ("Cheval a oiseau.", "Horse has bird.")] * 9,
    ("Chat voit Jesaia ici.", "Cat sees Jeshaiah here."),
    ("Chien suit Ahiram ici.", "Dog follows Shupham here."),
    *[("Chat voit Mme Lindholm ici.", "Cat sees Mrs Lindhom here.")] * 3,
    ("Chien aime Lindholm.", "Dog loves Lindholm."),
    ("Chat voit Mme McNair ici.", "Cat sees Mrs Smith here."),
]


@pytest.fixture(scope="module")
def pair(device):
    corpus = [
        [*sentences(code, 200, "names"), *(each[side] for each in MORE)] for side, code in enumerate(["fr", "en"])
    ]
    return pivotmt.train("fr", "en", [corpus], tune=False, device=str(device), settings=SETTINGS)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("Chien voit M. Petit ici.", "Dog sees Mr Petit here."),
        ("Chien voit Mme Petit Cheval ici.", "Dog sees Mrs Petit Cheval here."),
        ("Chien voit M. Ici Cheval.", "Dog sees Mr Ici Cheval."),
        ("Chien voit Mme Lindholm ici.", "Dog sees Mrs Lindholm here."),
        ("Chien voit Mme McNair ici.", "Dog sees Mrs McNair here."),
        ("Zoé Petit", "Zoé Petit"),
        ("Chien voit Jeune souvent.", "Dog sees Jeune often."),
        ("Chien voit Allemagne ici.", "Dog sees Germany here."),
        ("Chien voit Jesaia ici.", "Dog sees Jeshaiah here."),
        ("Chat voit Ahiram ici.", "Cat sees Ahiram here."),
        ("Chat voit oiseau A ici.", "Cat sees bird A here."),
        ("Chien Voit Cheval Souvent", "Dog sees horse often"),
        ("CHIEN VOIT CHEVAL", "DOG SEES HORSE"),
    ],
)
def test_names_are_copied_or_spelt_as_in_the_corpus(pair, line, expected):
    assert pair.translate([line]) == [expected]


def test_a_title_stays_one_in_a_table_that_has_another_legs_names(device):
    def leg(source, target, surnames, frames):
        sides = [
            [*sentences(code, 200, "names"), *(frame.format(name) for name in surnames)]
            for code, frame in zip((source, target), frames, strict=True)
        ]
        return pivotmt.train(source, target, [sides], tune=False, device=str(device), settings=SETTINGS)

    others = [f"Du{letter}ois" for letter in "bcdfglmn"]
    frames = {"fr": "Chat voit Mme {} ici.", "en": "Cat sees Mrs {} here.", "de": "Katze sieht Frau {} hier."}
    second = leg("en", "de", SURNAMES + others, (frames["en"], frames["de"]))
    paths = [[leg("fr", "en", names, (frames["fr"], frames["en"])), second] for names in (SURNAMES, others)]
    joined = pivotmt.pivot(paths, strategy="triangulate")
    assert "Frau Chat" in joined.translate(["chien voit Mme Chat ici."])[0]
