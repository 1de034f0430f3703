"""Write the generated parts of docs/reference/ again, from the parsers, conf/ and the docstrings.

A page asks for a part with `<!-- generated: KIND NAMES -->`, and the part ends at `<!-- end -->`.
"""

import argparse
import ast
import importlib
import inspect
import itertools
import pkgutil
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import yaml

from pivotmt.cli.main import COMMANDS
from pivotmt.settings import CONF, choices

PAGES = sorted((Path(__file__).parent.parent / "docs/reference").glob("*.md"))
PART = re.compile(r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
SETTING = re.compile(r"(?P<indent> *)(?P<key>[\w.-]+):(?: (?P<value>[^#].*?))?(?: # (?P<comment>.*))?")
COMMON = "common options"
WIDTH = 80  # of a code block that needs no scrolling


def prose(text: str) -> str:
    """Plain text as Markdown. What stands in backticks stays, and flags join it."""
    pieces = re.split(r"(`[^`]*`)", text)
    escaped = (re.sub(r"[*<]", r"\\\g<0>", piece) for piece in pieces[::2])
    pieces[::2] = [re.sub(r"(?<![\w-])--[a-z][a-z-]*", r"`\g<0>`", piece) for piece in escaped]
    return "".join(pieces)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def parsers(command: str) -> list[argparse.ArgumentParser]:
    """A command's parser, or those of its subcommands."""
    parser = argparse.ArgumentParser(f"pivotmt {command}")
    importlib.import_module(f"pivotmt.cli.{command}").add_arguments(parser)
    inner = [own for action in parser._actions if action.nargs == argparse.PARSER for own in action.choices.values()]
    return inner or [parser]


def _common(parser: argparse.ArgumentParser) -> list[argparse.Action]:
    return [action for group in parser._action_groups if group.title == COMMON for action in group._group_actions]


def _spelled(action: argparse.Action) -> str:
    """An argument as it is typed. argparse's own usage differs between Pythons and terminals."""
    value = action.metavar or "|".join(action.choices or ()) or action.dest.upper()
    if isinstance(value, tuple):
        value = (" ".join(["{}", "[{}]" if action.nargs == "+" else "{}"])).format(*value)
    else:
        value = {0: "", "?": "[{}]", "*": "[{} ...]", "+": "{} ..."}.get(action.nargs, "{}").format(value)
    return f"{', '.join(action.option_strings)} {value}".strip()


def _arguments(actions: Iterable[argparse.Action]) -> str:
    def meaning(action: argparse.Action) -> str:
        return prose(action.help) + " (required)" * bool(action.required and action.option_strings)

    return table(["Argument", "Meaning"], ([f"`{_spelled(action)}`", meaning(action)] for action in actions))


def _flags(actions: Iterable[argparse.Action]) -> str:
    return ", ".join(f"`{action.option_strings[-1]}`" for action in actions)


def commands() -> Iterator[str]:
    yield table(["Command", "Use it to"], ([f"[`{name}`](#{name})", summary] for name, summary in COMMANDS.items()))


def common_flags(name: str) -> Iterator[str]:
    """Those of a command that has them all."""
    yield _arguments(_common(parsers(name)[0]))


def command(name: str) -> Iterator[str]:
    for parser in parsers(name):
        common = _common(parser)
        own = [action for action in parser._actions if action.dest != "help" and action not in common]
        positional = [_spelled(action) for action in own if not action.option_strings]
        summary = parser.description or COMMANDS[name]
        yield f"`{' '.join([parser.prog, *positional])}`: {summary}."
        yield _arguments(own)
        for group in parser._mutually_exclusive_groups:
            yield f"Give {'exactly' if group.required else 'at most'} one of {_flags(group._group_actions)}."
        yield f"Common flags: {_flags(common)}."


def settings_rows(text: str, prefix: str) -> Iterator[str | list[str]]:
    """A YAML file's rows, and between them its paragraphs: the comments that follow a blank line or start the file."""
    text = re.sub(r"(?m)^# @package.*\n|^defaults:.*\n(?:  - .*\n)*", "\n", text)
    parents: list[str] = []
    for stretch in text.strip().split("\n\n"):
        lines = stretch.strip("\n").splitlines()
        opening = list(itertools.takewhile(lambda line: line.startswith("#"), lines))
        if opening:
            yield prose(" ".join(line[2:] for line in opening))
        comments = []
        for line in lines[len(opening) :]:
            if line.lstrip().startswith("#"):
                comments.append(line.lstrip()[2:])
            elif found := SETTING.fullmatch(line):
                parents[len(found["indent"]) // 2 :] = [found["key"]]
                meaning, comments = prose(" ".join(filter(None, [*comments, found["comment"]]))), []
                if found["value"]:
                    value = "(required)" if found["value"] == "???" else f"`{found['value']}`"
                    yield [f"`{prefix}{'.'.join(parents)}`", value, meaning]
                elif meaning:
                    yield f"`{prefix}{'.'.join(parents)}`: {meaning}"


def _defaults(path: Path) -> list[str | dict[str, str]]:
    return yaml.safe_load(path.read_text(encoding="utf-8")).get("defaults", [])


def settings_file(name: str) -> Iterator[str]:
    path, group = CONF / f"{name}.yaml", name.rpartition("/")[0]
    text = path.read_text(encoding="utf-8")
    if not group:
        text = text.partition("\nhydra:")[0]  # Hydra's own housekeeping
    prefix = "" if "@package _global_" in text or not group else ".".join(group.split("/")[:2]) + "."
    for is_text, items in itertools.groupby(settings_rows(text, prefix), lambda item: isinstance(item, str)):
        rows = list(items)
        if is_text:
            yield from rows
        elif any(meaning for _, _, meaning in rows):
            yield table(["Key", "Value", "Meaning"], rows)
        else:
            yield f"It sets {', '.join(f'{key} to {value}' for key, value, _ in rows)}."
    for entry in _defaults(path) if group else ():
        if isinstance(entry, dict):
            yield from (f"It chooses `{key.rpartition('/')[2]}={choice}`." for key, choice in entry.items())
        elif entry in choices(group):
            yield f"Its other keys are those of `{group}={entry}`."


def settings_group(group: str) -> Iterator[str]:
    entries = _defaults(CONF / "config.yaml") + _defaults(CONF / "run.yaml")
    default = next((entry[group] for entry in entries if isinstance(entry, dict) and group in entry), None)
    for choice in sorted(choices(group), key=lambda choice: choice != default):
        if len(choices(group)) > 1:
            yield f"**`{group}={choice}`**" + " (the default)" * (choice == default)
        yield from settings_file(f"{group}/{choice}")


def _code(node: ast.AST) -> str:
    return ast.unparse(node).replace("'", '"')


def _function(node: ast.FunctionDef) -> str:
    for own in [*node.args.args, *node.args.kwonlyargs, node]:  # a type in quotes is the same type
        field = "returns" if own is node else "annotation"
        if isinstance(kind := getattr(own, field), ast.Constant) and kind.value:
            setattr(own, field, ast.Name(kind.value))
    listed = re.sub(r"^(self|cls)(, |$)", "", _code(node.args))
    names = "|".join(own.arg for own in [*node.args.args, *node.args.kwonlyargs])
    arguments = [own.replace("=", " = ", 1) for own in re.split(rf", (?=\*|(?:{names}):)", listed) if own]
    signature = f"{node.name}({', '.join(arguments)}) -> {_code(node.returns)}"
    if len(signature) > WIDTH:
        signature = "\n".join([f"{node.name}(", *(f"    {own}," for own in arguments), f") -> {_code(node.returns)}"])
    return f"```python\n{signature}\n```"


def python(module: str, *names: str) -> Iterator[str]:
    """Functions, methods and classes, as their source has them: `inspect.signature` would spell out every alias."""
    for name in names:
        source = textwrap.dedent(inspect.getsource(pkgutil.resolve_name(f"{module}:{name}")))
        (node,) = ast.parse(source).body
        yield f"### {name}"
        if isinstance(node, ast.FunctionDef):
            yield _function(node)
        if not (docstring := ast.get_docstring(node)):
            raise ValueError(f"{module}.{name} needs a docstring")
        yield prose(docstring)
        fields = [own for own in node.body if isinstance(own, ast.AnnAssign) and isinstance(node, ast.ClassDef)]
        comments = [prose(line.partition("  # ")[2]) for line in source.splitlines()]
        rows = [[f"`{_code(own.target)}`", f"`{_code(own.annotation)}`", comments[own.lineno - 1]] for own in fields]
        if rows and name != "Translator":  # its fields are no part of the interface
            yield table(["Field", "Type", "Meaning"], rows)


KINDS = {kind.__name__: kind for kind in (commands, common_flags, command, settings_file, settings_group, python)}


def refreshed(page: str) -> str:
    def part(found: re.Match[str]) -> str:
        kind, *names = found[2].split()
        return found[1] + "\n" + "\n\n".join([*KINDS[kind](*names), found[3]])

    return PART.sub(part, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
