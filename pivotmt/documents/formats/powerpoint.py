"""PowerPoint presentations: slides, their notes and comments, and the masters beneath them."""

from pivotmt.documents.archives import Archive, Members, archive_format
from pivotmt.documents.open_xml import DRAWING_READERS, DRAWINGS, package_members, retarget_drawings
from pivotmt.documents.runs import plain_element

_TRAINED_ON = ("presentation", "slide", "notesSlide")
_OTHERS = (*DRAWINGS, "comments", "slideLayout", "slideMaster", "notesMaster", "handoutMaster")
_READERS = {**DRAWING_READERS, "text": plain_element}  # of a comment


def _members(archive: Archive) -> Members:
    return package_members(archive, _TRAINED_ON, _OTHERS, _READERS, retarget_drawings)


FORMAT = archive_format((".pptx",), "a PowerPoint presentation", _members)
