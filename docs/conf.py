"""Sphinx's settings. It reads from the repository's root, so that it checks the README's links too."""

import re
from pathlib import Path

from sphinx.application import Sphinx

project = "pivotmt"
extensions = ["myst_parser"]
root_doc = "docs/index"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build", "runs"]
myst_heading_anchors = 4  # as GitHub names them
highlight_language = "text"
smartquotes = False  # they would turn --flag into a dash

html_theme = "furo"
html_title = "pivotmt"
html_show_copyright = False
html_copy_source = False


def _add_sidebar(_: Sphinx, name: str, source: list[str]) -> None:
    """Make the sidebar from the index's headings and links, so that the index stays plain Markdown."""
    if name == root_doc:
        for section in source[0].split("\n## ")[1:]:
            caption = section.partition("\n")[0]
            entries = [f"{title} <{page}>" for title, page in re.findall(r"\[([^]]+)\]\(([^)]+)\.md\)", section)]
            source[0] += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}", "", *entries, "```\n"])


def _add_front_page(app: Sphinx, _: Exception | None) -> None:
    Path(app.outdir, "index.html").write_text(f'<meta http-equiv="refresh" content="0; url={root_doc}.html">\n')


def setup(app: Sphinx) -> None:
    app.connect("source-read", _add_sidebar)
    app.connect("build-finished", _add_front_page)
