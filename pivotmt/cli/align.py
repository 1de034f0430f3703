"""pivotmt align: word links, one line for each pair of sentences."""

import argparse
import dataclasses
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from pivotmt.cli import options
from pivotmt.cli.keeping import keeping
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.align import AlignedText, AlignerSettings, Gold, WordAligner
    from pivotmt.translator.contract import Translator

_LINKING_KEYS = ("aligner.symmetrize", "aligner.threshold")
_LINES_AT_ONCE = 20_000


class _Pairs(NamedTuple):
    references: Sequence[int | str]  # each one's verse, key or number
    sides: list[list[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        metavar="SRC",
        nargs="?",
        default="-",
        help="lines, a document or a folder; without TGT, lines of 'source ||| target'",
    )
    parser.add_argument("target", metavar="TGT", nargs="?", help="its translation")
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="where to write (default: standard output)")
    parser.add_argument("--src", metavar="CODE", help="the source language, to find it in a folder or a bilingual file")
    parser.add_argument("--tgt", metavar="CODE", help="the target language")
    parser.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
    parser.add_argument("--model", metavar="NAME", help="ibm1, ibm2, hmm, ibm3, ibm4 or ibm5 (default: hmm)")
    parser.add_argument(
        "--symmetrize",
        metavar="NAME",
        help="posterior (default), forward, reverse, intersection, union, grow or grow-diag[-final[-and]]",
    )
    parser.add_argument("--save", metavar="DIR", help="keep the trained aligner")
    folder = parser.add_mutually_exclusive_group()
    folder.add_argument("--load", metavar="DIR", help="use a saved aligner as it is, or what a translation model knows")
    folder.add_argument("--resume", metavar="DIR", help="go on training a saved aligner, with this text too")
    parser.add_argument("--scores", action="store_true", help="add a column: the pair's log-probability for each word")
    parser.add_argument("--posteriors", action="store_true", help="add a column: the probability of each link")
    parser.add_argument("--tokens", action="store_true", help="add two columns: the tokens that the links refer to")
    parser.add_argument("--json", action="store_true", help="write references, tokens, offsets and links as JSON lines")
    parser.add_argument(
        "--gold", metavar="FILE", help="report the alignment error rate against these links of the first pairs"
    )
    parser.add_argument("--lexicon", metavar="FILE", help="write the linked pairs of words as TSV")
    parser.add_argument("--picture", metavar="FILE", help="draw one pair's links as SVG")
    parser.add_argument("--line", type=options.positive, metavar="N", help="the pair to draw (default: line 1)")
    options.add_shared(parser)


def run(arguments: argparse.Namespace) -> None:
    from pivotmt.parallel import ranks
    from pivotmt.tensors import checkpoints

    flags = {"aligner": arguments.model, "aligner.symmetrize": arguments.symmetrize}
    overrides = arguments.settings | {key: flag for key, flag in flags.items() if flag is not None}
    options.require_files(arguments.source, arguments.target, arguments.gold)
    ranks.on_first(lambda: _check_destinations(arguments))
    model = _translation_model(arguments, overrides) if arguments.load else None
    loaded = _load(arguments, overrides) if (arguments.load or arguments.resume) and not model else None
    pairs = _read(arguments, model)
    sides = pairs.sides
    gold = _read_gold(arguments, sides) if arguments.gold else None
    if (arguments.line or 1) > len(sides[0]):
        raise InputError(f"--line {arguments.line} is past the end of the corpus, which has {len(sides[0])} lines")
    with checkpoints.beside(arguments.save or arguments.output):
        aligner, aligned = _apply(*loaded, arguments, sides) if loaded else _train(arguments, overrides, sides, model)
        ranks.on_first(lambda: _write(aligner, aligned, pairs, gold, arguments))


