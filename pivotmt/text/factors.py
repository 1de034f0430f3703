"""Tokens that carry factors, as in houses|house|NNS. The first factor is the surface form."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence

from pivotmt.errors import InputError
from pivotmt.text.vocabulary import SPECIAL_WORDS, Vocabulary

SEPARATOR = "|"
INPUT = "the input"  # the place of source lines whose file is not known
_ANNOTATION = re.compile(r"\|\S*")


class FactorError(InputError):
    """A token without the factors that a model needs. Its place is one of the model's inputs."""


@contextlib.contextmanager
def in_files(files: Mapping[str, str], lines_before: int = 0) -> Iterator[None]:
    """Name the files in errors about factors, since a model sees only lines."""
    try:
        yield
    except FactorError as error:
        error.place, error.line = files.get(error.place, error.place), error.line + lines_before
        raise


def reference_place(number: int) -> str:
    return f"reference {number}"


def check_factors(lines: Sequence[str], names: Sequence[str], place: str) -> None:
    """Refuse a token that lacks a value for some name. Text without names is plain, and always passes."""
    if not names:
        return
    misfit = re.compile(rf"(?<!\S)(?![^\s|]+(?:\|[^\s|]+){{{len(names) - 1}}}(?!\S))\S+")
    for number, line in enumerate(lines, 1):
        if found := misfit.search(line):
            count = found[0].count(SEPARATOR) + 1
            fault = "an empty factor" if count == len(names) else f"{count} factor{'s' * (count > 1)}"
            remedy = f"write each token as {SEPARATOR.join(names)}, and a | inside a factor as &#124;"
            raise FactorError(f"'{found[0][:80]}' has {fault}", remedy, place, number)


def surfaces(lines: Sequence[str], names: Sequence[str]) -> Sequence[str]:
    return [_ANNOTATION.sub("", line) for line in lines] if names else lines


def plain_reference(lines: Sequence[str], names: Sequence[str], place: str) -> Sequence[str]:
    """A reference's surface forms. It may carry all its factors, or none."""
    if not any(SEPARATOR in line for line in lines):
        return lines
    check_factors(lines, names, place)
    return surfaces(lines, names)


def plain_references(references: Sequence[Sequence[str]], names: Sequence[str]) -> list[Sequence[str]]:
    return [plain_reference(lines, names, reference_place(number)) for number, lines in enumerate(references, 1)]


def factor_values(vocabulary: Vocabulary, names: Sequence[str], name: str) -> list[str]:
    """One factor of each word. The special words stand for themselves, and a factor that a word lacks is unknown."""
    if not names:
        return vocabulary.words
    place, missing = names.index(name), SPECIAL_WORDS[:1] * len(names)
    return SPECIAL_WORDS + [(word.split(SEPARATOR) + missing)[place] for word in vocabulary.words[len(SPECIAL_WORDS) :]]
