"""A program that reads one upload, since a parser could take any time or memory. It writes a pickle of the outcome."""

import os
import pickle
import sys

from pivotmt.documents.formats import format_of
from pivotmt.documents.sources import Source
from pivotmt.errors import InputError

_PARSER_BYTES = 1 << 30


def _limit_memory() -> None:
    if sys.platform == "linux":
        import resource

        import psutil

        most = psutil.Process().memory_info().vms + _PARSER_BYTES
        resource.setrlimit(resource.RLIMIT_AS, (most, most))


if __name__ == "__main__":
    folder, name, *languages = sys.argv[1:]
    os.chdir(folder)  # so that messages name the file alone
    _limit_memory()
    try:
        pickle.dump(list(format_of(name, languages).read(Source(name))), sys.stdout.buffer)
    except InputError as error:
        pickle.dump(error, sys.stdout.buffer)