def _read(arguments: argparse.Namespace, model: "Translator | None") -> _Pairs:
    """Plain lines as they stand, or else the pairs that training would find in these files."""
    from pivotmt.align.formats import read_joined
    from pivotmt.corpus.corpus_reader import SUFFIXES, Reader
    from pivotmt.corpus.preparing import PreparingSettings, name_of
    from pivotmt.corpus.sentence_pairs import aligned
    from pivotmt.documents.formats import PLAIN, is_scripture
    from pivotmt.documents.sources import suffix_of
    from pivotmt.settings import build, load_config
    from pivotmt.text.files import expanded, read_parallel

    paths = [path for path in (arguments.source, arguments.target) if path is not None]
    languages = (model.source, model.target) if model else (arguments.src or "src", arguments.tgt or "tgt")
    if (arguments.src or languages[0], arguments.tgt or languages[1]) != languages:
        raise InputError(f"the model translates {' to '.join(languages)}; leave out --src and --tgt")
    suffixes = set(SUFFIXES) - {*PLAIN.suffixes, *(f".{code}" for code in languages)}
    is_plain = not any(suffix_of(path) in suffixes or is_scripture(path) or expanded(path).is_dir() for path in paths)
    if is_plain and "corpus.format" not in arguments.settings:
        sides = (
            read_parallel(*paths, encoding=arguments.encoding)
            if paths[1:]
            else read_joined(paths[0], arguments.encoding)
        )
        return _Pairs(range(1, len(sides[0]) + 1), sides)
    settings = build(PreparingSettings, load_config(arguments.settings))
    material = Reader(languages, settings.corpus, arguments.encoding, lines_are_aligned=True).read(paths)
    parts = aligned(material, settings.sentalign, arguments.device, ())
    references = [
        number if isinstance(number, str) or len(parts) == 1 else part.place(row)
        for part in parts
        for row, number in enumerate(part.numbers)
    ]
    if not references:
        raise InputError(f"there is no text in {name_of(paths)}")
    source, target = [line for part in parts for line in part.source], [line for part in parts for line in part.target]
    return _Pairs(references, [source, target])


def _write(
    aligner: "WordAligner", aligned: "AlignedText", pairs: _Pairs, gold: "Gold | None", arguments: argparse.Namespace
) -> None:
    from pivotmt.align import alignment_error_rate, write_lexicon
    from pivotmt.text.files import write_lines

    if arguments.save:
        aligner.save(arguments.save)
    if arguments.lexicon:
        with keeping(arguments.lexicon):
            write_lexicon(arguments.lexicon, aligned.lexicon())
    if arguments.picture:
        with keeping(arguments.picture):
            aligned.picture((arguments.line or 1) - 1).save(arguments.picture)
    with keeping(arguments.output):
        write_lines(arguments.output, _output(aligner, aligned, pairs, arguments))
    if gold:
        print(f"AER {100 * alignment_error_rate(aligned.links, gold):.2f} on {len(gold)} pairs", file=sys.stderr)


def _output(
    aligner: "WordAligner", aligned: "AlignedText", pairs: _Pairs, arguments: argparse.Namespace
) -> Iterator[str]:
    from pivotmt.align.formats import json_lines

    for start in range(0, len(aligned.links), _LINES_AT_ONCE):
        rows = slice(start, start + _LINES_AT_ONCE)
        part, sides = aligned.slice(rows.start, rows.stop), [side[rows] for side in pairs.sides]
        if arguments.json:
            yield from json_lines(part, pairs.references[rows], sides, aligner.cutting(arguments.tokenized))
        else:
            yield from _lines(part, arguments)


def _check_destinations(arguments: argparse.Namespace) -> None:
    from pivotmt.align import WordAligner
    from pivotmt.storage import check_destination
    from pivotmt.text.files import check_output

    if arguments.line and not arguments.picture:
        raise InputError("--line chooses the pair to draw; add --picture FILE")
    if arguments.save:
        check_destination(arguments.save, WordAligner)
    outputs = {"-o": arguments.output, "--lexicon": arguments.lexicon, "--picture": arguments.picture}
    for name in outputs.values():
        if name is not None:
            check_output(name)
    if (printed := [flag for flag, name in outputs.items() if name == "-"])[1:]:
        raise InputError(f"{printed[1]} - would overwrite another output; name a file")


