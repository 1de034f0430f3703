"""What torchrun starts in place of `-m pivotmt`, where a test needs several commands or an accident."""

import json
import os
import signal
import sys

from pivotmt.align import batches, cells, clustering, numbering
from pivotmt.cli import launched, process
from pivotmt.cli.main import main, run_command
from pivotmt.decode import Decoder
from pivotmt.tensors import shuffle, spill

# So that a toy corpus has many batches, rare pairs, ranges of keys and shards, and spills to disk.
SMALL_SIZES = [
    (batches, "_CPU_SIZES", (500, 10)),
    (cells, "_LARGEST_BLOCK_SIDE", 10),
    (clustering, "_TOKENS_COUNTED_AT_ONCE", 300),
    (numbering, "_SAMPLING", 4),
    (numbering, "_KEYS_IN_A_RANGE", 500),
    (shuffle, "JOB_BYTES", 100_000),
    (spill, "working_bytes", lambda _: 20_000),
]

if __name__ == "__main__":
    if sys.argv[1] == "die-in-tuning":
        if os.environ["RANK"] == "1":
            Decoder.decode = lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL)
        del sys.argv[1]
        main()
    for setting in SMALL_SIZES:
        setattr(*setting)
    commands = json.loads(sys.argv[1])
    process.run_and_exit(
        lambda: launched.run_together(lambda complain: max(run_command(each, complain) for each in commands))
    )
