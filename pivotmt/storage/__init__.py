"""Model folders: a JSON manifest, and tensors in safetensors files that never change.

A save adds files under new names and replaces the manifest last, so a folder always holds one whole model.
Loading maps the files into memory and builds only classes marked `@stored`: no code in a folder can run.
"""

from pivotmt.storage.classes import stored
from pivotmt.storage.manifest import FORMAT_VERSION, MANIFEST
from pivotmt.storage.reading import load, verify, verify_loaded
from pivotmt.storage.tensor_files import file_of
from pivotmt.storage.writing import check_destination, save

__all__ = [
    "FORMAT_VERSION",
    "MANIFEST",
    "check_destination",
    "file_of",
    "load",
    "save",
    "stored",
    "verify",
    "verify_loaded",
]
