"""Lines in chunks. A chunk is answered before the next is taken, so memory does not grow with the input."""

import os
import stat
import sys
import threading
from collections.abc import Iterable, Iterator

from pivotmt.documents.unknown_syntax import refuse_syntax
from pivotmt.parallel.forks import Bystander
from pivotmt.text import files
from pivotmt.translator.shares import Work

CHUNK_LINES, CHUNK_CHARACTERS = 20_000, 4_000_000


def chunks_of(path: str, encoding: str, most_lines: int, scale: int = 1) -> Iterator[list[str]]:
    """Full chunks of a file. Of a pipe or a terminal, whatever has arrived: one line, or a full chunk."""

    def lines() -> Iterator[str]:
        yield from files.iter_input(path, encoding)

    most_characters = CHUNK_CHARACTERS * scale
    if _may_keep_waiting(path):
        return _Arrivals(most_lines, most_characters).chunks(lines())
    return _full_chunks(lines() if path == "-" else refuse_syntax(path, lines()), most_lines, most_characters)


def answers(work: Work[str, str], chunks: Iterable[list[str]]) -> Iterator[list[str]]:
    before = 0
    for chunk in chunks:
        yield work(chunk, before)
        before += len(chunk)


def _may_keep_waiting(path: str) -> bool:
    try:
        status = os.fstat(sys.stdin.fileno()) if path == "-" else files.expanded(path).stat()
    except OSError:  # the reader says what is wrong
        return False
    return not stat.S_ISREG(status.st_mode)


def _full_chunks(lines: Iterable[str], most_lines: int, most_characters: int) -> Iterator[list[str]]:
    chunk: list[str] = []
    characters = 0
    for line in lines:
        chunk.append(line)
        characters += len(line)
        if len(chunk) >= most_lines or characters >= most_characters:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


class _Arrivals:
    """A pipe's chunks. A thread gathers the next while the last is translated, so a fast writer gets large ones."""

    def __init__(self, most_lines: int, most_characters: int) -> None:
        self.most_lines, self.most_characters, self.changed = most_lines, most_characters, threading.Condition()
        self.lines: list[str] = []
        self.characters, self.ended = 0, False
        self.error: Exception | None = None

    def chunks(self, lines: Iterable[str]) -> Iterator[list[str]]:
        Bystander(target=self._gather, args=(lines,), daemon=True).start()
        while chunk := self._take():
            yield chunk
        if self.error:
            raise self.error

    def _has_room(self) -> bool:
        return len(self.lines) < self.most_lines and self.characters < self.most_characters

    def _gather(self, lines: Iterable[str]) -> None:
        try:
            for line in lines:
                with self.changed:
                    self.changed.wait_for(self._has_room)
                    self.lines.append(line)
                    self.characters += len(line)
                    self.changed.notify()
        except Exception as error:
            self.error = error
        with self.changed:
            self.ended = True
            self.changed.notify()

    def _take(self) -> list[str]:
        with self.changed:
            self.changed.wait_for(lambda: self.lines or self.ended)
            chunk, self.lines, self.characters = self.lines, [], 0
            self.changed.notify()
        return chunk
