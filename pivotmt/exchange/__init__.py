"""Models into and out of pivotmt: Moses systems, and lean copies for sharing."""

from pivotmt.exchange.exporting import export_moses
from pivotmt.exchange.importing import import_moses

__all__ = ["export_moses", "import_moses"]
