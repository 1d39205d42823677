"""import-linter holds the layers. This holds the files within one."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import studio

ROOT = Path(studio.__file__).parent


def test_no_import_runs_in_a_circle():
    files = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.rglob("*.py")
    }
    imports = {module: set() for module in files}
    for module, path in files.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in files:
                named = (f"{node.module}.{alias.name}" for alias in node.names)
                imports[module] |= {name if name in files else node.module for name in named}
    assert sum(map(len, imports.values())) > len(files)
    TopologicalSorter(imports).prepare()  # raises CycleError, with the circle
