"""Each notebook runs in a kernel of its own, and is followed by a cell that checks what it computed."""

from importlib.util import find_spec
from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))

# The kernel's own channels are ZeroMQ's, which do not pass through Python's sockets.
OFFLINE = """
import sys

def refuse_network(event, arguments):
    assert event not in ("socket.connect", "socket.getaddrinfo"), "a notebook must run offline"

sys.addaudithook(refuse_network)
"""

PIVOT = """
assert set(whole) == {"cascade-en", "cascade-es", "triangulate", "combined"}
assert min(facts["bleu"] for facts in whole.values()) > 30
assert all(human > machine for human, machine in zip(clean, piped, strict=True))
assert words["cascade-en"]["lost"] > 0 == words["triangulate"]["lost"]
assert "Datei" in translation.text and "Person" in translation.text
assert Path(OUT, "report.html").is_file()
"""

INSIDE = """
first, last = (translations(runs[passes][0], "famille")["family"] for passes in (PASSES[0], PASSES[-1]))
assert first < 0.4 and last > 0.7
assert abs(sum(grid[-1]) - lm.score([query])[0]) < 1e-3
assert abs(predict(ids[:3]).sum() - 1) < 1e-3
assert hypothesis(graph, options, graph.final_node.item()) == (
    set(range(len(source_words))), " ".join(system.processing.target.tokenize(nbest[0].text))
)
assert 3 <= len(nbest) <= 4 and all(abs(each.score - sum(own.values())) < 0.05 for each, own in zip(nbest, terms))
assert trials[-1]["mean model score"] > trials[0]["mean model score"] and trials[-1]["BLEU"] > 50
"""

NEW_LANGUAGE = """
assert scorer.chrf(outputs["system"]) > scorer.chrf(outputs["gloss"]) + 15 > scorer.chrf(sources) + 15
assert abs(scorer.bleu(outputs["system"]) - systems[main]["bleu"]) < 2
assert guesses and systems[main]["unknown_rate"] < systems["no-spelling-rules"]["unknown_rate"]
assert changed and all(any(term in after.lower() for term in glossary.values()) for *_, after in changed)
assert set(effects) == {"sentences", "phrases", "terms", "outside"} and effects["sentences"]["gain"] > 5
"""

CHECKS = {"1-pivot-experiment": PIVOT, "2-inside-the-models": INSIDE, "3-new-language": NEW_LANGUAGE}

every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@every_notebook
def test_no_output_is_saved_since_it_would_quote_the_demos_data(path):
    assert not any(cell.get("outputs") for cell in nbformat.read(path, as_version=4).cells)


@every_notebook
@pytest.mark.skipif(
    not all(map(find_spec, ("gramps", "ipykernel", "matplotlib"))), reason="needs the demo and notebooks extras"
)
def test_it_runs_offline_and_its_results_hold(path, tmp_path, monkeypatch):
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpecManager

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("PYTHONPATH", str(path.parents[1]))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [nbformat.v4.new_code_cell(OFFLINE), *notebook.cells, nbformat.v4.new_code_cell(CHECKS[path.stem])]
    # With no folders to search, the kernel is this Python, whatever the user has registered.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    client = nbclient.NotebookClient(notebook, kernel, timeout=600, resources={"metadata": {"path": tmp_path}})
    client.execute(cleanup_kc=True)

    for cell in notebook.cells:
        pictures = sum("image/png" in output.get("data", {}) for output in cell.get("outputs", []))
        assert pictures == cell.source.count("plt.show()")
