"""pivotmt translate: raw text in, cased and detokenised text out, line for line or document for document."""

import argparse
import contextlib
import itertools
import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pivotmt.cli import options, process
from pivotmt.cli.keeping import check_is_ours, keeping, write_completed, write_keeping
from pivotmt.errors import InputError

if TYPE_CHECKING:
    from pivotmt.bulk.review import Review
    from pivotmt.documents.document import Document, Format
    from pivotmt.settings.beam import Beam
    from pivotmt.translator.contract import Translator
    from pivotmt.translator.results import Hypothesis, Translation
    from pivotmt.translator.segments import Segment
    from pivotmt.translator.shares import Work

logger = logging.getLogger(__name__)

_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # JSON allows them, but readers split there


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    parser.add_argument(
        "file",
        metavar="FILE|FOLDER",
        nargs="?",
        default="-",
        help="lines, a document or a folder (default: standard input)",
    )
    parser.add_argument(
        "-o", "--output", metavar="FILE|FOLDER", default="-", help="where to write (default: standard output)"
    )
    parser.add_argument("--preset", metavar="fast|default|best", help="the width of the search; wider is slower")
    form = parser.add_mutually_exclusive_group()
    form.add_argument("--nbest", type=options.positive, metavar="N", help="N translations a line, in Moses' format")
    form.add_argument("--explain", action="store_true", help="show each line's path, pivot text and phrases")
    form.add_argument("--json", action="store_true", help="a JSON object for each line, with confidence and reasons")
    parser.add_argument("--review", metavar="OUT.html", help="also write a page of the lines, most doubtful first")
    parser.add_argument(
        "--unknown", choices=("copy", "mark", "drop"), help="what becomes of untranslated words (default: copy)"
    )
    parser.add_argument("--tokenized", action="store_true", help="split at white space and change nothing else")
    options.add_glossary(parser)
    parser.add_argument(
        "--layout",
        choices=("auto", "lines", "wrapped"),
        help="whether plain text has a paragraph a line or is wrapped (default: auto; one file is line for line)",
    )
    options.add_shared(parser, seed=True)


def _nbest_lines(lists: Iterable[Sequence["Hypothesis"]], first: int) -> Iterator[str]:
    """Moses' format: line number ||| text ||| Name= value value Name= value ||| score."""
    for number, hypotheses in enumerate(lists, first):
        for hypothesis in hypotheses:
            text = hypothesis.text.replace("|||", "&#124;" * 3)
            features = (
                f"{name}= " + " ".join(f"{v:g}" for v in values) for name, values in hypothesis.features.items()
            )
            yield f"{number} ||| {text} ||| {' '.join(features)} ||| {hypothesis.score:g}"


def _explanation(line: str, translation: "Translation") -> Iterator[str]:
    """The translation, then indented facts about it, so that unindented lines still match the input's."""
    yield translation.text
    if not line.strip():
        return
    calibrated = (
        "" if translation.calibrated_score is None else f", calibrated score {translation.calibrated_score:.2f}"
    )
    yield f"  path: {' > '.join(translation.path)}{calibrated}{', rerouted' * translation.rerouted}"
    yield f"  {translation.path[0]}: {' '.join(line.split())}"
    yield from (f"  warning: {warning}" for warning in translation.warnings)
    for hop in translation.hops:
        width = max((len(phrase.source) for phrase in hop.phrases), default=0)
        for source, target, unknown in hop.phrases:
            yield f"    {source:<{width}} > {target}{'  (unknown)' * unknown}"
        yield f"  {hop.target}: {hop.text}  (score {hop.score:.2f})"


