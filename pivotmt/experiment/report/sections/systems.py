"""What the run and its systems are, what they were made from, and how to make them again."""

import json
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from babel import Locale

from pivotmt.experiment.ablation.findings import COPYING, USES
from pivotmt.experiment.outcome import Outcome, of_kind
from pivotmt.experiment.report.blocks import Bars, Block, Cell, Fold, Row, Table, number
from pivotmt.experiment.report.subject import Subject, signatures

STRATEGIES = {
    "auto": "Builds several of the other strategies, and keeps the one that does best on the dev set.",
    "select": "Every path translates each sentence, and the result with the best model score is kept.",
    "fallback": "The first path translates. The others are tried only after an unknown word or a low score.",
    "nbest": "Carries several candidates through every hop, and ranks them by the scores of all hops.",
    "consensus": "Keeps the candidate that agrees most with the candidates of several systems.",
    "triangulate": "One phrase table, made by joining the legs' tables where they share a pivot phrase.",
    "phrase-fallback": "The first path's joined phrase table, with the next path's phrases where it is weak.",
    "synthetic": "One model, trained on the legs' corpora after their pivot sides were translated by machine.",
    "combined": "One phrase table that merges the legs' joined tables, machine-translated corpora and any real pairs.",
}
_BY_NAME = STRATEGIES | {
    "gloss": "A baseline that translates word for word.",
    "untranslated": "A baseline that leaves the source as it is.",
    COPYING: "Trained on every resource, but copies unknown words without respelling them.",
}


def _language(code: str) -> str:
    return str(Locale("en").languages.get(code, code))


def title(subject: Subject) -> str:
    whole = [outcome for outcome in subject.saved.values() if outcome.kind != "leg"]
    pairs = dict.fromkeys(f"{_language(each.source)} → {_language(each.target)}" for each in whole)
    pivots = dict.fromkeys(_language(code) for each in whole for code in (each.path or ())[1:-1])
    swept = next(iter(subject.runs.values())).get("swept")
    text = f"{subject.name}: {', '.join(pairs)}" + f" through {', '.join(pivots)}" * bool(pivots)
    return text + (f"; a sweep of {', '.join(swept)}" if swept else "")


def _own_name(name: str, outcome: Outcome) -> str:
    return name.removeprefix(f"{outcome.run}/")


def _description(name: str, outcome: Outcome) -> str:
    name, pair = _own_name(name, outcome), f"{_language(outcome.source)} to {_language(outcome.target)}"
    if outcome.choice:
        chosen = outcome.choice["chosen"]
        return f"{_BY_NAME[name]} It chose {chosen}. {STRATEGIES.get(chosen, '')}".strip()
    if name in _BY_NAME:
        return _BY_NAME[name]
    if outcome.ready:
        return f"A ready model from {pair}, {outcome.ready}, which this run did not train."
    match outcome.kind:
        case "leg":
            return f"A leg: one hop, trained on sentence pairs from {pair}."
        case "direct":
            return f"The direct system, trained on sentence pairs from {pair}, with no pivot."
        case "cascade":
            route = " → ".join(map(_language, outcome.path or ()))
            return f"A cascade, {route}: each leg ({', '.join(outcome.legs or ())}) translates the previous output."
        case "strategy":
            inner = [text for key, text in STRATEGIES.items() if name.startswith(f"consensus-{key}")]
            return " ".join(["An input of the consensus.", *inner] if inner else ["A way to join the legs."])
    extra = f", with {outcome.in_domain_lines:,} in-domain lines {USES[outcome.use]}" if outcome.use in USES else ""
    return f"From {pair}, trained on {', '.join(outcome.resources or ())}{extra}."


def descriptions(subject: Subject) -> Iterator[Block]:
    if of_kind(subject.saved, "cascade"):
        yield (
            "A pivot is a language that a translation passes through, for want of text in the pair itself. A path is a "
            "chain of legs from the source to the target, and a strategy makes one system out of one or more paths."
        )
    legs_last = sorted(subject.saved.items(), key=lambda item: item[1].kind == "leg")
    alike = {(_own_name(name, outcome), _description(name, outcome)): name for name, outcome in legs_last}
    rows: list[Row] = [
        {"System": subject.system(name) if own == name else own, "What it is": text}
        for (own, text), name in alike.items()
    ]
    if rows:
        yield Table("systems", "The systems of this report", rows)


def pretrained(subject: Subject) -> Iterator[Block]:
    users: dict[tuple[str, ...], list[str]] = {}
    for name, outcome in subject.saved.items():
        for origin in outcome.pretrained or ():
            users.setdefault(tuple(origin[key] or "not stated" for key in ("name", "revision", "licence")), []).append(
                name
            )
    if users:
        yield (
            "A system marked † was built with a pretrained model. That model saw far more text than this run has, "
            "perhaps the test set too, so its scores do not compare with those of systems trained from scratch."
        )
        rows: list[Row] = [
            {"Model": model, "Revision": revision, "Licence": licence, "Used by": ", ".join(names)}
            for (model, revision, licence), names in users.items()
        ]
        yield Table("pretrained", "Pretrained models", rows)


