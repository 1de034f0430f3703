"""What a run leaves in its folder: translations, results.json, report.html and the report's exports."""

import contextlib
import functools
import json
import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pivotmt import storage
from pivotmt.errors import InputError
from pivotmt.experiment.cache import Cache, lock_on_first, make_folder
from pivotmt.experiment.data.texts import Bitext
from pivotmt.experiment.outcome import Outcome, Outcomes, ranked
from pivotmt.experiment.report.page import Report
from pivotmt.experiment.report.subject import Subject
from pivotmt.experiment.scoring.comparison import add_scores, line_chrf, means
from pivotmt.parallel import ranks
from pivotmt.storage.fingerprints import fingerprint
from pivotmt.storage.manifest import read_manifest
from pivotmt.text.files import read_lines, write_lines, write_pieces
from pivotmt.translator.contract import Translator

logger = logging.getLogger(__name__)

RESULTS, REPORT, EXPORTS, OWN_FOLDER = "results.json", "report.html", "exports", ".pivotmt"
_AUTHOR, _BESIDE = "run", ".new"

Document = dict[str, Any]  # results.json, or some of its top-level keys
Conclude = Callable[[Outcomes], Document]  # what a kind of run draws from its scores


def claim(out: Path) -> contextlib.AbstractContextManager[Any]:
    """Make `out` a run's folder, unless that would overwrite something else. Jobs write to it under this lock."""
    for path in (out / RESULTS, out / REPORT, *out.glob("translations/*"), *out.glob("models/*")):
        if path.exists() and not (out / OWN_FOLDER).is_dir():
            raise InputError(f"{out} holds {path.relative_to(out)}, which no run wrote; name a new or empty folder")
    return lock_on_first(make_folder(make_folder(out) / OWN_FOLDER) / "lock")


def _free_place(place: Callable[[str], Path], name: str, is_users: Callable[[Path], bool]) -> Path:
    """The place of a system's file, or the next one beside it if the user has changed what is there."""
    if not (place(name).exists() and is_users(place(name))):
        return place(name)
    beside = _free_place(place, name + _BESIDE, is_users)
    logger.warning("%s is not as a run left it, so it stays; this run's is %s", place(name), beside)
    return beside


def _is_users_model(folder: Path) -> bool:
    try:
        return read_manifest(folder).get("author") != _AUTHOR
    except InputError:  # half saved or damaged; saving refuses a folder of anything else
        return False


def save_model(model: Translator, out: Path, name: str) -> str:
    """Gives the model's folder within `out`."""

    def save() -> str:
        folder = _free_place((out / "models").joinpath, name, _is_users_model)
        storage.save(model, folder, _AUTHOR)
        return folder.relative_to(out).as_posix()

    return ranks.on_first(save)


def _lines_in(path: Path) -> list[str]:
    try:
        return read_lines(path)
    except InputError:  # removed, or saved in another encoding
        return []


def _recorded(record: Path, contents: Iterable[Any]) -> set[str]:
    """The fingerprints of all that runs wrote, entered first so that even after a kill only an edit is unknown."""
    ours = {*_lines_in(record), *map(fingerprint, contents)}
    write_lines(record, sorted(ours))
    return ours


def _write_translations(out: Path, outcomes: Outcomes) -> None:
    tested = {name: own for name, own in outcomes.items() if own.test}
    ours = _recorded(out / OWN_FOLDER / "translations", (outcome.lines for outcome in tested.values()))

    def place(language: str, name: str) -> Path:
        return make_folder(out / "translations") / f"{name}.{language}"

    for name, outcome in tested.items():
        places = functools.partial(place, outcome.target)
        path = _free_place(places, name, lambda found: fingerprint(_lines_in(found)) not in ours)
        outcome.translation = path.relative_to(out).as_posix()
        write_lines(path, outcome.lines)


def _write_report(out: Path, report: Report) -> None:
    """The exports of an earlier report go, but for those that the user has edited."""
    files, folder, places = report.files(), make_folder(out / EXPORTS), {}
    ours = _recorded(out / OWN_FOLDER / EXPORTS, files.values())

    def is_users(path: Path) -> bool:
        return not path.is_file() or fingerprint(path.read_bytes().decode(errors="replace")) not in ours

    def place(suffix: str, name: str) -> Path:
        return folder / f"{name}.{suffix}"

    for (name, suffix), text in files.items():
        places[name, suffix] = _free_place(functools.partial(place, suffix), name, is_users)
        write_pieces(places[name, suffix], [text.encode()])
    write_lines(out / REPORT, [report.html({key: path.relative_to(out).as_posix() for key, path in places.items()})])
    for path in set(folder.iterdir()) - set(places.values()):
        if not is_users(path):
            path.unlink()


