"""Alignment templates (Och, Tillmann and Ney 1999): phrase pairs over word classes, filled from the lexicon."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from pivotmt.align.clustering import classes_of
from pivotmt.phrases.build import build_table
from pivotmt.phrases.lexicon import NULL, UNSEEN, Lexicon
from pivotmt.phrases.links import EACH_BYTE, unpack_links
from pivotmt.phrases.pairs import Pairs, assemble_table
from pivotmt.phrases.rows import DIRECT, INVERSE
from pivotmt.phrases.settings import PhraseSettings
from pivotmt.phrases.table import SHARE, STANDARD_SCORES, PhraseTable, PhraseTrie
from pivotmt.storage import stored
from pivotmt.tensors.hashing import HashTable
from pivotmt.tensors.ragged import Ragged
from pivotmt.tensors.segments import best_in_group, expand_ranges, repeatable_sum, take, where_true
from pivotmt.tensors.workers import batch_scale, parallel_map
from pivotmt.text.vocabulary import SPECIAL_WORDS, UNKNOWN, Text, Vocabulary

TEMPLATE_SCORES = ("template", "lexicon", SHARE + "templates")  # log p(template), log p(words | template), and 1
WORDS_A_SLOT = 2  # the translations of a word that may stand for one target class
FILLINGS_A_PHRASE = 8
PHRASES_A_JOB = 10_000


def _with_class_table(fields: dict[str, Any]) -> dict[str, Any]:
    """Upgrade the templates of 0.1.0, whose `class_table` was called `classes`."""
    return {"class_table" if name == "classes" else name: value for name, value in fields.items()}


@stored("alignment-templates", part=True, upgrades=[_with_class_table])
@dataclass(frozen=True, eq=False)
class Templates:
    """Pairs of phrases of classes, and the words that fill them. Words have the ids of the model's phrase table."""

    class_table: PhraseTable  # the templates: its words are classes
    source_classes: Tensor  # [V] int32 ids in `class_table`
    keys: Tensor  # [K] those of a Lexicon
    probabilities: Tensor  # [K, 2] likewise
    within_class: Tensor  # [K, 2] the same, given the class of the word that is predicted
    slots: HashTable  # source word << 32 | target class, to a row of `choices`
    choices: Tensor  # [slots + 1, WORDS_A_SLOT] int32 target words, best first, padded with 0; row 0 is empty
    alone: bool  # they replace the table, as some of 0.1.0's do; others stand in for the phrases that it lacks

    @staticmethod
    def train(
        table: PhraseTable, source: Text, target: Text, links: Ragged, count: int, settings: PhraseSettings
    ) -> "Templates":
        """Learn templates from a linked corpus, with `count` classes for each language."""
        sides = source.in_vocabulary(table.source_vocabulary), target.in_vocabulary(table.target_vocabulary)
        sizes = len(table.source_vocabulary), len(table.target_vocabulary)
        maps = [_class_ids(side, size, count) for side, size in zip(sides, sizes, strict=True)]
        names = Vocabulary.of(map(str, range(count)))
        texts = [Text(names, side.mapped(ids)) for side, ids in zip(sides, maps, strict=True)]
        reordering = f"{table.layout.orientations}-{table.layout.direction}-fe" if table.layout else "none"
        classes = build_table(texts[0], texts[1], links, replace(settings, reordering=reordering, lexical_fallback=0))

        lexicon = Lexicon.estimate(*sides, links)
        source_word, target_word = lexicon.keys >> 32, lexicon.keys & 0xFFFFFFFF
        given = target_word << 32 | take(maps[0], source_word), source_word << 32 | take(maps[1], target_word)
        within = torch.stack([_shares(lexicon.probabilities[:, side], given[side]) for side in range(2)], dim=1)
        slots, slot = torch.unique(given[1], return_inverse=True)
        rows, rank = best_in_group(lexicon.probabilities[:, 1], slot, len(slots), WORDS_A_SLOT)
        choices = maps[1].new_zeros((len(slots) + 1) * WORDS_A_SLOT)
        choices.scatter_(0, (take(slot, rows) + 1) * WORDS_A_SLOT + rank, take(target_word, rows).int())
        # A template could only drop a word that has no link anywhere, so it gets no class and is copied.
        maps[0] *= torch.bincount(source_word[target_word != NULL], minlength=sizes[0]) > 0
        index = HashTable.build(slots, torch.arange(1, len(slots) + 1, device=slots.device))
        return Templates(
            classes, maps[0], lexicon.keys, lexicon.probabilities, within, index, choices.view(-1, WORDS_A_SLOT), False
        )

    def table_for(self, table: PhraseTable, sentences: Ragged, scan: int) -> PhraseTable:
        """A table of just these sentences' phrases, with TEMPLATE_SCORES after the table's own scores.

        A phrase's pairs depend on that phrase alone. At most `scan` of them come from `table`.
        """
        longest = max(table.sources.longest, self.class_table.sources.longest)
        trie = PhraseTrie(PhraseTrie.of_sentences(sentences, longest).keys, longest)
        phrases = trie.words(torch.arange(len(trie), device=table.device))
        first, counts = table.row_ranges(phrases)
        jobs = where_true((counts == 0) | self.alone).split(PHRASES_A_JOB * batch_scale(table.device))
        filled = Pairs.concatenate(list(parallel_map(lambda job: self._filled(phrases, job), jobs, table.device)))
        if self.alone:  # a word that fits no template is still better translated than copied
            counts *= (phrases.lengths == 1) & (torch.bincount(filled.sources, minlength=len(trie)) == 0)
        phrase, row = expand_ranges(first, counts.clamp_(max=scan))
        listed = Pairs.of_rows(table, phrase.int(), row)

        standard, own = filled.scores.split([len(STANDARD_SCORES), len(TEMPLATE_SCORES)], dim=1)
        standard = pad(standard, (0, len(table.score_names) - len(STANDARD_SCORES)))
        scored = [(listed, pad(listed.scores, (0, len(TEMPLATE_SCORES)))), (filled, torch.cat([standard, own], dim=1))]
        width = max(table.targets.shape[1], self.class_table.targets.shape[1])
        parts = [
            replace(pairs, targets=pad(pairs.targets, (0, width - pairs.targets.shape[1])), scores=scores)
            for pairs, scores in scored
        ]
        names = (*table.score_names, *TEMPLATE_SCORES)
        return assemble_table(
            parts, trie, table.source_vocabulary, table.target_vocabulary, table.layout, names, plain=True
        )

    def _filled(self, phrases: Ragged, wanted: Tensor) -> Pairs:
        """For the wanted phrases, each template with its best words, and with the next best in any one place."""
        words = phrases.select(wanted)
        classes = words.mapped(self.source_classes)
        owner, template = expand_ranges(*self.class_table.row_ranges(classes))
        phrase, template, slots = self._fitting(phrases, take(wanted, owner), template)
        choices = take(self.choices, slots)  # [N, W, WORDS_A_SLOT]
        match, place, rank = (choices[:, :, 1:] != 0).nonzero().unbind(1)
        changed = take(choices[:, :, 0], match).scatter_(1, place[:, None], choices[match, place, rank + 1][:, None])
        phrase, template = (torch.cat([column, take(column, match)]) for column in (phrase, template))
        return self._scored(phrases, phrase, template, torch.cat([choices[:, :, 0], changed])).best(FILLINGS_A_PHRASE)

    def _fitting(self, phrases: Ragged, phrase: Tensor, template: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The matches that have a word for every target class, and [N, W] their rows of `choices`."""
        slots = phrase.new_zeros(len(phrase), 0)
        links, classes = take(self.class_table.links, template), take(self.class_table.targets, template)
        for place in range(classes.shape[1]):
            linked = links >> place & EACH_BYTE  # a byte for each source word
            # The first linked word proposes the translations; `_scored` hears the others.
            before = ((linked & -linked) - 1 & EACH_BYTE) % 255  # the sum of the bytes below its own
            word = take(phrases.values, take(phrases.offsets, phrase) + before * (linked != 0)).long()
            wanted = classes[:, place]
            slot = self.slots.find(word.masked_fill_(linked == 0, NULL) << 32 | wanted) * (wanted != 0)
            fits = where_true((slot != 0) | (wanted == 0))
            slots = take(torch.cat([slots, slot[:, None]], dim=1), fits)
            phrase, template, links, classes = (take(column, fits) for column in (phrase, template, links, classes))
        return phrase, template, slots

    def _scored(self, phrases: Ragged, phrase: Tensor, template: Tensor, targets: Tensor) -> Pairs:
        """The fillings that the lexicon bears out, with STANDARD_SCORES and TEMPLATE_SCORES."""
        links, scores = take(self.class_table.links, template), take(self.class_table.scores, template)
        linked = phrases.select(phrase), Ragged.from_padded(targets), unpack_links(links)
        lexical = Lexicon(self.keys, self.probabilities).weights(*linked)  # [N, 2]
        within = Lexicon(self.keys, self.within_class).weights(*linked)
        inverse, direct = scores[:, INVERSE], scores[:, DIRECT]
        standard = [inverse + within[:, 0], lexical[:, 0], direct + within[:, 1], lexical[:, 1]]
        scores = torch.stack([*standard, direct, within[:, 1], torch.ones_like(direct)], dim=1)
        reordering = take(self.class_table.reordering, template)
        pairs = Pairs(phrase.int(), targets, scores, reordering, links, torch.zeros_like(direct))
        # One word that the lexicon cannot account for brings the weight below this, so no word is silently lost.
        return pairs.select(where_true(within.amin(1).exp() > 2 * UNSEEN))


def _class_ids(sentences: Ragged, size: int, count: int) -> Tensor:
    """[size] int32. An unknown word has no class, so no template covers it."""
    ids = classes_of(sentences, size, count) + len(SPECIAL_WORDS)
    ids[: len(SPECIAL_WORDS)] = UNKNOWN
    return ids


def _shares(probabilities: Tensor, keys: Tensor) -> Tensor:
    """Each probability's share of those with its key. That of NULL, which is alone in its class, is 1."""
    distinct, group = torch.unique(keys, return_inverse=True)
    return probabilities / take(repeatable_sum(probabilities, group, len(distinct)), group)
