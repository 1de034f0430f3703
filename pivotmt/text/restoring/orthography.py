"""How a language is written: the forms of its words, and its models of case and spacing."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pivotmt.storage import stored
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import offsets_of, overwrite, segment_sum, take, where_true
from pivotmt.text.patterns import (
    CONTINUATION,
    INNER_HYPHEN,
    Kind,
    capitalize,
    compiled,
    curled,
    kind_of,
    lower,
    signs_as_letters,
    unmarked,
    upper,
)
from pivotmt.text.restoring import copies
from pivotmt.text.restoring.casing import LOWER, MIXED, TITLE, UPPER, Casing
from pivotmt.text.restoring.spacing import Spacing
from pivotmt.text.restoring.stream import Stream, is_among
from pivotmt.text.tokenizer import CasedText, Tokenizer
from pivotmt.text.vocabulary import SPECIAL_WORDS, UNKNOWN, Text, Vocabulary

_MOST_TOKENS = 8_000_000  # contexts are learned from a sample of this size; words from the whole text


@stored("orthography")
@dataclass(frozen=True, eq=False)
class Orthography:
    vocabulary: Vocabulary
    kinds: Tensor  # [V] uint8
    mixed_forms: list[str]  # such as McCarthy: each word's commonest form that no rule of case gives
    mixed_index: Tensor  # [V] int32 place in mixed_forms, or -1
    casing: Casing
    spacing: Spacing
    dotless: bool
    apostrophe_is_letter: bool
    curly_apostrophes: bool
    letters: str = ""  # the tokenizer's
    respelt_apostrophe: str = ""  # the tokens' mark, and the one that is written for it

    @staticmethod
    def learn(lines: Sequence[str], tokenizer: Tokenizer, cased: CasedText, text: Text) -> "Orthography":
        words, device, size = text.vocabulary.words, text.device, len(text.vocabulary)
        letter = tokenizer.apostrophe_is_letter
        kinds = _bytes_tensor([_kind(word, tokenizer.letters + "'" * letter) for word in words], device)
        forms = cased.sentences.values
        form_counts = torch.bincount(forms, minlength=len(cased.forms))
        word_of_form, form_cases = cases_of_forms(cased, text, tokenizer.dotless)
        totals = segment_sum(form_counts, word_of_form * 4 + form_cases, 4 * size).view(size, 4)

        mixed = where_true(form_cases == MIXED)
        mixed = take(mixed, torch.sort(take(form_counts, mixed), stable=True).indices)  # the commonest comes last
        best = dict(zip(take(word_of_form, mixed).tolist(), mixed.tolist(), strict=True))
        mixed_index = forms.new_full((size,), -1)
        overwrite(mixed_index, dict(zip(best, itertools.count())))

        sentences, glued = text.sentences, cased.glued
        if len(forms) > _MOST_TOKENS:
            rows = torch.arange(0, len(text), len(forms) // _MOST_TOKENS + 1, device=device)
            forms, glued = (sentences.with_values(values).select(rows).values for values in (forms, glued))
            sentences = sentences.select(rows)
        stream = Stream(sentences, take(kinds, sentences.values))
        glimpse = "".join(lines[:: len(lines) // 5000 + 1])
        modifiers = tokenizer.normalized("ʼ") == "'" and glimpse.count("ʼ") > glimpse.count("'") + glimpse.count("’")
        return Orthography(
            text.vocabulary,
            kinds,
            [cased.forms[form] for form in best.values()],
            mixed_index,
            Casing.learn(stream, take(form_cases, forms), totals),
            Spacing.learn(stream, glued, tokenizer.spaced),
            tokenizer.dotless,
            letter,
            curly_apostrophes=glimpse.count("’") > glimpse.count("'") + glimpse.count("‘"),
            letters=tokenizer.letters,
            respelt_apostrophe="'ʼ" * modifiers,
        )

    def with_words_of(self, other: "Orthography") -> "Orthography":
        """A copy that also has the words that only the other has seen, in their usual forms there."""
        new = where_true(self.vocabulary.ids(other.vocabulary.words, self.kinds.device) == UNKNOWN)[1:]

        def joined(own: Tensor, others: Tensor) -> Tensor:
            return torch.cat([own, take(others, new)])

        casing = replace(
            self.casing,
            usual=joined(self.casing.usual, other.casing.usual),
            attested=joined(self.casing.attested, other.casing.attested),
            varies=joined(self.casing.varies, torch.zeros_like(other.casing.varies)),
        )
        shifted = torch.where(other.mixed_index < 0, -1, other.mixed_index + len(self.mixed_forms))
        return replace(
            self,
            vocabulary=Vocabulary(self.vocabulary.words + [other.vocabulary.words[word] for word in new.tolist()]),
            kinds=joined(self.kinds, other.kinds),
            mixed_forms=self.mixed_forms + other.mixed_forms,
            mixed_index=joined(self.mixed_index, shifted),
            casing=casing,
        )

    def with_forms(self, forms: Sequence[str]) -> "Orthography":
        """A copy that always writes some new words in these forms."""
        new = {lower(form, self.dotless): form for form in forms}
        if not (new := {word: form for word, form in new.items() if word not in self.vocabulary.index}):
            return self
        mixed = _bytes_tensor([MIXED] * len(new), self.kinds.device)
        other = replace(
            self,
            vocabulary=Vocabulary([SPECIAL_WORDS[UNKNOWN], *new]),
            kinds=_bytes_tensor([0, *(_kind(word, self.letters) for word in new)], mixed.device),
            mixed_forms=list(new.values()),
            mixed_index=torch.arange(-1, len(new), dtype=self.mixed_index.dtype, device=mixed.device),
            casing=replace(
                self.casing,
                usual=(usual := torch.cat([mixed[:1], mixed]).to(self.casing.usual)),
                attested=usual > 0,
                varies=usual > 0,
            ),
        )
        return self.with_words_of(other)

    def spell(self, text: Text, sources: Sequence[str] | None) -> tuple[CasedText, Tensor]:
        """The tokens with their case and spacing, and [M] whether each starts a sentence."""
        present, tokens = torch.unique(text.sentences.values, return_inverse=True)  # [W], [M]
        words = [text.vocabulary.words[word] for word in present.tolist()]
        if sources is not None and "'" in words and '"' in words:
            _match_quotes(text.sentences.with_values(tokens), words.index("'"), words.index('"'), sources)
        stream, ids = self.stream(words, text.sentences.with_values(tokens))
        cases, starts, shouted = self.cases(stream, sources)
        codes, forms = torch.unique((tokens * 4 + cases) * 2 + starts, return_inverse=True)
        mixed = take(self.mixed_index, take(ids, codes >> 3)).tolist()
        spellings = [
            self._spell(words[code >> 3], code >> 1 & 3, code & 1, index)
            for code, index in zip(codes.tolist(), mixed, strict=True)
        ]
        # Whatever the neighbours, a word that was split is joined again.
        joins = _bytes_tensor([_joins(word) for word in words], text.device)
        glued = self.spacing.glued(stream) | (take(joins, tokens) > 0) | (take(joins, tokens).roll(1) > 1)
        if self.spacing.spaced:  # whatever slips the text has, a space parts two sentences
            glued &= ~(starts & (stream.previous_kinds == Kind.TERMINAL))
        cased = CasedText(spellings, text.sentences.with_values(forms), glued)
        if sources is not None:
            self._copy(cased, stream, starts, shouted, sources)
            if not self.spacing.spaced:
                _keep_spaces(cased, stream, sources)
        return cased, starts

    def stream(self, words: list[str], sentences: Ragged) -> tuple[Stream, Tensor]:
        """Sentences of these W words in this vocabulary, and the words' [W] ids there."""
        ids, letters = self.vocabulary.ids(words, sentences.device), self.letters + "'" * self.apostrophe_is_letter
        kinds, unknown = take(self.kinds, ids), where_true(ids == UNKNOWN)
        guessed = [_kind(words[word], letters) for word in unknown.tolist()]
        kinds.index_copy_(0, unknown, _bytes_tensor(guessed, sentences.device))
        return Stream(sentences.mapped(ids), take(kinds, sentences.values)), ids

    def with_apostrophes(self, line: str) -> str:
        """The line with the apostrophes that the language uses. Quotation marks do not become letters."""
        if self.respelt_apostrophe:
            old, new = self.respelt_apostrophe[0], self.respelt_apostrophe[1]
            is_letter = old != "'" or self.apostrophe_is_letter
            line = line.replace(old, new) if is_letter else compiled(r"(?<=\w)'(?=\w)").sub(new, line)
        return curled(line) if self.curly_apostrophes else line

    def cases(self, stream: Stream, sources: Sequence[str] | None) -> tuple[Tensor, Tensor, Tensor]:
        """For each token: its case, whether it starts a sentence, and whether its line is all in capitals."""
        cases, starts = self.casing.cases(stream), self.casing.sentence_starts(stream)
        cases.masked_fill_((stream.kinds == Kind.VERBATIM) & (stream.sentences.values == UNKNOWN), LOWER)
        if sources is None:
            return cases, starts, torch.zeros_like(starts)
        lines, device = stream.sentences.owners(), cases.device
        words_before = offsets_of(stream.kinds < Kind.EDGE)
        first = words_before[:-1] == take(take(words_before, stream.sentences.starts), lines)
        first &= is_among(stream.kinds, Kind.WORD, Kind.ELISION)
        hints = take(torch.tensor(list(map(copies.first_case, sources)), dtype=torch.int8, device=device), lines)
        starts = torch.where(first & (hints != 0), (hints > 0) & self.casing.capitalizes, starts)
        # Headings teach that "vote" may be VOTE, which is wrong unless the source has a word in capitals too.
        usual = take(self.casing.usual, stream.sentences.values)
        stressed = where_true((cases == UPPER) & (usual != UPPER))
        has_capitals = (compiled(r"\p{Lu}{2}").search(sources[line]) for line in take(lines, stressed).tolist())
        plain = stressed[stressed.new_tensor([not found for found in has_capitals]).bool()]
        cases.index_copy_(0, plain, take(usual, plain))
        shouted = take(_bytes_tensor(list(map(copies.is_shouted, sources)), device), lines).bool()
        shouted &= (stream.kinds != Kind.VERBATIM) & self.casing.capitalizes
        return cases.masked_fill_(shouted, UPPER), starts, shouted

    def _spell(self, word: str, case: int, starts_sentence: int, mixed: int) -> str:
        if case == UPPER:
            return upper(word, self.dotless)
        if case == MIXED and mixed >= 0:
            return self.mixed_forms[mixed]
        return capitalize(word, self.dotless) if case == TITLE or starts_sentence else word

    def _copy(self, cased: CasedText, stream: Stream, starts: Tensor, shouted: Tensor, sources: Sequence[str]) -> None:
        """Write into `cased` the source's case of the words that came from it, and the spacing of such symbols."""
        words, kinds, forms = stream.sentences.values, stream.kinds, cased.sentences.values
        symbolic = is_among(kinds, Kind.VERBATIM, Kind.SYMBOL, Kind.JOINING)
        places = where_true(symbolic | (~take(self.casing.attested, words) & (kinds < Kind.EDGE) & ~shouted))
        lines = torch.searchsorted(stream.sentences.offsets, places, right=True) - 1
        columns = [take(column, places).tolist() for column in (starts, symbolic, forms, forms.roll(1), forms.roll(-1))]
        new_forms: dict[int, int] = {}
        gaps: dict[int, bool | None] = {}
        for line, rows in itertools.groupby(
            zip(lines.tolist(), places.tolist(), *columns, strict=True), key=lambda row: row[0]
        ):
            source = copies.SourceLine(sources[line])
            for _, place, starts_sentence, is_symbol, form, left, right in rows:
                token = cased.forms[form]
                if token == INNER_HYPHEN or not (copy := source.find(unmarked(token))):
                    continue
                new_forms[place] = len(cased.forms)
                plain = starts_sentence and copy.written.islower() and not set(copy.written) & set("._")
                cased.forms.append(capitalize(copy.written, self.dotless) if plain else copy.written)
                if is_symbol:
                    if gaps.get(place) is None:
                        gaps[place] = copies.copied_gap(copy.before, cased.forms[left][-1])
                    gaps[place + 1] = copies.copied_gap(copy.after, cased.forms[right][0])
        overwrite(forms, new_forms)
        overwrite(cased.glued, {place: gap for place, gap in gaps.items() if gap is not None and place < len(forms)})


