"""Tallies, by which a phrase pair cannot change, lose or invent a number, a placeholder, a quotation mark or a bracket.

Each such token has a hash as its tally, and all other words have 0. A pair is an option only if its two sides' tallies
have the same sum. So "58 euros" may give "EUR 58" but not "EUR 1958", and "12h30" may give "12.30".
"""

import zlib
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from pivotmt.phrases.table import PhraseTable
from pivotmt.tensors.segments import take
from pivotmt.text.letters import learn_letters
from pivotmt.text.numbers import with_digits
from pivotmt.text.patterns import Kind, compiled, kind_of, signs_as_letters
from pivotmt.text.vocabulary import SPECIAL_WORDS, Vocabulary

_DIGIT_BITS = 30  # of a tally, or of a phrase's sum: numbers count below them, and all else above
_ATTESTED = 2  # occurrences, after which a word may become a number, or the reverse
_SIGNS = r"[\p{Ps}\p{Pe}<>\\`]|</?\w+/?>|&#?\w+;"
_QUOTE = "[\"“”„«»'‘‚‹›「」『』]"
_APOSTROPHE = "'"
_WORDS_TO_LEARN_FROM = 5000

_LETTERS: WeakKeyDictionary[Vocabulary, str] = WeakKeyDictionary()
_OF_TARGETS: WeakKeyDictionary[Vocabulary, tuple[Tensor, Tensor]] = WeakKeyDictionary()


def tally(token: str) -> int:
    """A token's tally. Numbers with the same runs of digits have the same one, and so do all quotation marks."""
    if token.isascii() and token.isdecimal():
        return _hash(token)
    if (token[0] != "-" and token.replace("-", "").isalpha()) or token in SPECIAL_WORDS:
        return 0
    token = token.partition("|")[0] or token  # without factors
    if compiled(_QUOTE).fullmatch(token):
        return _hash('"') << _DIGIT_BITS
    if compiled(_SIGNS).fullmatch(token) or kind_of(token) == Kind.VERBATIM:
        return _hash(token) << _DIGIT_BITS
    runs = compiled(r"^[\-−](?=\d)|\d++").findall(token)
    return _hash(with_digits(" ".join(runs))) if runs else 0


def _hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogatepass")) % (1 << _DIGIT_BITS - 3) + 1


def source_tallies(words: list[str], table: PhraseTable) -> Tensor:
    """[V] the tallies of an input's words. An apostrophe that quotes is a term, and any other asks for nothing."""
    return _tallies(["a" if word == _APOSTROPHE else word for word in words], table.source_vocabulary, table.device)


def _tallies(words: list[str], language: Vocabulary, device: torch.device) -> Tensor:
    """The tallies of words. A digit or a sign that the language uses as a letter makes no number or placeholder."""
    if language not in _LETTERS:
        _LETTERS[language] = learn_letters(" ".join(language.words[:_WORDS_TO_LEARN_FROM]))
    tallies = [0 if word.isalpha() else tally(signs_as_letters(word, _LETTERS[language])) for word in words]
    return torch.tensor(tallies, dtype=torch.int64, device=device)


@dataclass(frozen=True, eq=False)
class Tallies:
    """The tallies of a table's target words."""

    of_words: Tensor  # [V]
    takes_apostrophe: Tensor  # [V] bool: an apostrophe after this word is no quotation mark
    apostrophe: int  # its id

    @staticmethod
    def of(table: PhraseTable) -> "Tallies":
        vocabulary = table.target_vocabulary
        if vocabulary not in _OF_TARGETS:
            # A word that ends as the commonest suffix does, takes only its apostrophe: 's gives states'.
            suffix = next(
                (word[1:] for word in vocabulary.words[:2000] if len(word) == 2 and word[0] == _APOSTROPHE), "\n"
            )
            ends = torch.tensor([word.endswith(suffix) for word in vocabulary.words], device="cpu")
            _OF_TARGETS[vocabulary] = _tallies(vocabulary.words, vocabulary, ends.device), ends
        of_words, ends = (values.to(table.device) for values in _OF_TARGETS[vocabulary])
        return Tallies(of_words, ends, vocabulary.index.get(_APOSTROPHE, -1))

    def agree(self, table: PhraseTable, pair: Tensor, wanted: Tensor, is_first: Tensor) -> Tensor:
        """[P] whether each pair has the tally that is wanted. `is_first` marks a single word's first pair.

        That pair, if it is attested, may also write the word's value in digits, or an ordinal as a word.
        """
        targets = take(table.targets, pair)  # [P, W]
        offered = take(self.of_words, targets).sum(1)
        agree = offered == wanted
        rest = (~agree).nonzero().squeeze(1)
        targets, offered, wanted = (take(values, rest) for values in (targets, offered, wanted))
        possessives = ((targets[:, 1:] == self.apostrophe) & take(self.takes_apostrophe, targets[:, :-1])).sum(1)
        offered -= possessives * tally(_APOSTROPHE)
        spelt = ((offered == 0) | (wanted == 0)) & ((offered | wanted) >> _DIGIT_BITS == 0)
        spelt &= take(is_first, rest) & (take(table.counts, take(pair, rest)) >= _ATTESTED)
        return agree.index_copy_(0, rest, spelt | (offered == wanted))
