import ast
import graphlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pivotmt

# A layer imports only from itself and those before it. `pivotmt` is the package's own exports.
LAYERS = """
errors audience drafts progress settings storage parallel tensors text translator documents align corpus lm phrases
decode overlay spelling factors neural metrics tune systems strategies exchange api bulk serve experiment pivotmt cli
__main__"""
ROOT = Path(pivotmt.__file__).parent
FILES = {
    ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in ROOT.rglob("*.py")
}


def layer_of(module):
    return LAYERS.split().index(module.split(".")[:2][-1])


def imports(source, package):
    """Our modules that the source names, at any depth of its code. A computed name stands for all that it could be."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names=names):
                found.update(alias.name for alias in names)
            case ast.ImportFrom(module=module, names=names, level=level):
                base = ".".join(filter(None, [level and package.rsplit(".", level - 1)[0], module]))
                found.update(name if (name := f"{base}.{alias.name}") in FILES else base for alias in names)
            case ast.Call(func=ast.Attribute(attr=call) | ast.Name(id=call), args=[name, *_]) if call in (
                "import_module",
                "__import__",
            ):
                if isinstance(name, ast.Constant):
                    found.add(name.value)
                else:
                    start = name.values[0] if isinstance(name, ast.JoinedStr) else None
                    prefix = start.value if isinstance(start, ast.Constant) else ""
                    found.update(f"{module}?" for module in FILES if module.startswith(prefix))
    return {name for name in found if name.rstrip("?") in FILES}


@pytest.fixture(scope="module")
def graph():
    return {
        module: imports(path.read_bytes(), module if path.stem == "__init__" else module.rpartition(".")[0])
        for module, path in FILES.items()
    }


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("import os, pivotmt.api as api", {"pivotmt.api"}),
        ("def late():\n    import pivotmt", {"pivotmt"}),
        ("from pivotmt import api, load", {"pivotmt.api", "pivotmt"}),
        ("from pivotmt.lm import model, estimate", {"pivotmt.lm.model", "pivotmt.lm"}),
        ("from . import ragged\nfrom ..api import load", {"pivotmt.tensors.ragged", "pivotmt.api"}),
        ("importlib.import_module('pivotmt.api'), __import__('pivotmt.lm')", {"pivotmt.api", "pivotmt.lm"}),
        ("import_module(f'pivotmt.neural.j{rest}')", {"pivotmt.neural.joint?"}),
    ],
)
def test_every_form_of_import_is_seen(source, expected):
    assert imports(source, "pivotmt.tensors") == expected


def test_imports_run_one_way(graph):
    backwards = [
        f"{module} imports {other}"
        for module, others in graph.items()
        for other in others
        # The package's exports are looked up in a table, which its imports for type checkers repeat.
        # Storage imports whichever module declares a stored name.
        if layer_of(other.rstrip("?")) > layer_of(module)
        and not (module in ("pivotmt", "pivotmt.storage.registry") and other.endswith("?"))
    ]
    assert backwards == []


def test_no_modules_import_each_other_in_a_circle(graph):
    """Computed names are left out: a package that loads its modules by name is also imported by them."""
    sorter = graphlib.TopologicalSorter(graph)
    assert set(sorter.static_order()) >= set(FILES)


def test_the_contract_imports_no_kernel():
    listing = "import sys, pivotmt.translator.contract; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", listing], capture_output=True, text=True, check=True).stdout.split()
    assert "torch" not in loaded
    assert {name.split(".")[1] for name in loaded if name.startswith("pivotmt.")} <= {
        *("errors", "settings", "storage", "text", "translator")
    }


def test_only_its_own_package_tests_for_the_phrase_based_class():
    asking = re.compile(r"isinstance\([^)]*\b(PhraseBased|Gloss|Factored)\b")
    found = [module for module, path in FILES.items() if asking.search(path.read_text(encoding="utf-8"))]
    assert found == ["pivotmt.systems.phrase.pair"]
