"""Markdown, as GitHub and the usual site generators extend it. Only the text of paragraphs is written anew."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pivotmt.documents.document import Format
from pivotmt.documents.formats import html
from pivotmt.documents.inline import LINK, Atom, Role, text_atoms, with_slots
from pivotmt.documents.skeleton import Aside, Part, Skeleton, Slot
from pivotmt.documents.sources import MEGABYTE, Source, text_lines
from pivotmt.text.paragraphs import wrapped
from pivotmt.text.patterns import compiled
from pivotmt.translator.results import Translation

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_LARGEST_FILE = 20 * MEGABYTE  # the parser takes some fifty times a file's size

_SPACE = "\0"  # stands for a space of the text, where a line may break, until its paragraph is wrapped
_EMPHASIS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}
_AT_A_WORD = re.compile(r" [^\W_]"), re.compile(r"[^\W_][ .,:;]")  # what may surely stand around an emphasis's ends
_ESCAPES = {character: "\\" + character for character in "\\`*_[]~$"} | {"<": "&lt;", "&": "&amp;"}
# What could be read as markup. A bare address shows any escape, so & and _ are left alone where they are harmless.
_SPECIAL = re.compile(r"[`*\[\]~$]|\\(?!\w)|_(?<![^\W_]_(?=[^\W_]))|&(?=#?\w+;)|<(?=[A-Za-z/!?])")
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=(?:#.*\n)*+[\w\"-]+ ?[:=])(?:.*\n)*?(?:\1|\.\.\.) *\n")
_FORMULA = re.compile(r"\$\$(?:[^$]|\$(?!\$)){0,10000}+\$\$ *$", re.MULTILINE)
_LABEL = re.compile(r"\[[ xX]\] |\[!\w+\]|\[TOC\]$|")  # of a task, an alert or a table of contents
_TITLE = re.compile(r'(?<=\s")([^"\\&]*+)(?="\s*\)$)')
_BLOCK_MARKER = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=(?:[-+:=]+|#{1,6})(?: |$)|>))")


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins import admon, container, deflist, dollarmath, footnote

    parser = MarkdownIt("commonmark", {"maxNesting": 50}).enable(["table", "strikethrough"])
    parser.use(admon.admon_plugin).use(deflist.deflist_plugin)
    parser.use(container.container_plugin, "any", validate=lambda *_: True)
    parser.use(dollarmath.dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
    parser.use(footnote.footnote_plugin, inline=False, move_to_end=False).disable("footnote_ref")  # which is slow
    parser.block.ruler.at("math_block", _formula)
    parser.normalizeLink, parser.validateLink = str, lambda _: True  # type: ignore[assignment,method-assign]
    parser.core.ruler.enableOnly(["block"])
    rules = dict(zip(parser.inline.ruler.get_active_rules(), parser.inline.ruler.getRules(""), strict=True))
    for name in ("autolink", "backticks", "escape", "image", "link", "math_inline"):
        parser.inline.ruler.at(name, _noting_source(rules[name]))
    return parser


def _formula(state: Any, line: int, end: int, silent: bool) -> bool:
    """The parser's rule for a displayed formula. The plugin's would search the whole file at each stray $$."""
    found = _FORMULA.match(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[end - 1])
    if found and not silent:
        state.line = line + found[0].count("\n") + 1
    return bool(found)


def _noting_source(rule: Callable[[Any, bool], bool]) -> Callable[[Any, bool], bool]:
    """The parser's rule, which also notes on its last token what it took, and how much of that is a link's label."""

    def noting(state: Any, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        is_taken = rule(state, silent)
        if is_taken and len(state.tokens) > count:
            token = state.tokens[-1]
            token.meta["source"] = state.src[start : state.pos]
            if state.src[start] in "![":
                bracket = state.src.index("[", start)
                end = state.md.helpers.parseLinkLabel(state, bracket)
                token.meta |= {"label": state.src[bracket : end + 1], "target": state.src[end + 1 : state.pos]}
        return is_taken

    return noting


def _inline_tokens(text: str, references: dict[str, Any]) -> list["Token"]:
    return _parser().inline.parse(text, _parser(), references, [])


@dataclass
class _Text(Slot):
    bare: frozenset[str]  # what the source did not escape either, as in extensions that we do not know

    def escaped(self, text: str) -> str:
        text = _SPECIAL.sub(lambda found: found[0] if found[0] in self.bare else _ESCAPES[found[0]], text)
        return text.replace(" ", _SPACE)

    def marked_up(self, items: list[str | int], markup: list[str]) -> str:
        """The text with its markup. Where asterisks would not count as emphasis, HTML's tags stand for them."""
        text = super().marked_up(items, markup)
        order = {n: place for place, n in enumerate(items) if isinstance(n, int) and markup[n] in _EMPHASIS}
        padded = [f" {items[0]}", *items[1:-1], f"{items[-1]} "]
        sides = (str(padded[place - 1])[-1:] + str(padded[place + 1])[:1] for place in order.values())
        if not all(_AT_A_WORD[n % 2].fullmatch(own) for n, own in zip(order, sides, strict=True)):
            tokens = _inline_tokens(text.replace(_SPACE, " "), {})
            if [token.markup for token in tokens if token.markup in _EMPHASIS] != [markup[n] for n in order]:
                tags = {n: f"<{'/' * (n % 2)}{_EMPHASIS[markup[n]]}>" for n in order}
                text = super().marked_up(items, [tags.get(n, own) for n, own in enumerate(markup)])
        marker = _BLOCK_MARKER.match(text.replace(_SPACE, " "))
        return f"{text[: marker.end()]}\\{text[marker.end() :]}" if marker else text


