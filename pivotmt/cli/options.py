"""Flags that commands share.

A command calls `add_shared(parser)`, and by the time of its `run` these are ready:

    arguments.settings  the overrides of --set, --seed, --preset, --device and --threads, for `load_config`
    arguments.device    a torch.device; torch's thread count is set
    arguments.encoding  the name of a text encoding that Python knows
"""

import argparse
import math
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pivotmt.cli import process
from pivotmt.errors import EncodingError, InputError

if TYPE_CHECKING:
    import torch

    from pivotmt.systems.glossary import Glossary


def positive(text: str) -> int:
    """The argparse type of a whole number of at least 1."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not '{text}'")
    return int(text)


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"there is no encoding '{name}'; try utf-8, cp1252 or utf-16") from None
    return name


def add_shared(
    parser: argparse.ArgumentParser, *, tensors: bool = True, seed: bool = False, encoding: bool = True
) -> None:
    """Add --quiet, and the other flags that apply: `tensors` stands for --set, --device and --threads."""
    parser.set_defaults(command=parser.prog.partition(" ")[2])
    group = parser.add_argument_group("common options")
    if tensors:
        group.add_argument(
            "--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting; may repeat"
        )
        group.add_argument("--device", help="auto, cpu, cuda or cuda:N (default: auto)")
        group.add_argument("--threads", type=positive, metavar="N", help="CPU threads (default: every core)")
    if seed:
        group.add_argument("--seed", type=int, metavar="N", help="seed of every random choice")
    if encoding:
        group.add_argument(
            "--encoding", type=_encoding, default="utf-8", help="how the input is encoded (default: utf-8)"
        )
    group.add_argument("-q", "--quiet", action="store_true", help="log only warnings")


def add_glossary(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--glossary", metavar="FILE", help="terms and their translations to enforce: TSV, CSV or Excel")
    parser.add_argument(
        "--glossary-encoding", type=_encoding, default="utf-8", metavar="NAME", help="its encoding (default: utf-8)"
    )


def glossary(arguments: argparse.Namespace) -> "Glossary":
    from pivotmt.systems.glossary import read_glossary

    try:
        return read_glossary(arguments.glossary, arguments.glossary_encoding)
    except EncodingError as error:
        error.remedy = "name its encoding with --glossary-encoding (such as cp1252), or convert it to UTF-8"
        raise


def add_references(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ref", action="append", default=[], metavar="FILE", help="one more reference translation; may repeat"
    )


def add_dev(parser: argparse.ArgumentParser, purpose: str, *, required: bool = False) -> None:
    parser.add_argument("--dev", nargs=2, metavar=("SRC", "TGT"), required=required, help=purpose)
    add_references(parser)


def add_domain(parser: argparse.ArgumentParser) -> None:
    purpose = "lines like those to be translated: they set the weights, as --dev does, and are then learned too"
    parser.add_argument("--domain", nargs=2, metavar=("SRC", "TGT"), help=purpose)


def add_mono(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--mono",
        action="append",
        default=[],
        metavar="FILE",
        help="target text for one more language model; may repeat",
    )


def dev_files(arguments: argparse.Namespace) -> tuple[str, ...] | None:
    """The source and every reference, from the flags of `add_dev`."""
    if arguments.ref and not arguments.dev:
        raise InputError("--ref adds a reference to a dev set; give --dev SRC TGT too")
    require_files(*arguments.dev or (), *arguments.ref)
    return (*arguments.dev, *arguments.ref) if arguments.dev else None


def require_files(*names: str | None) -> None:
    """Refuse pipes under torchrun: every rank reads all of the input, and a pipe can be read only once."""
    from pivotmt.parallel.ranks import rank_count
    from pivotmt.text.files import display_name, expanded

    for name in filter(None, names if rank_count() > 1 else ()):
        path = expanded(name)
        if name in ("-", "/dev/stdin") or path.is_fifo() or path.is_char_device():
            raise InputError(
                f"under torchrun every rank reads the input, so it cannot be {display_name(name)}; name a file"
            )


def flag_settings(arguments: argparse.Namespace) -> dict[str, Any]:
    flags = {name: getattr(arguments, name, None) for name in ("device", "threads", "seed")}
    return {name: value for name, value in flags.items() if value is not None}


def resolve(arguments: argparse.Namespace) -> None:
    """Check the settings, and make ready what the module's docstring lists."""
    if not hasattr(arguments, "set") or hasattr(arguments, "overrides"):  # Hydra reads an experiment's settings
        return
    from pivotmt.cli.workload import workload
    from pivotmt.settings import parse_overrides, uses

    arguments.settings = uses.with_flags(parse_overrides(arguments.set), flag_settings(arguments))
    if getattr(arguments, "tokenized", False):
        uses.refuse(arguments.settings, ["tokenizer"], "with --tokenized")
    if arguments.command in ("train", "pivot", "translate", "serve"):
        arguments.settings = uses.with_flags(arguments.settings, {"preset": arguments.preset})
    if arguments.command in ("translate", "serve"):  # here a preset is the search's
        width = arguments.settings.pop("preset", None)
        arguments.settings = uses.with_flags(arguments.settings, {"decoder": width})
    # These flags choose a group's file, which decides what keys there are.
    chosen = {name: getattr(arguments, name, None) for name in ("strategy", "filters")}
    config = uses.config_for(arguments.command, uses.with_flags(arguments.settings, chosen))
    arguments.device = start_torch(config, workload(arguments))


def start_torch(config: Mapping[str, Any], work: float = math.inf) -> "torch.device":
    """Import torch, give it the config's number of threads, and choose the device for so much work."""
    with process.long_import():
        import torch

        from pivotmt.parallel import ranks
        from pivotmt.tensors.memory import set_memory_budget
        from pivotmt.tensors.workers import choose_device, set_threads
    set_memory_budget(config)
    set_threads(config)
    device = choose_device(config["device"], work)
    if ranks.rank_count() > 1 and device.type == "cuda":
        if str(config["device"]).startswith("cuda:") and os.environ["LOCAL_WORLD_SIZE"] != "1":
            raise InputError(
                "each rank needs a GPU of its own; give --device cuda, and choose with CUDA_VISIBLE_DEVICES"
            )
        torch.cuda.set_device(device)  # where NCCL works, and where tensors from other ranks arrive
    ranks.require_alike(device.type, "their devices")
    return device
