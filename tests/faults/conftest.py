import os
import sys

import pytest

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]  # they need fork and resource limits


@pytest.fixture(scope="session")
def effort():
    """How many times the usual number of faults to try, from PIVOTMT_FAULTS."""
    return int(os.environ.get("PIVOTMT_FAULTS", "1"))