def _as_json(results: Document) -> str:
    """Indented JSON, with each list of numbers on one line."""
    text = json.dumps(results, indent=2, ensure_ascii=False)
    return re.sub(r"\[\n([-+.,\w\s]*)\]", lambda found: f"[{' '.join(found[1].split())}]", text)


def _shared_signatures(outcomes: Outcomes) -> dict[str, str]:
    """The signature of each metric that has only one. Legs count only if nothing else was scored."""
    each = [outcome.signatures for outcome in (ranked(outcomes) or outcomes).values() if outcome.signatures]
    return {metric: text for own in each[:1] for metric, text in own.items() if all(text == it[metric] for it in each)}


def _write(out: Path, outcomes: Outcomes, header: Document, conclude: Conclude, cache: Cache) -> None:
    add_scores(outcomes, cache)
    conclusions = conclude(outcomes)
    systems = {name: outcome.entry() for name, outcome in outcomes.items()}
    results = {"systems": systems, **conclusions, "signatures": _shared_signatures(outcomes), **header}
    write_lines(out / RESULTS, [_as_json(results)])
    _write_report(out, Report(Subject(out.resolve().name, results, outcomes, line_chrf(outcomes, cache))))


def read_results(out: Path) -> Document:
    try:
        return json.loads((out / RESULTS).read_bytes())
    except (FileNotFoundError, ValueError):
        return {"systems": {}}


@dataclass(frozen=True)
class Run:
    """A job's folder, and what it takes to score the translations in it."""

    out: Path
    cache: Cache
    tests: Mapping[str | None, Bitext | None]  # by the `test_set` of its systems
    swept: dict[str, str] = field(default_factory=dict)  # its value of each key that gives subfolders

    def kept(self, results: Document) -> dict[str, Outcome]:
        """The systems of the folder's results whose translations are still as they were written."""
        outcomes = {}
        for name, entry in results["systems"].items():
            path = entry["translation"] and self.out / entry["translation"]
            lines = _lines_in(path) if path else []
            if not path or fingerprint(lines) == entry["translation_hash"]:
                outcomes[name] = Outcome.from_entry(entry, self.tests.get(entry.get("test_set")), lines)
        return outcomes


def add_results(out: Path, outcomes: dict[str, Outcome], header: Document, conclude: Conclude, cache: Cache) -> Run:
    """Write a job's results, beside those of earlier jobs whose header had the same fingerprint."""
    run = Run(out, cache, {outcome.test_set: outcome.test for outcome in outcomes.values()})

    for outcome in outcomes.values():
        outcome.command = header["command"]

    def add() -> None:
        _write_translations(out, outcomes)
        earlier = read_results(out)
        together = (run.kept(earlier) if earlier.get("fingerprint") == header["fingerprint"] else {}) | outcomes
        if others := sorted(path.name for path in out.glob("models/*") if path.name.split(_BESIDE)[0] not in together):
            logger.warning("%s also holds %s from another run; the results leave them out", out, ", ".join(others))
        _write(out, together, header, conclude, cache)

    ranks.on_first(add)
    return run


def compare(top: Path, runs: Sequence[Run]) -> None:
    """Write results and a report over the subfolders of a sweep. Systems are named <subfolder>/<system>."""
    outcomes, headers = {}, {}
    for label, run in {run.out.name: run for run in runs}.items():
        results = read_results(run.out)
        headers[label] = {key: value for key, value in results.items() if key != "systems"} | {"swept": run.swept}
        for name, outcome in run.kept(results).items():
            if not outcome.is_unsaved:
                outcome.run, outcome.translation = label, outcome.translation and f"{label}/{outcome.translation}"
                outcome.model = outcome.model and f"{label}/{outcome.model}"
                outcomes[f"{label}/{name}"] = outcome
    notes = list(dict.fromkeys(note for header in headers.values() for note in header["notes"]))
    header, swept = (
        {"versions": results["versions"], "notes": notes, "runs": headers},
        {run.out.name: run.swept for run in runs},
    )
    with claim(top):
        _write(top, outcomes, header, lambda scored: {"means": means(scored, swept)}, runs[0].cache)
