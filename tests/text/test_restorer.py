import pytest
import torch

from pivotmt import storage
from pivotmt.settings import group_settings
from pivotmt.text.patterns import curled
from pivotmt.text.restorer import Restorer
from pivotmt.text.restoring import orthography
from pivotmt.text.restoring.rules import Rules
from pivotmt.text.tokenizer import Tokenizer, TokenizerSettings
from pivotmt.text.vocabulary import Text

ENGLISH = [
    "We saw the European Union and a trade union in the city.",
    "Is the union of the two in Paris? We think so, as does McCarthy.",
    'The man said: "We open the file". Then the man\'s dog left the EU.',
    "So we open a file, e.g. the one that the union has (in Paris).",
] * 4
FRENCH = ["L'homme dit : « oui » !", "Un homme voit l' eau ; et une eau ?", "Il dit oui, et l'eau vient d'ici ici."] * 3
CHINESE = ["我们今天去学校。", "他们说：“明天去北京”，我们不去。", "学校有3万本书。"] * 20


def trained(corpus, device, **changes):
    tokenizer = Tokenizer.learn(corpus, group_settings(TokenizerSettings, "tokenizer", **changes))
    return tokenizer, Restorer.learn(corpus, tokenizer, device)


def restore(corpus, tokens, device, source=None, **changes):
    restorer = trained(corpus, device, **changes)[1]
    return restorer.restore(Text.from_tokens([tokens.split()], device), source and [source])[0]


@pytest.mark.parametrize(
    ("corpus", "line"),
    [
        (ENGLISH, "The European Union has a union in Paris. Is McCarthy in the EU?"),
        (ENGLISH, 'The "dog" and the "man" left (the city), e.g. the dog\'s file: 50% [so]!'),
        (ENGLISH, '"The dogs\' file", we said.'),
        (ENGLISH, "We saw ‘the man's dog’ and “the city”."),
        (ENGLISH, "¿Dog? ¡Man!"),
        (FRENCH, "L'eau dit : « l'homme vient » ; et ici ? Oui !"),
        ([line.replace("'", "’") for line in FRENCH], "L’homme voit l’eau."),
        (["Er sagt „ja“ zur Straße.", "Die Straße sagt es."], "Die „Straße“ sagt ja."),
        (["Bu ışık ve ilk İstanbul ılık.", "Bu Isparta."], "İlk ışık İstanbul. Işık ve Isparta."),
        (["Η οδός και ο ΟΔΟΣ είναι ένας."], "Ένας ΟΔΟΣ και οδός."),
        (["all in lower case. so it is."], "so it is. all in."),
        (CHINESE, "他们说：“我们有3本书”。"),
        (
            ["Ask the Committee on Trade now.", "A tax on trade now.", "A ban on trade now."] * 2,
            "Ask the Committee on Trade. A tax on trade.",
        ),
    ],
)
def test_lines_are_written_as_the_target_text_writes(corpus, line, device):
    tokenizer, restorer = trained(corpus, device)
    assert restorer.restore(tokenizer.encode(["", line, ""], device)) == ["", line, ""]


@pytest.mark.parametrize(
    ("source", "tokens", "line"),
    [
        ("Voir DeLorme et van Gogh", "we saw delorme and van gogh", "We saw DeLorme and van Gogh"),
        ("Voir l'iPod", "ipod left", "iPod left"),
        ("Le zorglub part", "zorglub left", "Zorglub left"),
        ("Voir http://A.org/Bc.", "http://a.org/bc is the file .", "http://A.org/Bc is the file."),
        ("Ouvrir {Name} %s %S", "open %s %s {name}", "Open %s %S {Name}"),
        ("Le <B>chien</B> x|y", "the <b> dog </b> x | y", "The <B>dog</B> x|y"),
        ("Voir <s> ||| &amp; []", "open <s> ||| &amp; [ ]", "Open <s> ||| &amp; []"),
        ("Bu Iğdır", "in ığdır", "In Iğdır"),
        ("Voir E\u0301lodie", "we saw élodie", "We saw Élodie"),
        ("打开%s文件", "open the %s file", "Open the %s file"),
        ("ouvrir le fichier", "open the file in paris", "open the file in Paris"),
        ("OUVRIR LE FICHIER %s", "open the file %s", "OPEN THE FILE %s"),
        ("UE", "the european union", "The European Union"),
        ("打开 HTTPS 文件", "open the file", "Open the file"),
        ("Voir Zorglub", "we saw zor ￭gl ￭ub", "We saw Zorglub"),
    ],
)
def test_the_source_guides_case_and_copies(source, tokens, line, device):
    assert restore(ENGLISH, tokens, device, source) == line


