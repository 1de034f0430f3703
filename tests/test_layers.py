import ast
from pathlib import Path

import pivotmt

# A layer imports only from itself and those before it.
LAYERS = """errors drafts progress settings storage tensors text align corpus lm phrases decode spelling factors
neural metrics tune systems strategies exchange api bulk serve experiment cli"""


def test_imports_run_one_way():
    layers, root = LAYERS.split(), Path(pivotmt.__file__).parent
    backwards = []
    for path in root.rglob("*.py"):
        own = path.relative_to(root).parts[0].removesuffix(".py")
        if own.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pivotmt"):
                for alias in node.names:
                    other = f"{node.module}.{alias.name}".split(".")[1]
                    if layers.index(other) > layers.index(own):
                        backwards.append(f"{path.relative_to(root)} imports {other}")
    assert backwards == []
