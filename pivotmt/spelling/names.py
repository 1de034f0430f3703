"""Where a word may be a name or a piece of code, which no guess should touch."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from pivotmt.spelling.meanings import Translations
from pivotmt.storage import stored
from pivotmt.tensors.segments import offsets_of, take, take_flags, where_true
from pivotmt.text.patterns import INNER_HYPHEN, Kind, kind_of
from pivotmt.text.tokenizer import CasedText
from pivotmt.text.vocabulary import UNKNOWN, Text, Vocabulary

_NOUN_CAPITALS = 0.18  # a larger share of capitalised words inside sentences is not due to names alone


class Token(NamedTuple):
    word: str
    written: str
    among_capitals: bool  # the line has some, so the lack of one means something
    is_first: bool  # no word comes before it, so its capital means nothing
    in_name: bool  # after a title, or beside a name or another unknown word with a capital
    in_code: bool
    is_initial: bool  # a capital letter and a full stop


@dataclass(frozen=True, eq=False)
class Capitals:
    """The C capitalised words inside a text's sentences."""

    vocabulary: Vocabulary
    words: Tensor  # [C]
    previous: Tensor  # [C] the word before each
    usual: Tensor  # [V] bool: the word has a capital more often than not
    on_nouns: bool

    @staticmethod
    def of(cased: CasedText, text: Text) -> "Capitals":
        """Count the capitals of one text, given in its two forms."""
        tokens = text.sentences.values
        is_word = take_flags(map(str.isalpha, text.vocabulary.words), tokens)
        inner = (is_word & is_word.roll(1)).index_fill_(0, text.sentences.starts % len(tokens), False)
        places = where_true(inner & take_flags(map(str.istitle, cased.forms), cased.sentences.values))
        words, on_nouns = take(tokens, places), len(places) > _NOUN_CAPITALS * int(inner.count_nonzero())
        usual = _mostly(words, tokens * inner, len(text.vocabulary))
        return Capitals(text.vocabulary, words, take(tokens, places - 1), usual, on_nouns)


@stored("names")
@dataclass(frozen=True, eq=False)
class Names:
    vocabulary: Vocabulary
    nouns: Tensor  # [V] bool: usually capitalised and yet translated, in a language that capitalises its nouns
    names: Tensor  # [V] bool: usually capitalised, and not such a noun
    before_names: Tensor  # [V] bool: a capitalised word after this one tends to be a name, as after "Herr"
    titled: Tensor | None = None  # [V] bool: seen with a capital inside a sentence

    @staticmethod
    def learn(capitals: Capitals, translations: Translations) -> "Names":
        vocabulary, nouns = capitals.vocabulary, torch.zeros_like(capitals.usual)
        if capitals.on_nouns:
            nouns = capitals.usual & nouns.new_tensor(
                [word not in translations().get(word, ()) for word in vocabulary.words]
            )
        names, previous = capitals.usual & ~nouns, capitals.previous
        before_names = _mostly(previous.masked_select(take(names, capitals.words)), previous, len(vocabulary))
        titled = torch.zeros_like(names).index_fill_(0, capitals.words.long(), True)
        return Names(vocabulary, nouns, names, before_names, titled)

    @functools.cached_property
    def noun_words(self) -> set[str]:
        return {self.vocabulary.words[word] for word in where_true(self.nouns).tolist()}

    def initials(self, cased: CasedText, text: Text) -> Tensor:
        """[M] where an initial would be read as a word, as in "J. A. Roy". A title such as "M." is that word."""
        forms, ids = cased.sentences.values, text.in_vocabulary(self.vocabulary).values
        stops = take_flags((form == "." for form in cased.forms), forms) & cased.glued
        letters = take_flags(map(_is_capital, cased.forms), forms)
        return letters & stops.roll(-1) & ~take(self.names | self.nouns, ids)

    def tokens(self, cased: CasedText, text: Text, places: Tensor) -> list[Token]:
        """Some tokens of a text, given in its two forms."""
        sentences, forms = text.sentences, cased.sentences.values
        line = torch.searchsorted(sentences.offsets, places, right=True) - 1
        starts, stops = take(sentences.offsets, line), take(sentences.offsets, line + 1)
        left, right = torch.maximum(places - 1, starts), torch.minimum(places + 1, stops - 1)  # at an edge, itself
        capitals = take_flags((form != form.lower() for form in cased.forms), forms)
        capitals_before = offsets_of(capitals)
        has_capitals = take(capitals_before, stops) > take(capitals_before, starts)
        words_before = offsets_of(take_flags((form[0].isalnum() for form in cased.forms), forms))
        is_first = take(words_before, places) == take(words_before, starts)
        ids = text.in_vocabulary(self.vocabulary).values
        namelike = capitals & (take(self.names, ids) | (ids == UNKNOWN))
        in_name = take(namelike | take(self.before_names, ids), left) & (left < places)
        in_name |= take(namelike, right) & (right > places)
        binds = functools.cache(lambda form: form >= 0 and _binds(cased.forms[form]))
        touching = [
            take(forms, near).masked_fill_(~take(cased.glued, gap), -1)
            for near, gap in ((left, places), (right, right))
        ]
        columns = take(text.sentences.values, places), take(forms, places), has_capitals, is_first, in_name, *touching
        tokens = []
        for word, form, among_capitals, first, named, before, after in zip(*map(Tensor.tolist, columns), strict=True):
            following = cased.forms[after] if after >= 0 else ""
            in_code = binds(before) or binds(after) or following == "("
            written = cased.forms[form]
            flags = among_capitals, first, named, in_code, _is_capital(written) and following == "."
            tokens.append(Token(text.vocabulary.words[word], written, *flags))
        return tokens


def _mostly(some: Tensor, tokens: Tensor, size: int) -> Tensor:
    """[size] whether `some` has most of a word's `tokens`."""
    return 2 * torch.bincount(some, minlength=size) > torch.bincount(tokens, minlength=size)


def _is_capital(token: str) -> bool:
    return len(token) == 1 and token.isupper()


def _binds(token: str) -> bool:
    """Whether a word that touches this token is a part of a path, a handle or a piece of code."""
    return token in set("#$`[]") or (
        token != INNER_HYPHEN and kind_of(token) in (Kind.JOINING, Kind.SYMBOL, Kind.VERBATIM)
    )
