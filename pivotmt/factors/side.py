"""One language's factors: those that its tokens carry, and induced classes."""

from dataclasses import dataclass

from torch import Tensor

from pivotmt.align.clustering import word_classes
from pivotmt.decode.symbol_features import WordMap
from pivotmt.factors.settings import CLASS, SURFACE
from pivotmt.storage import stored
from pivotmt.text.factors import factor_values
from pivotmt.text.vocabulary import SPECIAL_WORDS, Text, Vocabulary


@stored("factored-side", part=True)
@dataclass(frozen=True, eq=False)
class FactoredSide:
    names: tuple[str, ...]  # empty for plain text
    classes: WordMap | None  # of surface forms

    @staticmethod
    def learn(bundles: Text, names: tuple[str, ...], wanted: list[str], classes: int) -> "FactoredSide":
        """A side with these factors. It gets induced classes if they are `wanted`, and its tokens carry none."""
        side = FactoredSide(names, None)
        if CLASS in names or CLASS not in wanted:
            return side
        text = side.factor(bundles, SURFACE)[0]
        return FactoredSide(names, WordMap(text.vocabulary, word_classes(text, classes)))

    def values(self, bundles: Vocabulary, name: str) -> list[str]:
        """One factor of each bundle."""
        if name != CLASS or self.classes is None:
            return factor_values(bundles, self.names, name)
        classes = self.classes.over(self.surfaces(bundles)).symbols
        return SPECIAL_WORDS + list(map(str, classes[len(SPECIAL_WORDS) :].tolist()))

    def surfaces(self, bundles: Vocabulary) -> Vocabulary:
        """The same ids, spelt as their surface forms. Several may then be spelt alike."""
        return Vocabulary(self.values(bundles, SURFACE))

    def factor(self, bundles: Text, name: str) -> tuple[Text, Tensor]:
        """The text of one factor, and [bundles] each one's id in it."""
        values = self.values(bundles.vocabulary, name)
        vocabulary = Vocabulary.of(values)
        ids = vocabulary.ids(values, bundles.device)
        return Text(vocabulary, bundles.sentences.mapped(ids)), ids
