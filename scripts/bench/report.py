"""The results as a Markdown table and as JSON."""

import dataclasses
import json
from collections.abc import Iterable
from typing import Any

from bench.runner import Bench, Result, Row

COLUMNS = ("Work", "Seconds", "Peak MB", "Quality", "Peer", "Seconds", "Peak MB", "Quality", "Times as fast")


def _cells(result: Result | None) -> list[str]:
    if result is None:
        return ["", "", ""]
    seconds = "" if result.seconds is None else f"{result.seconds:.{3 if result.seconds < 1 else 1}f}"
    return [seconds, f"{result.megabytes:,.0f}" if result.megabytes else "", result.quality]


def _joined(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def line(row: Row) -> str:
    peer, ratio = row.peer_name if row.peer else "", f"{row.ratio:.2f}" if row.ratio else ""
    return _joined([row.work, *_cells(row.ours), peer, *_cells(row.peer), ratio])


def heading(bench: Bench, machine: dict[str, str]) -> list[str]:
    facts = machine | {"device": bench.device, "cores": bench.threads, "runs of each": bench.repeat}
    title = "; ".join(f"{name}: {value}" for name, value in facts.items())
    return [title, "", _joined(COLUMNS), _joined(["---"] * len(COLUMNS))]


def footnotes(bench: Bench) -> list[str]:
    notes = ["These are small cuts of the data, on which start-up outweighs the work"] * bench.quick + bench.notes
    return ["", *(f"- {note}" for note in notes)]


def _conditions(bench: Bench, machine: dict[str, str]) -> dict[str, Any]:
    return {"machine": machine, **{name: getattr(bench, name) for name in ("device", "threads", "repeat", "quick")}}


def save(bench: Bench, machine: dict[str, str], rows: dict[str, list[Row]]) -> None:
    listed = {name: [dataclasses.asdict(row) | {"ratio": row.ratio} for row in own] for name, own in rows.items()}
    results = _conditions(bench, machine) | {"notes": bench.notes, "rows": listed}
    bench.write("results.json", [json.dumps(results, indent=1)])
    table = [line(row) for own in rows.values() for row in own]
    bench.write("results.md", [*heading(bench, machine), *table, *footnotes(bench)])


def earlier_rows(bench: Bench, machine: dict[str, str]) -> dict[str, list[Row]]:
    """Those that were saved under the same conditions. Their notes join the bench's."""
    saved = json.loads(bench.read("results.json")) if (bench.work / "results.json").exists() else {}
    if any(saved.get(name) != value for name, value in _conditions(bench, machine).items()):
        return {}
    bench.notes += saved["notes"]

    def restored(row: dict[str, Any]) -> Row:
        return Row(row["work"], Result(**row["ours"]), row["peer_name"], row["peer"] and Result(**row["peer"]))

    return {name: list(map(restored, own)) for name, own in saved["rows"].items()}