@dataclass
class _Leaf(Skeleton):
    """A paragraph, heading, cell or block of HTML, whose lines lack the marks of the lists and quotations around it."""

    indent: str  # those marks, on the lines after the first
    width: int  # the columns that its text is wrapped in, if it is
    is_cell: bool

    def filled(self, translations: Iterator[Translation], language: str) -> str:
        text = super().filled(translations, language)
        text = (text.replace("|", "\\|") if self.is_cell else text).replace(f"\n{_SPACE}", "\n")
        if self.width:
            text = compiled(rf"{_SPACE}(?![*_\[(]{{0,3}}\p{{L}})").sub(" ", text)  # others could start a block
            text = "\n".join(part for line in text.split("\n") for part in wrapped(line, self.width, space=_SPACE))
        return text.replace("\n", f"\n{self.indent}").replace(_SPACE, " ")


def _inline_parts(tokens: list["Token"], keeps_lines: bool) -> list[Part]:
    bare = set("`_[]~$").intersection("".join([token.content for token in tokens if token.type == "text"]))
    escaped = {token.content for token in tokens if token.type == "text_special"}
    slot = functools.partial(_Text, bare=frozenset(bare - escaped))
    atoms, depth = [], 0
    for atom in html.atoms_of(list(_atoms(tokens, keeps_lines)), slot):
        if atom.name in _EMPHASIS:
            depth += 1 if atom.role is Role.OPENING else -1
        is_cut = atom.role in (Role.LINE_BREAK, Role.BOUNDARY)  # an emphasis must be written whole
        atoms += [atom._replace(role=Role.POINT), Atom(Role.TEXT, "", " ")] if depth and is_cut else [atom]
    return with_slots(atoms, slot)


