"""Text tables: large ones in blocks, and rows for spreadsheets."""
