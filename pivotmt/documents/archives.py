"""Files that are zip archives inside: reading them within bounds, and writing them with some members translated."""

import io
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from pivotmt.documents.document import Document, Format, Passage
from pivotmt.documents.skeleton import Skeleton
from pivotmt.documents.sources import LARGEST_DOCUMENT, MEGABYTE, Source, check_size, read_bytes, refusing_damage
from pivotmt.errors import InputError
from pivotmt.translator.results import Translation
from pivotmt.translator.segments import Segment

# Of the members that are parsed, together. Memory grows with their tags and attributes, however well those pack.
LARGEST_MARKUP, MOST_TAGS = 64 * MEGABYTE, 3_000_000

Finish = Callable[[bytes, str], bytes]  # a translated member and its language -> the member as it is stored


class Archive:
    """A zip file's members, by name."""

    def __init__(self, path: str) -> None:
        self.path, self.packed = path, read_bytes(path, LARGEST_DOCUMENT)
        self.zip = zipfile.ZipFile(io.BytesIO(self.packed))
        self.markup_size = self.tags = 0
        members = self.zip.infolist()
        check_size(path, sum(member.file_size for member in members), LARGEST_DOCUMENT)
        if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
            raise ValueError("unusual compression")  # zipfile unpacks the other kinds without a bound
        self.members = {member.filename: _unpacked(self.zip, member) for member in members}

    def markup(self, name: str) -> bytes:
        """A member that is about to be parsed."""
        contents = self.members[name]
        self.markup_size += len(contents)
        check_size(f"the text and markup of {self.path}", self.markup_size, LARGEST_MARKUP)
        self.tags += contents.count(b"<") + contents.count(b"=")
        if self.tags > MOST_TAGS:
            cause = f"it has over {MOST_TAGS:,} tags and attributes, which is the limit"
            raise InputError(cause, "cut it into several files", self.path)
        return contents


def _unpacked(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        return file.read(member.file_size + 1)  # with no size, a member that understates its own is unpacked whole


def repacked(packed: bytes, replaced: Mapping[str, bytes]) -> bytes:
    """An archive with some members replaced. All keep their order, dates and compression, as EPUB and ODF require."""
    contents = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(packed)) as old, zipfile.ZipFile(contents, "w") as new:
        for name, member in {member.filename: member for member in old.infolist()}.items():
            entry = zipfile.ZipInfo(name, member.date_time)
            entry.compress_type, entry.external_attr = member.compress_type, member.external_attr
            new.writestr(entry, replaced[name] if name in replaced else _unpacked(old, member), compresslevel=1)
    return contents.getvalue()


Members = dict[str, tuple[Skeleton, Finish | None]]  # those that change, in the order of reading


@dataclass
class _Packed(Document):
    """An archive as a document. A text that it holds twice, as Word does a text box's, is one segment."""

    packed: bytes
    members: Members
    unpacked_size: int = 0

    @cached_property
    def segments(self) -> list[Segment]:
        return list(dict.fromkeys(segment for skeleton, _ in self.members.values() for segment in skeleton.segments))

    def passages(self) -> list[Passage]:
        return [passage for skeleton, _ in self.members.values() for passage in skeleton.passages()]

    def written(self, translations: Iterable[Translation], language: str) -> bytes:
        found, replaced = dict(zip(self.segments, translations, strict=False)), {}
        for name, (skeleton, finish) in self.members.items():
            contents = skeleton.written(map(found.__getitem__, skeleton.segments), language)
            with refusing_damage(f"the translation of {name}", "well-formed"):
                replaced[name] = finish(contents, language.replace("_", "-")) if finish else contents
        return repacked(self.packed, replaced)


def archive_format(suffixes: tuple[str, ...], kind: str, members: Callable[[Archive], Members]) -> Format:
    """The format of archives in which `members` finds the text."""

    def read(source: Source) -> _Packed:
        with refusing_damage(source.path, kind):
            archive = Archive(source.path)
            return _Packed(archive.packed, members(archive), archive.markup_size)

    return Format(suffixes, lambda source: [read(source)], lambda source: read(source).passages(), is_binary=True)
