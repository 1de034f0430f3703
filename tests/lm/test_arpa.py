import gzip
import random

import pytest

from pivotmt.errors import InputError
from pivotmt.lm import LMSettings, estimate, read_arpa, write_arpa
from pivotmt.text.escaping import escape, unescape
from pivotmt.text.tables import block_reader
from pivotmt.text.vocabulary import Text
from tests.lm import reference_lm
from tests.lm.reference_lm import kneser_ney, parse_arpa, random_sentences, sentence_scores, stepped_scores, word_scores

TRAINING = random_sentences(0, 120, words=8)
SENTENCES = TRAINING[:30] + random_sentences(1, 40)
ODD_WORDS = ["<s>", "</s>", "<unk>", "<UNK>", "&lt;s&gt;", "&amp;lt;s&amp;gt;", "l'", "l&apos;", "|||", "\\end\\", "-1"]
SMALL = """\\data\\
ngram 1=4
ngram 2=2

\\1-grams:
-99\t<s>\t-0.5
-1\t</s>
-2\t<unk>
-0.25\ta\t-0.125

\\2-grams:
-0.5\t<s> a
-0.75\ta </s>

\\end\\
"""


def read(text, folder, device, **options):
    (folder / "in.arpa").write_bytes(text.encode())
    return read_arpa(folder / "in.arpa", device, **options)


def pruned(order, seed, keep_contexts):
    """A model without <unk> that has lost n-grams at random, suffixes of others among them."""
    rng, model, needed = random.Random(seed), {}, set()
    for ngram, weights in sorted(kneser_ney(TRAINING, order).items(), key=lambda item: -len(item[0])):
        if ngram != ("<unk>",) and (len(ngram) == 1 or rng.random() < 0.6 or (keep_contexts and ngram in needed)):
            model[ngram] = weights
            needed.add(ngram[:-1])
    return model


@pytest.mark.parametrize("order", range(1, 7))
def test_written_files_hold_the_reference_estimates_and_read_back(order, device, tmp_path, monkeypatch):
    monkeypatch.setattr(block_reader, "BLOCK_BYTES", 1000)
    lm = estimate(Text.from_tokens(TRAINING, device), LMSettings(order))
    write_arpa(lm, tmp_path / "lm.arpa.gz")
    written = parse_arpa(gzip.decompress((tmp_path / "lm.arpa.gz").read_bytes()).decode())
    assert written == {ngram: pytest.approx(pair, abs=2e-5) for ngram, pair in kneser_ney(TRAINING, order).items()}
    again = read_arpa(tmp_path / "lm.arpa.gz", device)
    assert sentence_scores(again, SENTENCES) == pytest.approx(sentence_scores(lm, SENTENCES), abs=1e-4)


@pytest.mark.parametrize("order", range(2, 7))
@pytest.mark.parametrize("keep_contexts", [True, False])
def test_pruned_files_back_off_as_defined(order, keep_contexts, device, tmp_path):
    model = pruned(order, order, keep_contexts)
    lm = read(reference_lm.arpa_text(model), tmp_path, device)
    expected = [word_scores(model, sentence) for sentence in SENTENCES]
    assert stepped_scores(lm, SENTENCES) == pytest.approx([score for row in expected for score in row], abs=1e-4)
    write_arpa(lm, tmp_path / "out.arpa")
    for version in (lm, read_arpa(tmp_path / "out.arpa", device)):
        assert sentence_scores(version, SENTENCES) == pytest.approx(list(map(sum, expected)), abs=1e-3)


