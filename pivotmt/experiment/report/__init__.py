"""report.html, and its tables and plots as files.

A function in sections/ describes its part of the page as blocks. `page` writes them as HTML, and `exports` as CSV,
LaTeX and SVG.
"""