@pytest.mark.parametrize("changes", [{"split_hyphens": True}, {"method": "sentencepiece"}])
def test_split_words_are_joined_again(changes, device):
    tokenizer, restorer = trained(ENGLISH, device, **changes)
    line = "The dog-man - a well-known Zorglub-dog - left."
    assert restorer.restore(tokenizer.encode([line], device), [line]) == [line]


def test_a_sentence_does_not_depend_on_its_batch(device):
    tokenizer, restorer = trained(ENGLISH, device, split_hyphens=True)
    sentences = ['" the european', 'union " e.g', ". the dog @-@", "", "zorg %s", "%s 's (", "' man", "￭x /", "."]
    sources = ["Un", "un", "UN GRAND CHIEN", "", "Zorg %sx", "x%s", "Oui", "a/b", "?"]
    tokens = [sentence.split() for sentence in sentences]
    alone = [restorer.restore(Text.from_tokens([one], device), [s])[0] for one, s in zip(tokens, sources, strict=True)]
    assert restorer.restore(Text.from_tokens(tokens, device), sources) == alone
    assert restorer.restore(tokenizer.encode([], device), []) == []


def test_no_text_still_gives_sensible_spacing(device):
    assert restore([""], "a ( b ) , c .", device) == "a (b), c."


def test_a_large_text_is_sampled(device, monkeypatch):
    monkeypatch.setattr(orthography, "_MOST_TOKENS", 100)
    assert restore(ENGLISH, "we saw mccarthy in the eu .", device) == "We saw McCarthy in the EU."


def test_whitespace_only_joins(device):
    restorer = Restorer.learn(ENGLISH, Tokenizer.whitespace(), device)
    assert restorer.restore(Text.from_tokens([["the", "@-@", "EU", "."]], device), ["OUI OUI"]) == ["the @-@ EU ."]


def test_a_saved_restorer_writes_the_same(tmp_path, device):
    tokenizer = trained(ENGLISH, device)[0]
    storage.save(Restorer.learn(ENGLISH, tokenizer, device), tmp_path)
    assert storage.load(tmp_path, Restorer, device).restore(tokenizer.encode(ENGLISH, device)) == ENGLISH


def test_rules_equal_a_slow_reference(device):
    generator = torch.Generator().manual_seed(0)
    truth, guess, *keys = (torch.randint(n, [300], generator=generator, device="cpu") for n in (4, 4, 7, 40, 150))
    expected = guess.tolist()
    for level in keys:
        for key in set(level.tolist()):
            places = [place for place, other in enumerate(level.tolist()) if other == key]
            seen = truth[places].tolist()
            best = max(range(4), key=seen.count)
            if seen.count(best) - sum(expected[place] == truth[place] for place in places) >= 2:
                for place in places:
                    expected[place] = best
    contexts = [(level.to(device), 2) for level in keys]
    rules = Rules.learn(contexts, guess.to(device), truth.to(device))
    assert rules.apply(contexts, guess.to(device)).tolist() == expected


@pytest.mark.parametrize("line", ["Tom, Dick (see C++ 11) ok", "😀 😀 # $", "[a] [b] - c"])
def test_a_script_without_spaces_keeps_those_of_copied_text(line, device):
    tokenizer, restorer = trained(CHINESE, device)
    assert restorer.restore(tokenizer.encode([f"我们 {line}"], device), [f"we {line}"]) == [f"我们{line}"]


def test_curly_apostrophes_open_a_quotation_with_the_other_curl():
    assert curled("It's 'Bob's' hat, in the '90s.") == "It’s ‘Bob’s’ hat, in the ’90s."


def test_quotation_marks_that_come_out_unlike_are_matched(device):
    assert restore(ENGLISH, "we open \" the file ' .", device, "Otvori „x”.") == 'We open "the file".'
    assert restore(ENGLISH, "\" the dogs ' file .", device, "„X y.") == "\"The dogs' file."


def test_a_word_of_headings_has_capitals_only_if_the_source_has_some(device):
    lines = ["We vote today.", "They vote now."] * 20 + ["Then the VOTE"] * 10
    tokenizer = Tokenizer.learn(lines, group_settings(TokenizerSettings, "tokenizer"))
    text = tokenizer.encode(["then the vote"] * 2, device)
    restored = Restorer.learn(lines, tokenizer, device).restore(text, ["Puis le vote", "Puis le VOTE"])
    assert restored == ["Then the vote", "Then the VOTE"]
