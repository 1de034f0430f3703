"""EPUB 2 and 3: the pages, the table of contents, and the book's title and description."""

import functools
import posixpath
import re
from urllib.parse import unquote

from pivotmt.documents.archives import Archive, Members, archive_format
from pivotmt.documents.document import is_right_to_left
from pivotmt.documents.formats.html import parsed
from pivotmt.documents.runs import plain_element
from pivotmt.documents.skeleton import Aside, Skeleton
from pivotmt.documents.sources import marked_encoding
from pivotmt.documents.xml_text import XML_LANG, name_of
from pivotmt.documents.xml_tree import Element, Tree, parsed_xml, rewritten
from pivotmt.errors import InputError

_PAGE, _CONTENTS = "application/xhtml+xml", "application/x-dtbncx+xml"
_READERS = dict.fromkeys(["title", "description", "text"], plain_element) | {"docAuthor": Tree.source}


def _members(archive: Archive) -> Members:
    members: Members = {}
    locked = _encrypted(archive)
    for rootfile in parsed_xml(archive.markup("META-INF/container.xml")).iter("{*}rootfile"):
        if rootfile.get("media-type") != "application/oebps-package+xml":
            continue
        package = Tree(archive.markup(path := unquote(rootfile.get("full-path"))), _READERS)
        members[path] = package.skeleton(False), functools.partial(rewritten, _retarget)
        order = {entry.get("idref"): place for place, entry in enumerate(package.root.iter("{*}itemref"))}
        for item in sorted(package.root.iter("{*}item"), key=lambda item: order.get(item.get("id"), len(order))):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(item.get("href"))))
            if (kind := item.get("media-type")) not in (_PAGE, _CONTENTS):
                continue
            if name in locked:
                raise InputError("its pages are encrypted", "ask its publisher for a copy without DRM", archive.path)
            if kind == _CONTENTS:
                contents = Tree(archive.markup(name), _READERS)
                members[name] = contents.skeleton(False), functools.partial(rewritten, _retarget)
            else:
                members[name] = (Skeleton if item.get("id") in order else Aside)([_page(archive.markup(name))]), None
    if not members:
        raise ValueError("it names no package")
    return members


def _encrypted(archive: Archive) -> set[str]:
    if (name := "META-INF/encryption.xml") not in archive.members:
        return set()
    return {unquote(entry.get("URI")) for entry in parsed_xml(archive.markup(name)).iter("{*}CipherReference")}


def _page(contents: bytes) -> Skeleton:
    """A page, in one of the two encodings that EPUB allows."""
    if marked_encoding(contents) == "utf-16":
        return parsed(re.sub(r"(?i)((?:encoding|charset)=.?)utf-16\w*", r"\1utf-8", contents.decode("utf-16")))
    return parsed(contents.decode("utf-8-sig"))


def _retarget(root: Element, language: str) -> None:
    for element in root.iter("{*}*"):
        if XML_LANG in element.attrib and (element is root or name_of(element) in _READERS):
            element.set(XML_LANG, language)
    for element in root.iter("{*}language"):
        element.text = language
    for spine in root.iter("{*}spine"):
        is_rtl = is_right_to_left(language)
        if "page-progression-direction" in spine.attrib or (is_rtl and root.get("version", "2") >= "3"):
            spine.set("page-progression-direction", "rtl" if is_rtl else "ltr")


FORMAT = archive_format((".epub",), "an EPUB book", _members)