def _check(arguments: argparse.Namespace, is_folder: bool) -> None:
    from pivotmt.storage.manifest import OWN_FILE
    from pivotmt.text import files

    if arguments.glossary == arguments.file == "-":
        raise InputError("standard input can stand for only one file; name the glossary")
    if arguments.review is not None:
        if arguments.nbest or arguments.explain or arguments.json:
            raise InputError("--review goes with the translation alone, not with --nbest, --explain or --json")
        if arguments.review in ("", "-"):
            raise InputError("--review needs the name of a file, such as review.html")
        files.check_output(arguments.review)
    if not is_folder:
        if arguments.layout and arguments.file == "-":
            raise InputError("--layout is for documents; standard input is translated line for line")
        files.check_output(arguments.output)
    elif any(OWN_FILE.fullmatch(path.name) for path in files.expanded(arguments.file).iterdir()):
        raise InputError(f"{arguments.file} is a model, not text; to translate through two, join them: pivotmt pivot")
    elif arguments.output == "-":
        raise InputError(f"{arguments.file} is a folder; name a folder for its translations with -o")
    elif arguments.nbest or arguments.explain or arguments.json or arguments.review:
        raise InputError(f"--nbest, --explain, --json and --review are for one file, and {arguments.file} is a folder")


def _best(
    model: "Translator", beam: "Beam", arguments: argparse.Namespace, segments: list["Segment"]
) -> list["Translation"]:
    from pivotmt.translator.contract import Query

    if arguments.review:
        return model.best(segments, Query(beam, arguments.tokenized, links=True, confidence=True))
    return model.translate_segments(segments, beam, tokenized=arguments.tokenized, bare=True)


@contextlib.contextmanager
def _review(model: "Translator", arguments: argparse.Namespace, unit: str) -> Iterator["Review | None"]:
    """What takes the translations for --review. Its page is written once they are all done."""
    if not arguments.review:
        yield None
        return
    from pivotmt.bulk.review import Review
    from pivotmt.text.files import display_name

    yield (review := Review(model, Path(display_name(arguments.file)).name, unit, arguments.tokenized))
    with keeping(arguments.review):
        review.write(arguments.review)


def _translate_lines(model: "Translator", beam: "Beam", arguments: argparse.Namespace) -> None:
    from pivotmt.bulk import sharing, streams
    from pivotmt.parallel import ranks
    from pivotmt.text import factors, files
    from pivotmt.translator.contract import as_segments

    def work(lines: list[str], before: int) -> list[Any]:
        """The lines to write; with --review, the translations."""
        with factors.in_files({factors.INPUT: files.display_name(arguments.file)}, before):
            if arguments.nbest:
                lists = model.nbest(lines, arguments.nbest, beam, tokenized=arguments.tokenized)
                return list(_nbest_lines(lists, before))
            if arguments.explain:
                explained = model.explain(lines, beam, tokenized=arguments.tokenized)
                return list(itertools.chain.from_iterable(map(_explanation, lines, explained)))
            if arguments.json:
                assessed = model.assess(lines, beam, tokenized=arguments.tokenized)
                return [json.dumps(each.as_json(), ensure_ascii=False).translate(_LINE_BREAKS) for each in assessed]
            found = _best(model, beam, arguments, as_segments(lines))
        for number, translation in enumerate(found, before + 1):
            if translation.doubts or translation.failed:
                translation.warn(f"{files.display_name(arguments.file)}, line {number}")
        return found if arguments.review else [translation.text for translation in found]

    scale = sharing.bulk_scale(model.device)
    most_lines = min(
        scale * streams.CHUNK_LINES, 10 * streams.CHUNK_LINES // (arguments.nbest or 1) * ranks.rank_count()
    )

    def job(shared_work: "Work[str, Any]") -> None:
        chunks = streams.chunks_of(arguments.file, arguments.encoding, most_lines, scale)
        with _review(model, arguments, "line") as review:

            def texts(lines: list[str], before: int) -> list[str]:
                found = shared_work(lines, before)
                return [each.text for each in review.add(as_segments(lines), found)] if review else found

            write_keeping(files.write_blocks, arguments.output, streams.answers(texts, chunks))

    sharing.lead(job, model.on_every_core(work))