def _translation_model(arguments: argparse.Namespace, overrides: dict[str, Any]) -> "Translator | None":
    """The model that --load names, unless it is an aligner."""
    from pivotmt import storage
    from pivotmt.translator.contract import Translator

    if not isinstance(model := storage.load(arguments.load, object, arguments.device), Translator):
        return None
    if keys := [key for key in overrides if key.partition(".")[0] == "tokenizer"]:
        raise InputError(f"a model keeps its tokeniser; leave out {keys[0]}")
    return model


def _load(arguments: argparse.Namespace, overrides: dict[str, Any]) -> tuple["WordAligner", "AlignerSettings"]:
    """A saved aligner, and its settings with the overrides."""
    from pivotmt.align import AlignerSettings, WordAligner
    from pivotmt.settings import build, load_config

    if arguments.load and arguments.save:
        raise InputError("--load does not train, so there is nothing to save; to go on training, use --resume")
    for key in overrides:
        group = key.partition(".")[0]
        if arguments.load and group in ("aligner", "tokenizer") and key not in _LINKING_KEYS:
            name = "--model" if key == "aligner" else key
            raise InputError(f"{name} applies to training, and --load does not train; leave one of them out")
        if group == "tokenizer":
            raise InputError(f"--resume keeps the saved tokeniser; leave out {key}")
    aligner = WordAligner.load(arguments.load or arguments.resume, arguments.device)
    saved = {f"aligner.{name}": value for name, value in dataclasses.asdict(aligner.aligner.settings).items()}
    if "aligner" in overrides:
        del saved["aligner.schedule"]
    return aligner, build(AlignerSettings, load_config(saved | overrides)["aligner"], "aligner")


def _apply(
    aligner: "WordAligner", settings: "AlignerSettings", arguments: argparse.Namespace, sides: list[list[str]]
) -> tuple["WordAligner", "AlignedText"]:
    if arguments.resume:
        return aligner.resume(sides[0], sides[1], settings, tokenized=arguments.tokenized)
    aligner = aligner.with_linking(settings.symmetrize, settings.threshold)
    return aligner, aligner.align(*sides, tokenized=arguments.tokenized)


def _train(
    arguments: argparse.Namespace, overrides: dict[str, Any], sides: list[list[str]], model: "Translator | None"
) -> tuple["WordAligner", "AlignedText"]:
    from pivotmt.align import AlignerSettings, WordAligner
    from pivotmt.settings import build, load_config
    from pivotmt.systems.aligning import align_with
    from pivotmt.text.tokenizer import TokenizerSettings

    config = load_config(overrides)
    settings = build(AlignerSettings, config["aligner"], "aligner")
    if model:
        return align_with(model, sides[0], sides[1], settings, arguments.tokenized)
    return WordAligner.train(
        sides[0],
        sides[1],
        settings,
        tokenized=arguments.tokenized,
        tokenizer=build(TokenizerSettings, config["tokenizer"], "tokenizer"),
        device=arguments.device,
    )


def _read_gold(arguments: argparse.Namespace, sides: list[list[str]]) -> "Gold":
    from pivotmt.align.formats import check_gold, read_gold

    if not arguments.tokenized:
        raise InputError("gold links count the tokens between white space; add --tokenized")
    gold = read_gold(arguments.gold, arguments.encoding)
    check_gold(gold, arguments.gold, *sides)
    return gold


def _lines(aligned: "AlignedText", arguments: argparse.Namespace) -> Iterable[str]:
    """Columns between tabs. A pair that could not be aligned gives a blank line."""
    from pivotmt.align import format_links

    scores = aligned.scores.tolist()
    columns: list[Iterable[str]] = [format_links(aligned.links)]
    if arguments.scores:
        columns.append(map("{:.4f}".format, scores))
    if arguments.posteriors:
        rows = aligned.links.with_values(aligned.posteriors).tolist()
        columns.append(" ".join(map("{:.3f}".format, row)) for row in rows)
    if arguments.tokens:
        columns += [map(" ".join, side.tokens()) for side in (aligned.source, aligned.target)]
    return ("\t".join(cells) if math.isfinite(score) else "" for score, *cells in zip(scores, *columns, strict=True))
