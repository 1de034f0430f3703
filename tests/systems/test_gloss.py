import pytest

import pivotmt
from pivotmt import InputError
from pivotmt.corpus.holding_out import Corpus
from pivotmt.settings import build, load_config
from pivotmt.systems.phrase.gloss import build_gloss
from pivotmt.systems.phrase.settings import TrainingSettings

TERMS = [
    ("pomme", "fruit of the apple tree"),
    ("pomme", "apple"),
    ("pomme de terre", "potato"),
    ("de", "from"),
    ("de", "of"),
    ("de", "of"),
    ("terre", "earth"),
    ("Londres", "London"),
    ("rouge", ""),
]


def gloss(terms, device, source="fr", target="en"):
    corpus = Corpus("terms", *zip(*terms, strict=True))
    return build_gloss(source, target, [corpus], build(TrainingSettings, load_config(None)), device)


def test_the_longest_terms_are_replaced_in_order_and_the_rest_is_copied(device, tmp_path):
    gloss(TERMS, device).save(tmp_path)
    model = pivotmt.load(tmp_path, str(device))
    lines = ["Pomme de terre de Londres, pomme rouge de Zoé.", ""]
    assert model.translate(lines) == ["Potato of London, apple rouge of Zoé.", ""]
    assert model.explain(lines)[0].unknown == (",", "rouge", "zoé", ".")
    assert [each.text for each in model.nbest(["pomme de terre"], 5)[0]] == ["potato"]
    assert (model.describe()["kind"], model.look_up("terre")[0]["target"]) == ("gloss", "earth")


def test_a_gloss_can_be_a_leg_but_has_no_table_to_join(device):
    legs = [gloss(TERMS, device), gloss([("potato", "Kartoffel")], device, "en", "de")]
    assert pivotmt.pivot([legs], "cascade").translate(["pomme de terre"]) == ["Kartoffel"]
    with pytest.raises(InputError, match="fr-en is a gloss"):
        pivotmt.pivot([legs], "combined")


def test_sentences_are_no_terms(device):
    with pytest.raises(InputError, match="a gloss needs terms"):
        gloss([("un deux trois quatre cinq six sept huit", "too long")], device)