def _match_quotes(lines: Ragged, single: int, double: int, sources: Sequence[str]) -> None:
    """Make double both marks of a pair that came out as one single and one double, as mixed training text causes."""
    owners = lines.owners()
    counts = [segment_sum((lines.values == mark).long(), owners, len(lines)) for mark in (single, double)]
    mixed = (counts[0] == 1) & (counts[1] == 1)
    overwrite(mixed, {line: copies.has_paired_quotes(sources[line]) for line in where_true(mixed).tolist()})
    lines.values.masked_fill_((lines.values == single) & take(mixed, owners), double)


def _keep_spaces(cased: CasedText, stream: Stream, sources: Sequence[str]) -> None:
    """Keep the source's spaces inside foreign text, of which a script without spaces says nothing."""
    foreign, unseen = stream.kinds != Kind.UNSPACED, stream.sentences.values == UNKNOWN
    doubtful = cased.glued & foreign & foreign.roll(1) & (unseen | unseen.roll(1))
    places = where_true(doubtful & ((stream.kinds != Kind.SYMBOL) | (stream.previous_kinds != Kind.NUMBER)))  # 5%
    forms, folded = cased.sentences.values, functools.cache(lambda line: copies.SourceLine(sources[line]).folded)
    columns = (take(column, places).tolist() for column in (stream.sentences.owners(), forms.roll(1), forms))
    spaced = (
        place
        for place, line, left, right in zip(places.tolist(), *columns, strict=True)
        if f"{cased.forms[left]} {cased.forms[right]}".lower() in folded(line)
    )
    overwrite(cased.glued, dict.fromkeys(spaced, False))


def cases_of_forms(cased: CasedText, text: Text, dotless: bool) -> tuple[Tensor, Tensor]:
    """For each form of a text that is given in both ways: [F] its word, and [F] its case."""
    forms = cased.sentences.values
    word_of_form = forms.new_zeros(len(cased.forms)).index_copy_(0, forms.long(), text.sentences.values)
    pairs = zip(cased.forms, map(text.vocabulary.words.__getitem__, word_of_form.tolist()), strict=True)
    return word_of_form, _bytes_tensor([_case_of(form, word, dotless) for form, word in pairs], forms.device)


def _kind(word: str, letters: str) -> Kind:
    return kind_of(word if word.isalpha() else signs_as_letters(word, letters))


def _joins(word: str) -> int:
    """On how many sides a mark binds the word: none, its left, or both."""
    return 2 if word == INNER_HYPHEN else word[0] == CONTINUATION and len(word) > 1


def _case_of(form: str, word: str, dotless: bool) -> int:
    if form == word:
        return LOWER
    return TITLE if form == capitalize(word, dotless) else UPPER if form == upper(word, dotless) else MIXED


def _bytes_tensor(values: Sequence[int], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.uint8, device=device)