@pytest.mark.parametrize("order", range(2, 7))
def test_kenlm_gives_the_same_scores(order, device, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    punctuated = [["l'", "w0", "&", "[", '"', "|"], ["l&apos;", "w1"]]
    ours = estimate(Text.from_tokens([*TRAINING, *punctuated, ODD_WORDS], device), LMSettings(order))
    write_arpa(ours, tmp_path / "ours.arpa")
    theirs = read(reference_lm.arpa_text(pruned(order, 0, keep_contexts=True)), tmp_path, device)
    config = kenlm.Config()
    config.show_progress = False
    for lm, name in ((ours, "ours.arpa"), (theirs, "in.arpa")):
        peer = kenlm.Model(str(tmp_path / name), config)
        expected = [peer.score(" ".join(sentence)) for sentence in SENTENCES + punctuated]
        assert sentence_scores(lm, SENTENCES + punctuated) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("moses", [False, True])
def test_no_word_is_reserved(moses, device, tmp_path):
    sentences = [ODD_WORDS[start:] for start in range(len(ODD_WORDS))]
    lm = estimate(Text.from_tokens(sentences, device), LMSettings(3))
    write_arpa(lm, tmp_path / "lm.arpa", moses=moses)
    again = read_arpa(tmp_path / "lm.arpa", device, moses=moses)
    assert again.vocabulary.words == lm.vocabulary.words
    assert sentence_scores(again, sentences) == pytest.approx(sentence_scores(lm, sentences), abs=1e-4)
    written = parse_arpa((tmp_path / "lm.arpa").read_text())
    assert ("&lt;s&gt;", "&lt;/s&gt;", "&lt;unk&gt;") in written
    assert (("|||",) in written) != moses


def test_escaping_is_that_of_moses():
    assert escape("&|<>'\"[]&lt;") == "&amp;&#124;&lt;&gt;&apos;&quot;&#91;&#93;&amp;lt;"
    assert unescape("&bar;&bra;&ket;&amp;lt;&nbsp;&") == "|[]&lt;&nbsp;&"
    assert [unescape(escape(word)) for word in ODD_WORDS] == ODD_WORDS


def test_of_two_spellings_moses_uses_the_escaped_one(device, tmp_path):
    text = SMALL.replace("1=4", "1=6").replace("-2\t<unk>", "-2\t<unk>\n-3\t'\n-4\t&apos;")
    assert sentence_scores(read(text, tmp_path, device, moses=True), [["'"]]) == pytest.approx([-5.5])
    assert sentence_scores(read(text, tmp_path, device), [["'"], ["&apos;"]]) == pytest.approx([-4.5, -5.5])


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        "\ufeff" + SMALL.replace("\n", "\r\n").rstrip(),
        "Made by some tool\n\n" + SMALL.replace("\t", "  ").replace("ngram 1=", "ngram  1 =  "),
        SMALL.replace("\n\n", "\n"),
        SMALL.replace("\n", " \n\n"),
        SMALL.replace("<unk>", "<UNK>").replace("-99", "-inf").replace("-0.25", "-2.5E-1"),
        SMALL.replace("a </s>", "a </s>\t-3"),
        SMALL.replace("2=2", "2=2\nngram 3=0").replace("\\end", "\\3-grams:\n\n\\end"),
    ],
)
def test_layouts_of_other_tools(text, device, tmp_path):
    scores = sentence_scores(read(text, tmp_path, device), [["a"], ["a", "a"], ["b"], []])
    assert scores == pytest.approx([-1.25, -1.625, -3.5, -1.5])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SMALL, "", "is not an ARPA file: it is empty"),
        ("\\data\\", "data", r"is not an ARPA file: it has no \\data\\ line"),
        ("\\data", "iARPA\n\n\\data", "is in IRSTLM's iARPA format"),
        ("-0.25", "-0_25", "line 9: '-0_25' is not a log probability"),
        ("1=4", "1=four", "line 2: expected 'ngram 1=COUNT'"),
        ("2=2", "3=2", "line 3: expected 'ngram 2=COUNT'"),
        ("2=2", "2=2" + "".join(f"\nngram {n}=0" for n in range(3, 8)), "line 8: use a model of order 6 or less"),
        ("1=4", "1=3", r"line 9: expected \\2-grams: but found '-0.25"),
        ("1=4", "1=5", r"line 11: \\2-grams: comes before all the 1-grams"),
        ("2=2", "2=99999999999999", r"line 15: \\end\\ comes before all the 2-grams"),
        ("-0.75\ta </s>\n\n\\end\\\n", "", "line 12: the file ends 1 short of its 2 2-grams"),
        ("\\end\\\n", "", r"line 14: expected \\end\\ but found the end of the file"),
        ("\\end\\\n", "\\end\\\n" + SMALL, "line 16: more text follows"),
        ("-0.25", "-0,25", "line 9: '-0,25' is not a log probability"),
        ("-0.125", "nan", "line 9: 'nan' is not"),
        ("-0.125", "inf", "line 9: 'inf' is not"),
        ("-0.75", "0.75", "line 13: the log probability 0.75 is above zero"),
        ("a </s>", "a", "line 13: expected a probability, a 2-gram"),
        ("a </s>", "a b", "line 13: 'b' is not among the unigrams"),
        ("a </s>", "<s> a", "line 13: this n-gram is listed twice"),
        ("<unk>", "a", "line 9: 'a' is listed twice"),
        ("</s>", "b", "has no unigram </s>"),
    ],
)
def test_damage_is_named_with_its_line(old, new, message, device, tmp_path):
    with pytest.raises(InputError, match=rf"in\.arpa,? {message}"):
        read(SMALL.replace(old, new), tmp_path, device)