def _atoms(tokens: list["Token"], keeps_lines: bool) -> Iterator[Atom | html.Tag]:
    remaining = iter(tokens)
    for token in remaining:
        source = token.meta.get("source", token.markup)
        match token.type:
            case "text":
                yield from text_atoms(token.content)
            case "text_special":
                yield Atom(Role.TEXT, source, token.content)
            case "softbreak":
                yield Atom(Role.BOUNDARY, "\n") if keeps_lines else Atom(Role.TEXT, "\n", " ")
            case "hardbreak":
                yield Atom(Role.LINE_BREAK, "\\\n" if source else "  \n")
            case "html_inline":
                yield from html.tokens_of(token.content)
            case "link_open" if token.markup == "autolink":
                address, closing = itertools.islice(remaining, 2)
                yield Atom(Role.FIXED, closing.meta["source"], address.content)
            case "link_open":
                yield Atom(Role.OPENING, "[", name=LINK)
            case "link_close":
                yield Atom(Role.CLOSING, _target(token), name=LINK)
            case "image":
                yield Atom(Role.POINT, Aside(["![", *_inline_parts(token.children or [], False), _target(token)]))
            case _ if token.nesting:
                yield Atom(Role.OPENING if token.nesting > 0 else Role.CLOSING, source, name=source)
            case _:  # code or a formula
                yield Atom(Role.FIXED, source, token.content) if token.content.strip() else Atom(Role.POINT, source)


def _target(token: "Token") -> Part:
    """What follows a link's text. A link that its text alone refers to needs that text as its reference."""
    target = token.meta["target"]
    before, *title = _TITLE.split(token.meta["label"] if target in ("", "[]") else target)
    return Aside(["]" + before, *([*html.value_parts(title[0], '"'), title[1]] if title else [])])


def _parsed(source: Source) -> Skeleton:
    lines = list(text_lines(source, _LARGEST_FILE))
    page = "\n".join([*lines, ""])
    starts = list(itertools.accumulate((len(line) + 1 for line in lines), initial=0))
    front_lines = front[0].count("\n") if (front := _FRONT_MATTER.match(page)) else 0
    references: dict[str, Any] = {}
    tokens = _parser().parse("\n" * front_lines + page[starts[front_lines] :], references)
    parts: list[Part] = []
    done = 0
    for opening, token in zip([*tokens[:1], *tokens], tokens, strict=False):
        if token.type not in ("inline", "html_block") or not (token.map and token.content.strip()):
            continue
        first, is_cell = token.map[0], opening.tag in ("td", "th") and token.type == "inline"
        if opening.type == "admonition_title_open" and '"' not in lines[first]:
            continue
        own = token.content.strip().split("\n")
        own = [line.lstrip(" \t") for line in own] if token.type == "inline" else own
        last, (head, tail) = first + len(own) - 1, (own[0].strip(), own[-1].strip())
        if is_cell:  # the parser gives lines but no columns
            head = tail = head.replace("|", "\\|")
            start = ending = page.find(head, max(done, starts[first]), starts[first + 1])
        else:
            start, ending = (page.rfind(text, starts[n], starts[n + 1]) for n, text in ((first, head), (last, tail)))
        if min(start, ending) < done:
            continue
        text, indent = "\n".join(own), lines[first + 1].removesuffix(own[1]) if len(own) > 1 else ""
        leaf = _leaf(text, token.type == "inline", references, source, re.sub(r"[^\s>].*", "", indent), is_cell)
        parts += page[done:start], leaf if leaf.segments else page[start : ending + len(tail)]
        done = ending + len(tail)
    return Skeleton([*parts, page[done:]])


def _leaf(text: str, is_inline: bool, references: dict[str, Any], source: Source, indent: str, is_cell: bool) -> _Leaf:
    if not is_inline:
        return _Leaf([html.parsed(text)], indent, 0, is_cell)
    label = _LABEL.match(text)[0]  # type: ignore[index]
    tokens = _inline_tokens(text[len(label) :], references)
    is_wrapped = source.layout != "lines" and any(token.type == "softbreak" for token in tokens[bool(label) :])
    width = max(map(len, text.split("\n"))) * is_wrapped
    return _Leaf([label, *_inline_parts(tokens, source.layout == "lines")], indent, width, is_cell)


FORMAT = Format((".md", ".markdown"), lambda source: [_parsed(source)], lambda source: _parsed(source).passages())
