"""The results as a Markdown table and as JSON."""

import dataclasses
import json

from bench.runner import Bench, Result, Row

COLUMNS = ("Work", "Seconds", "Peak MB", "Quality", "Peer", "Seconds", "Peak MB", "Quality", "Times as fast")


def _cells(result: Result | None) -> list[str]:
    if result is None:
        return ["", "", ""]
    seconds = "" if result.seconds is None else f"{result.seconds:.{3 if result.seconds < 1 else 1}f}"
    return [seconds, f"{result.megabytes:,.0f}" if result.megabytes else "", result.quality]


def markdown(bench: Bench, machine: dict[str, str], rows: dict[str, list[Row]]) -> str:
    table = [list(COLUMNS), ["---"] * len(COLUMNS)]
    for row in (row for group in rows.values() for row in group):
        peer, ratio = row.peer_name if row.peer else "", f"{row.ratio:.2f}" if row.ratio else ""
        table.append([row.work, *_cells(row.ours), peer, *_cells(row.peer), ratio])
    facts = machine | {"device": bench.device, "cores": bench.threads, "runs of each": bench.repeat}
    heading = "; ".join(f"{name}: {value}" for name, value in facts.items())
    notes = ["These are small cuts of the data, on which start-up outweighs the work"] * bench.quick + bench.notes
    lines = [heading, "", *(f"| {' | '.join(cells)} |" for cells in table), "", *(f"- {note}" for note in notes)]
    return "\n".join(lines)


def save(bench: Bench, machine: dict[str, str], rows: dict[str, list[Row]]) -> None:
    results = {
        "machine": machine,
        **{name: getattr(bench, name) for name in ("device", "threads", "repeat", "quick", "notes")},
        "rows": {name: [dataclasses.asdict(row) | {"ratio": row.ratio} for row in own] for name, own in rows.items()},
    }
    bench.write("results.json", [json.dumps(results, indent=1)])
    bench.write("results.md", [markdown(bench, machine, rows)])
