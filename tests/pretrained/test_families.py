"""Each family is prompted as its own documentation says, and then writes what transformers writes."""

import pytest
import torch

from pivotmt.errors import InputError
from pivotmt.systems.pretrained.families import FAMILIES, Description
from pivotmt.systems.pretrained.subwords import joined
from pivotmt.text.language_codes import nearest
from tests.pretrained import tiny

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.filterwarnings("ignore:Recommended")

LANGUAGES = "en", "de"
# The text before the source, the tokenizer's source language, and the forced first token.
USAGE = {
    "t5": ("translate English to German: ", None, None),
    "flan-t5": ("translate English to German: ", None, None),
    "madlad": ("<2de> ", None, None),
    "marian": ("", None, None),
    "marian-multi": (">>deu<< ", None, None),
    "m2m": ("", "en", "__de__"),
    "nllb": ("", "eng_Latn", "deu_Latn"),
}


@pytest.fixture
def on_the_cpu():
    with torch.device("cpu"):
        yield


@pytest.mark.usefixtures("on_the_cpu")
@pytest.mark.parametrize("kind", USAGE)
def test_output_and_scores_equal_those_of_transformers(kind):
    prompt, source, first = USAGE[kind]
    network, text, target = tiny.network(kind, "float32"), "the cat reads 12 books.", "die Katze schläft."
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny.folder(kind), **{"src_lang": source} if source else {})
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(tiny.folder(kind))
    given = tokenizer(prompt + text, return_tensors="pt")
    start = [model.config.decoder_start_token_id, *tokenizer.convert_tokens_to_ids([first] if first else [])]
    vocabulary = {number: token for token, number in tokenizer.get_vocab().items()}
    marks = {None, "<pad>", *network.special} - {"</s>", "<unk>"}
    hidden = [number for number in range(model.config.vocab_size) if vocabulary.get(number) in marks]
    ids = model.generate(**given, decoder_input_ids=torch.tensor([start]), max_new_tokens=12, suppress_tokens=hidden)
    expected = tokenizer.decode(ids[0, len(start) :], skip_special_tokens=True, clean_up_tokenization_spaces=False)

    pieces = [network.pieces(text), network.pieces("a dog")]
    (ours,), (other,) = network.generate(pieces, LANGUAGES, attention=True)
    assert ours.text[: ours.places[:12][-1][1]].replace("\ufffd", "").split() == expected.split()
    assert ours.text != other.text
    assert ours.attention.shape == (len(ours.places), len(pieces[0].tokens))

    if first:
        tokenizer.tgt_lang = first.strip("_")
    labels = tokenizer(text_target=target, return_tensors="pt").input_ids
    theirs = model(**given, labels=labels).logits[0]
    if kind.startswith("marian"):  # Marian itself has no <pad>
        theirs = theirs[:, :-1]
    theirs = theirs.log_softmax(1).gather(1, labels.T)[len(start) - 1 :, 0]
    ((places, values),) = network.log_probabilities(pieces[:1], [target], LANGUAGES)
    assert values == pytest.approx(theirs.tolist(), abs=2e-3)
    assert "".join(target[begin:end] for begin, end in places) == target.replace(" ", "")


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("nllb", "ceb ceb_Latn zh zho_Hans zh-TW zho_Hant pt-BR por_Latn fa pes_Arab prs prs_Arab ar arb_Arab"),
        ("nllb", "no nob_Latn sw swh_Latn tl tgl_Latn ace ace_Latn ace-Arab ace_Arab tw twi_Latn ak aka_Latn"),
        ("nllb", "ps pbt_Arab pbt pbt_Arab ff fuv_Latn"),
        ("m2m", "fra __fr__ DE-at __de__ nb __no__ nso __ns__ fil __tl__ ceb __ceb__"),
        ("marian-multi", "nl >>nld<< ger >>deu<<"),
    ],
)
def test_our_codes_find_the_models_own(kind, words):
    family, (codes, expected) = tiny.network(kind, "float32").family, (words.split()[::2], words.split()[1::2])
    assert [family.words("en", code)["target"] for code in codes] == expected


def test_a_region_is_preferred_and_another_script_is_refused():
    labels = ["pt_BR", "pt", "srp_Cyrl"]
    assert [nearest(labels, code) for code in ("por", "pt-br", "pt-AO", "sr", "sr-Latn", "")] == [
        *("pt", "pt_BR", "pt", "srp_Cyrl", None, None)
    ]


@pytest.mark.parametrize("kind", USAGE)
def test_only_some_families_translate_backwards(kind):
    assert tiny.network(kind, "float32").translates("de", "en") == (kind in ("flan-t5", "madlad", "m2m", "nllb"))


@pytest.mark.parametrize(
    ("card", "sources"),
    [
        ("* source languages: fr,es_AR\n", ["fr", "es_AR"]),
        ("* source language(s): fra spa\r\n", ["fra", "spa"]),
        ("", ["ca"]),
    ],
)
def test_a_marian_group_is_read_from_the_card_or_else_taken_from_the_user(card, sources):
    model = Description("opus-mt-roa-en", {}, {"source_lang": "roa", "target_lang": "en"}, card, [])
    family = FAMILIES["marian"](model, "ca", "de")
    assert (list(family.sources), list(family.targets)) == (sources, ["en"])


def test_a_t5_that_never_learned_to_translate_is_refused():
    with pytest.raises(InputError, match="names no translation task"):
        FAMILIES["t5"](Description("t5-v1_1-small", {}, {}, "", []), *LANGUAGES)


def test_subwords_join_into_one_line_with_whole_characters():
    text, places = joined(["▁", "a", "▁", "<0xC3>", "<0xA4>", "<0x0A>", "▁b", "▁"])
    assert (text, [text[start:end] for start, end in places]) == ("a ä b", ["", "a", "", "", "ä", "", "b", ""])
