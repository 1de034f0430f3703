import random

import pytest
import torch

from pivotmt import storage
from pivotmt.settings import group_settings
from pivotmt.text.patterns import normalize
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings

FRENCH = ["L'homme voit un homme.", "L' eau et une eau d'hiver, en hiver.", "Jusqu'ici, qu'il vienne ici."]
ENGLISH = ["The Council's view of the Council.", "A child's toy for a child.", "It's the king' s, says the king."]
UKRAINIAN = ["П'ять м'ячів у сім'ї.", "Об'єкт з'явився вчора."]
GLOTTAL = ["Wala' ko ana.", "Ang bata' nako.", "Ko ang 'adlaw sa pag'abot.", "Sa ko ug ko."]
TURKISH = ["Işık İstanbul'da kaldı.", "İstanbul ılık ve ışıklı."]
CHINESE = ["我们今天去学校。", "他们明天去北京，我们不去。", "学校有 3.5 万本Python书。", "今天北京很冷！"] * 20
THAI = ["วันนี้อากาศดีมาก เราไปโรงเรียน", "พรุ่งนี้เราไปตลาด", "น้ำที่โรงเรียนเย็นมาก"] * 20


def learn(lines, choice=None, **changes):
    return Tokenizer.learn(lines, group_settings(TokenizerSettings, "tokenizer", choice, **changes))


@pytest.mark.parametrize(
    ("corpus", "line", "tokens"),
    [
        (FRENCH, "L'homme, l' homme et l’homme", "l' homme , l' homme et l' homme"),
        (FRENCH, "jusqu' à « l'été » ou 'demain' ?", "jusqu' à « l' été » ou ' demain ' ?"),
        (ENGLISH, "Bob's, Bob' s, Bob’s, Bob 's", "bob 's , bob 's , bob 's , bob 's"),
        (ENGLISH, "the citizens' rights at two o'clock", "the citizens ' rights at two o'clock"),
        (UKRAINIAN, "м'ясо і 'пір’я'", "м'ясо і ' пір'я '"),
        (GLOTTAL, "Dili' 'ako mag'una.", "dili' 'ako mag'una ."),
        (TURKISH, "ILIK İzmir'de", "ılık izmir 'de"),
        (ENGLISH, "İzmir Straße ΟΔΟΣ.", "izmir straße οδος ."),
        (ENGLISH, "Cafe\u0301 caf\xe9 Sil\xadbe \ufeff", "café café silbe"),
        (ENGLISH, "a\xa0b\u2009c\u3000d\te\rf\u2028g\x85h\x0ci\u202fj", "a b c d e f g h i j"),
        (ENGLISH, "3.14, 1.000,50 10:30... well-known e.g.", "3.14 , 1.000,50 10:30 ... well-known e.g ."),
        (
            ENGLISH,
            "(https://a.org/B_(c)?d=1&e=l'f). Jo.B+x@a-b.org,",
            "( https://a.org/b_(c)?d=1&e=l'f ) . jo.b+x@a-b.org ,",
        ),
        (ENGLISH, "%s: %(Name)s, %1$d {Name}! 50% .png", "%s : %(name)s , %1$d {name} ! 50 % .png"),
        (ENGLISH, r"C:\A\b.txt, /usr/bin. ~/.x a/b.py and/or", r"c:\a\b.txt , /usr/bin . ~/.x a/b.py and / or"),
        (ENGLISH, "(@Jo_b #Tag) #1 `x=y` -3,5 +33 3-2 - 3", "( @jo_b #tag ) # 1 `x=y` -3,5 +33 3-2 - 3"),
        (ENGLISH, "--dry-run a--b 3°C", "--dry-run a -- b 3 °c"),
        (ENGLISH, "a|b ||| [] &amp; <s></s> <unk> @-@", "a | b ||| [ ] &amp; <s> </s> <unk> @ - @"),
        (ENGLISH, "ok👍🏽👩\u200d👩\u200d👧🇫🇷🇩🇪❤️", "ok 👍🏽 👩\u200d👩\u200d👧 🇫🇷 🇩🇪 ❤️"),
        (ENGLISH, "क़्या हिन्\u200dदी।می\u200cروم؟ሰላም።", "क़्या हिन्\u200dदी । می\u200cروم ؟ ሰላም ።"),
        (["Ost- und West"] * 5, "Nord- und Südsee - ja", "nord- und südsee - ja"),
        (["Dijo -y calló- que no"] * 5, "¿Es -creo- así?", "¿ es - creo - así ?"),
        ([], " ", ""),
    ],
)
def test_tokens(corpus, line, tokens, device):
    tokenizer = learn(corpus)
    assert tokenizer.tokenize(line) == tokens.split()
    assert tokenizer.encode(["", line, ""], device).tokens() == [[], tokens.split(), []]


