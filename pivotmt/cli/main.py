"""The `pivotmt` command. Only the chosen command's module is imported, and its heavy imports wait for `run`."""

import argparse
import functools
import importlib
import os
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

from pivotmt import audience
from pivotmt.cli import options, overwriting, process
from pivotmt.errors import InputError, out_of_memory

COMMANDS = {
    "demo": "run a small pivot experiment, French to German through English and Spanish",
    "run": "run an experiment: train, tune, pivot, translate, score and report",
    "train": "train and tune one language pair from raw text",
    "pivot": "join models into one that translates through pivot languages",
    "tune": "tune a model's weights again",
    "learn": "teach a model corrected lines, list them, or take them back",
    "translate": "translate lines, a document or a folder",
    "evaluate": "score translations: BLEU, chrF, chrF++, intervals and significance",
    "align": "align the words of a parallel corpus",
    "classes": "sort the words of a text into classes, by their neighbours",
    "lm": "train a language model, or score text with one",
    "split": "split running text into one sentence a line",
    "sentalign": "align the sentences of a document and its translation",
    "prepare": "turn documents, translation memories or tables into a filtered corpus",
    "import": "turn a Moses system or a pretrained neural model into a model",
    "export": "write a model as a Moses system, or as a lean copy for sharing",
    "inspect": "show what a model holds, or how it translates a phrase",
    "serve": "serve models: a web page, a JSON API and a line socket",
}
SHARED_AMONG_RANKS = ("align", "train", "tune", "pivot", "translate", "run", "demo")
BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141  # the last two are what a shell reports for SIGINT and SIGPIPE


class _ShowVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> NoReturn:
        from importlib.metadata import version

        print("pivotmt", version("pivotmt"))
        parser.exit()


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("pivotmt", description="Statistical machine translation through pivot languages.")
    parser.add_argument("--version", action=_ShowVersion, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if name in argv[:1]:
            module = importlib.import_module(f"pivotmt.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
            # Flags may stand between file names, which argparse allows only where there are no subcommands.
            nested = any(action.nargs == argparse.PARSER for action in command._actions)
            return command.parse_args(argv[1:]) if nested else command.parse_intermixed_args(argv[1:])
    return parser.parse_args(argv or ["--help"])


def _print_error(message: str) -> None:
    print(f"pivotmt: error: {message}", file=sys.stderr)


def run_command(argv: Sequence[str], complain: Callable[[str], object] = _print_error) -> int:
    """Run one command in this process, and return its exit status."""
    try:
        arguments = _parse(argv)
        with process.logging_to_stderr(getattr(arguments, "quiet", False)), audience.separate(audience.Audience()):
            overwriting.check_files(arguments)
            options.resolve(arguments)
            arguments.run(arguments)
        sys.stdout.flush()
    except SystemExit as stop:  # argparse has printed its help or its complaint
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except (InputError, OSError) as error:
        complain(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error))
        return BAD_INPUT
    except Exception as error:
        if not (message := out_of_memory(error)):
            raise
        complain(message)
        return BAD_INPUT
    return 0


def _run_as_launched(argv: Sequence[str]) -> int:
    """Run a command alone, or with torchrun's other ranks. Other launchers may set RANK too, for unrelated jobs."""
    command = functools.partial(run_command, argv)
    if "TORCHELASTIC_RUN_ID" not in os.environ or os.environ["WORLD_SIZE"] == "1":
        return command()
    from pivotmt.cli import launched

    try:
        with launched.silence():
            _parse(argv)
    except SystemExit:  # the first rank prints the help or the complaint
        return launched.run_on_first(command)
    return launched.run_together(command) if argv[0] in SHARED_AMONG_RANKS else launched.run_on_first(command)


def main() -> NoReturn:
    process.run_and_exit(lambda: _run_as_launched(sys.argv[1:]))