def times(subject: Subject) -> Iterator[Block]:
    if not (stages := {name: outcome.stages for name, outcome in subject.saved.items() if outcome.stages}):
        return
    yield (
        "Each stage counts the time that it took when it was run, even if this run took it from the cache. A system's "
        "translating time is its full cost, including the work that it shares with others."
    )
    names = dict.fromkeys(stage for seconds in stages.values() for stage in seconds)
    rows: list[Row] = [
        {"System": subject.system(name)}
        | {stage: number(seconds.get(stage), ".1f") for stage in names}
        | {"total": number(sum(seconds.values()), ".1f")}
        for name, seconds in stages.items()
    ]
    yield Bars("times-plot", "Seconds by stage", "seconds", stages)
    yield Table("times", "Seconds by stage", rows)


def _seen(role: str, counts: Mapping[str, int | None] | None) -> Row:
    headings = {"lines": "lines", "source_in_training": "source seen", "target_in_training": "target seen"}
    return {f"{role} {heading}": number((counts or {}).get(key), ",") for key, heading in headings.items()}


def data(subject: Subject) -> Iterator[Block]:
    yield (
        "The dev set tunes a system, and the test set scores it. One of their sentences is “seen” if any training text "
        "in its language has it, whatever its case and spacing. Seen test sentences were taken out of training, but "
        "for short formulas that recur throughout it. Seen dev sentences were either taken out or not tuned on."
    )
    rows: list[Row] = [
        {"Pair": f"{label}/{name}" if label else name, "Training pairs": number(pair["training_pairs"], ",")}
        | {**_seen("Dev", pair["dev"]), **_seen("Test", pair["test"])}
        for label, run in subject.runs.items()
        for name, pair in run["data"].items()
    ]
    if rows:
        yield Table("data", "The sizes of the texts", rows)


def _assignments(settings: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        if isinstance(value, Mapping) and value:
            yield from _assignments(value, f"{prefix}{key}.")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
            yield f"{prefix}{key}={text}"


def _code(text: str | None, link: str = "") -> Cell | None:
    return Cell(text, tone="code", link=link) if text else None


def _file(path: str | None) -> Cell | None:
    return _code(path, quote(path or ""))


def _cards(heading: str, cards: Mapping[str, Mapping[str, Cell | None]], anchor: str) -> list[Row]:
    return [
        {heading: Cell(name, anchor=f"{anchor}-{name}"), "Item": item, "Value": value}
        for name, items in cards.items()
        for item, value in items.items()
        if value
    ]


def _facts(subject: Subject, name: str, outcome: Outcome) -> dict[str, Cell | None]:
    run = outcome.run or subject.name
    return {
        "What it is": Cell(_description(name, outcome)) if outcome.is_unsaved else None,
        "Model": _file(outcome.model),
        "Translation": _file(outcome.translation),
        "Command": _code(outcome.command),
        "Its strategy": _code(" ".join(_assignments(outcome.settings or {}, "strategy."))),
        "Other settings": Cell(f"those of {run}", link=f"#run-{quote(run)}"),
        "Signatures": _code(signatures(outcome)) if outcome.kind == "leg" else None,
    }


def _run_facts(label: str, run: Mapping[str, Any]) -> dict[str, Cell | None]:
    """The config's strategy is only the last job's, so each system shows its own."""
    config = {key: value for key, value in run["config"].items() if key != "strategy"}
    groups = {key: value for key, value in config.items() if isinstance(value, Mapping)}
    resources = {f"Files of {name}": _code(", ".join(own["files"])) for name, own in run.get("resources", {}).items()}
    return {
        "Its own report": _file(label and f"{label}/report.html"),
        "Results": _file(f"{label}/results.json".lstrip("/")),
        "Versions": _code(", ".join(f"{name} {version}" for name, version in run["versions"].items())),
        "Hardware": _code(" ".join(_assignments(run.get("hardware", {})))),
        **resources,
        "run": _code(" ".join(_assignments({key: value for key, value in config.items() if key not in groups}))),
        **{key: _code(" ".join(_assignments(group))) for key, group in groups.items()},
    }


def settings(subject: Subject) -> Iterator[Block]:
    yield (
        "A system's command makes it again, when it is given in the folder where this run was started. It reuses the "
        "finished stages; to work from scratch, change its out, and its cache if it has one."
    )
    if cards := {name: _facts(subject, name, outcome) for name, outcome in subject.every.items()}:
        yield Table(
            "commands", "Each system's files, settings and command", _cards("System", cards, "system"), cards=True
        )
    runs = {label or subject.name: _run_facts(label, run) for label, run in subject.runs.items()}
    table = Table("settings", "Each run's files and settings", _cards("Run", runs, "run"), cards=True)
    yield Fold("The settings that a run's systems share", [table])