def test_a_foreign_name_or_tokenised_text_does_not_mislead():
    assert learn(["Das ist ein Haus."] * 2000 + ["L'homme, homme."]).tokenize("geht's") == ["geht's"]
    assert learn(["l' homme est un homme", "l' eau , une eau"]).tokenize("l'eau") == ["l'", "eau"]


def test_ids_go_by_frequency_then_first_occurrence(device):
    text = learn([]).encode(["c B, a", "b A d", "D d"], device)
    assert text.vocabulary.words[3:] == ["d", "b", "a", "c", ","]
    assert text.sentences.tolist() == [[6, 4, 7, 5], [4, 5, 3], [3, 3]]
    assert text.sentences.values.dtype == torch.int32
    assert learn([]).encode([], device).tokens() == []


def test_whitespace_changes_nothing_else(device):
    line = "L’Homme,\u00a0e\u0301 @-@ ￭x <s>"
    for tokenizer in (Tokenizer.whitespace(), learn(FRENCH, "whitespace")):
        assert tokenizer.encode([line], device).tokens() == [line.split()] == [tokenizer.tokenize(line)]
        assert tokenizer.split([line], device).lines() == [" ".join(line.split())]


def test_hyphens_can_be_split():
    tokens = learn(FRENCH, split_hyphens=True).tokenize("L'a-t-il - A5-12 www.a-b.fr")
    assert tokens == ["l'", "a", "@-@", "t", "@-@", "il", "-", "a5-12", "www.a-b.fr"]


@pytest.mark.parametrize("corpus", [FRENCH, ENGLISH, UKRAINIAN, GLOTTAL, TURKISH, CHINESE, THAI])
@pytest.mark.parametrize("changes", [{}, {"split_hyphens": True, "method": "sentencepiece"}])
def test_any_line_comes_back(corpus, changes, device):
    parts = [*"alLİß''’\"«»¿--.,%{}<>@|_1 \t\0▁￭我们น้ำ\u0301\u200d\u200b👍", "  ", "homme", "http://", "@-@", "%d"]
    generator = random.Random(0)
    lines = ["".join(generator.choices(parts, k=generator.randrange(12))) for _ in range(1500)]
    lines = [line for line in lines if " ".join(normalize(line).split()).count("' a") == 0]  # a suffix in Turkish
    tokenizer = learn(corpus, **changes)
    assert tokenizer.split(lines, device).lines() == [" ".join(normalize(line).split()) for line in lines]
    assert tokenizer.encode(lines, device).tokens() == list(map(tokenizer.tokenize, lines))


def test_curly_quotes_come_back(device):
    lines = ["“Yes,” he said, ‘it's „so“’.", "« Oui » : ¿qué?"]
    assert learn(ENGLISH).split(lines, device).lines() == lines


def test_scripts_without_spaces_are_segmented(tmp_path, device):
    tokenizer = learn(CHINESE)
    tokens = tokenizer.tokenize("我们看Python 3.5的龘书。")
    assert not tokenizer.spaced
    assert {"我们", "python", "3.5", "。"} < set(tokens)
    assert tokenizer.segmentation == learn(CHINESE).segmentation != learn(THAI).segmentation
    storage.save(tokenizer, tmp_path)
    assert storage.load(tmp_path, Tokenizer, device).tokenize("我们看Python 3.5的龘书。") == tokens
    assert learn(CHINESE, method="words").tokenize("我们去。") == ["我们去", "。"]


def test_a_piece_never_starts_with_a_combining_mark():
    assert learn(THAI).tokenize("ปู่กู้") == ["ปู่", "กู้"]


def test_word_tokenizers_can_be_joined():
    assert learn(FRENCH).spaced
    assert learn(FRENCH).segmentation == learn(ENGLISH).segmentation == Tokenizer.whitespace().segmentation
    assert learn(FRENCH, "sentencepiece").segmentation != learn(FRENCH).segmentation


def test_an_endless_run_of_marks_is_ordered_only_in_parts():
    assert normalize("x" + "\u0301\u0316" * 30) == "x" + ("\u0316" * 15 + "\u0301" * 15) * 2
