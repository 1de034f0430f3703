"""Which settings each command reads, so that one which would change nothing is refused."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pivotmt.errors import InputError
from pivotmt.settings import Config, choices, group_config, load_config

_EVERYWHERE = ("device", "threads", "memory", "seed")
_READING = ("corpus", "filters", "sentalign", "tokenizer", "aligner")
_TABLES = ("aligner", "phrases", "lm", "model", "neural", "preset")

# Groups and keys, by command. Python's functions go by the same names.
USES: dict[str, tuple[str, ...]] = {
    "train": (*_READING, *_TABLES, "factors", "tuner"),
    "train --gloss": _READING,
    "prepare": _READING,
    "tune": ("tuner", "preset"),
    "learn": _READING,
    "pivot": ("strategy", "tuner", *_TABLES),
    "translate": ("decoder", "preset"),
    "serve": ("decoder", "preset", "server"),
    "align": ("aligner", "tokenizer"),
    "classes": ("aligner.classes", "tokenizer"),
    "sentalign": ("sentalign", "corpus"),
    "lm train": ("lm", "tokenizer"),
    "lm score": (),
    "import": ("tokenizer", "model.distortion_limit"),
    "import --neural": (),
    "export": (),
    "inspect": (),
}

_TRIANGULATION = ("strategy.pivots", "strategy.margin", "strategy.keep_per_count", "strategy.triangulated_weight")
# While a key has one of these values, nothing reads those groups and keys.
_IDLE: list[tuple[str, tuple[Any, ...], tuple[str, ...]]] = [
    ("strategy.name", ("synthetic",), _TRIANGULATION),
    ("strategy.name", ("triangulate", "phrase-fallback"), ("strategy.synthetic_weight",)),
    ("tuner.method", ("mert",), ("tuner.sharpness", "tuner.restraint")),
    ("tuner.method", ("expected-bleu",), ("tuner.random_directions", "tuner.largest_step")),
    ("tokenizer.method", ("whitespace",), ("tokenizer.split_hyphens", "tokenizer.pieces")),
    ("tokenizer.method", ("words",), ("tokenizer.pieces",)),
    ("model.templates", ("none",), ("model.template_classes", "model.template_weights")),
    ("neural.models", ([], "[]"), ("neural.embedding", "neural.hidden", "neural.epochs")),
    ("phrases.reordering", ("none",), ("phrases.reordering_smoothing", "model.reordering_weight")),
    ("data.name", ("folder", "demo", "resources"), ("corpus", "filters", "sentalign")),
    (
        "data.name",
        ("resources",),
        ("strategy", "auto", "ready", "train_beside_ready", "data.joint_dev", "data.direct_use"),
    ),
    ("data.other_legs", ("none",), ("data.other",)),
    ("pivots", ([],), ("strategy",)),
]
WITHOUT_A_TABLE = ("cascade", "select", "fallback", "nbest")


def is_under(key: str, names: Iterable[str]) -> bool:
    return any(key == name or key.startswith(f"{name}.") for name in names)


def refuse(keys: Iterable[str], names: Iterable[str], where: str) -> None:
    """Refuse any of the keys that is one of `names`, or in a group that is."""
    if idle := [key for key in keys if is_under(key, names)]:
        raise InputError(f"{', '.join(idle)} would have no effect {where}", "leave it out")


def _refuse_idle(keys: Collection[str], config: Config, swept: Collection[str] = ()) -> None:
    for deciding, values, names in _IDLE:
        group, _, name = deciding.rpartition(".")
        value = (config.get(group, {}) if group else config).get(name)
        if value in values and deciding not in swept and group not in swept and "preset" not in swept:
            refuse(keys, names, f"with {deciding}={value}")


def config_for(command: str, overrides: Mapping[str, Any] | None) -> Config:
    """`load_config`, for overrides that the command reads."""
    config = load_config(overrides)
    keys = [key for key, value in (overrides or {}).items() if (key, value) != ("preset", "default")]
    uses = USES[command]
    if unread := [key for key in keys if not is_under(key, (*uses, *_EVERYWHERE))]:
        raise InputError(f"{command} does not read {', '.join(unread)}", f"it reads {', '.join(uses + _EVERYWHERE)}")
    if "phrases" in uses:
        refuse(keys, ["aligner.threshold"], "here, where phrases.link_threshold replaces it")
    if command == "pivot":
        refuse(
            keys,
            ["model.templates", "model.unknown_words", "model.pooled_prefixes"],
            "on models that are trained already",
        )
        if (strategy := config["strategy"]["name"]) in WITHOUT_A_TABLE:
            refuse(keys, _TABLES, f"on {strategy}, which builds no table")
    _refuse_idle(keys, config)
    return config


def check_experiment(config: Config, keys: Collection[str], swept: Collection[str]) -> None:
    """Refuse the overrides that no job reads, and keys that Hydra's `+` or a user's file added to a group."""
    groups = [group for group, own in load_config().items() if isinstance(own, dict)]
    for group in groups:
        known = {name: None for choice in choices(group) for name in group_config(group, choice)}
        if unknown := [name for name in config[group] if name not in known]:
            raise InputError(f"there is no setting '{group}.{unknown[0]}'; choose from {', '.join(known)}")
    refuse(keys, ["server", "aligner.threshold"], "in an experiment")
    if config["pivots"] not in ("auto", ["auto"]) and "pivots" not in swept:
        refuse(keys, ["auto"], "without pivots=auto")
    _refuse_idle(keys, config, swept)


def with_flags(overrides: Mapping[str, Any] | None, flags: Mapping[str, Any]) -> dict[str, Any]:
    """The overrides, and the arguments that stand for some. Where both give a key, they must agree."""
    given = {key: value for key, value in flags.items() if value is not None}
    for key, value in (overrides or {}).items():
        if str(given.get(key, value)) != str(value):
            raise InputError(f"{key} is given twice, as {given[key]} and as {value}", "leave one out")
    return {**(overrides or {}), **given}