def _translate_file(model: "Translator", beam: "Beam", arguments: argparse.Namespace) -> None:
    from pivotmt.documents.formats import PLAIN, format_of

    form = format_of(arguments.file, [model.source])
    if form is PLAIN and not arguments.layout:
        _translate_lines(model, beam, arguments)
    else:
        _translate_document(model, beam, form, arguments)


def _translate_document(model: "Translator", beam: "Beam", form: "Format", arguments: argparse.Namespace) -> None:
    from pivotmt.bulk import sharing
    from pivotmt.documents.formats import PLAIN
    from pivotmt.documents.sources import Source, suffix_of
    from pivotmt.text import files

    path, output = arguments.file, arguments.output
    if arguments.nbest or arguments.explain or arguments.json:
        raise InputError(f"--nbest, --explain and --json are for plain lines, and {path} is a document")
    if form.added_suffix and suffix_of(output) in form.suffixes:
        raise InputError("only its text comes back", f"give -o a name that ends in {form.added_suffix}", path)
    if form.added_suffix:
        logger.info("%s: only its text comes back, without layout or pictures", path)
    if form.is_binary and (sys.stdout.isatty() if output == "-" else suffix_of(output) not in ("", *form.suffixes)):
        raise InputError("it comes back in its own format", f"give -o a name that ends in {suffix_of(path)}", path)

    def work(segments: list["Segment"], _: int) -> list["Translation"]:
        try:
            found = _best(model, beam, arguments, segments) if segments else []
        except InputError as error:
            error.place, error.line = path, 0
            raise
        for translation in found:
            translation.warn(path)
        return found

    def job(shared_work: "Work[Segment, Translation]") -> None:
        is_taken = output != "-" and (place := files.expanded(output)).is_file() and place.stat().st_size > 0
        blocks = form.read(Source(path, arguments.encoding, arguments.layout or "auto", output * is_taken))
        is_completed = is_taken and form.completes(path)
        if not (is_completed or form is PLAIN):
            check_is_ours(output)
        with _review(model, arguments, "segment") as review:

            def written(block: "Document") -> bytes:
                found = shared_work(segments := block.segments, 0)
                return block.written(review.add(segments, found, block.places) if review else found, model.target)

            pieces = (files.packed(written(block), output) for block in blocks)
            (write_completed if is_completed else write_keeping)(files.write_pieces, output, pieces)

    sharing.lead(job, model.on_every_core(work))


def _translate_folder(model: "Translator", beam: "Beam", arguments: argparse.Namespace) -> None:
    from pivotmt.bulk.folders import translate_folder

    reading = {"tokenized": arguments.tokenized, "encoding": arguments.encoding, "layout": arguments.layout or "auto"}
    report = translate_folder(model, arguments.file, arguments.output, beam, **reading)
    counts = {
        "translated": report.translated,
        "already done": report.already_done,
        "failed": len(report.failures),
        "hidden or passed over": report.passed_over,
    }
    logger.info("documents: %s", ", ".join(f"{count:,} {state}" for state, count in counts.items() if count) or "none")
    if report.failures:
        raise InputError(
            f"{len(report.failures):,} of the files in {arguments.file} could not be translated, as the warnings say; "
            "the same command tries only those again"
        )


def run(arguments: argparse.Namespace) -> None:
    import pivotmt
    from pivotmt.parallel import ranks
    from pivotmt.settings import build, load_config
    from pivotmt.settings.beam import Beam
    from pivotmt.settings.uses import with_flags
    from pivotmt.text.files import expanded

    is_folder = ranks.on_first(lambda: arguments.file != "-" and expanded(arguments.file).is_dir())
    ranks.on_first(lambda: _check(arguments, is_folder))
    settings = with_flags(arguments.settings, {"decoder.unknown": arguments.unknown})
    beam = build(Beam, load_config(settings)["decoder"], "decoder")
    with process.long_import():
        model = pivotmt.load(arguments.model, arguments.device, mapped=True)
    if arguments.glossary:
        model = model.with_glossary(ranks.on_first(lambda: options.glossary(arguments)))
    (_translate_folder if is_folder else _translate_file)(model, beam, arguments)
