"""pivotmt inspect: what a model holds, how it was made, and how it translates a phrase."""

import argparse
import json
from typing import Any

from pivotmt.cli import options
from pivotmt.cli.score_tables import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder")
    parser.add_argument("phrase", metavar="PHRASE", nargs="*", help="source words to look up")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_shared(parser, encoding=False)


def _print_entries(entries: list[dict[str, Any]]) -> None:
    if not entries:
        print("The table has no entry for the whole phrase.")
        return
    names = list(dict.fromkeys(name for entry in entries for name in entry["scores"]))

    def row(entry: dict[str, Any]) -> list[str]:
        scores = [f"{entry['scores'][name]:.3g}" if name in entry["scores"] else "" for name in names]
        return [" > ".join([*entry.get("via", []), entry["target"]]), f"{entry['score']:.2f}", *scores]

    print_table([["option", "score", *names], *map(row, entries)])


def run(arguments: argparse.Namespace) -> None:
    import yaml

    import pivotmt

    model, phrase = pivotmt.load(arguments.model, arguments.device, mapped=True), " ".join(arguments.phrase)
    facts: dict[str, Any]
    if phrase:
        facts = {"phrase": phrase, "translation": model.translate([phrase])[0], "entries": model.look_up(phrase)}
    else:
        facts = model.describe()
    text = json.dumps(facts, indent=2, ensure_ascii=False)
    if arguments.json:
        print(text)
    elif phrase:
        print(f"{phrase} > {facts['translation']}")
        if facts["entries"] or not any(leaf.kind == "neural" for leaf in model.leaves):  # a network has no table
            print()
            _print_entries(facts["entries"])
    else:
        style = None if any(isinstance(own, dict | list) for own in facts.values()) else False  # never all on one line
        print(yaml.safe_dump(json.loads(text), sort_keys=False, allow_unicode=True, default_flow_style=style), end="")
