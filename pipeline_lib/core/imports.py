"""Find which of our source files a module needs, by reading its imports and running nothing."""

import ast
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

CODE_ROOT = Path(__file__).parents[2]
"""The folder that holds `pipeline_lib` and, in a project, `stages`."""


def imported_files(module: str, root: Path = CODE_ROOT) -> list[Path]:
    """Return the module's own file, and every file under `root` that it imports at any depth, sorted.

    An import inside a function counts. One made only for the type checker doesn't, and nor does a tracer that the
    registry looks up by name.
    """
    found: set[Path] = set()
    waiting = [module]
    while waiting:
        path = root / waiting.pop().replace(".", "/")
        for file in (path.with_suffix(".py"), path / "__init__.py"):
            if file not in found and file.is_file():
                found.add(file)
                package = ".".join(file.parent.relative_to(root).parts)
                waiting += [resolve_name(name, package) for name in _imported_names(file.read_text(encoding="utf-8"))]
    return sorted(found)


@cache
def _imported_names(source: str) -> list[str]:
    return list(_imports_in(ast.parse(source)))


def _imports_in(node: ast.AST) -> Iterator[str]:
    """Yield each dotted name that may be a module imported at or below this node of a syntax tree."""
    match node:
        case ast.If(test=ast.Name(id="TYPE_CHECKING")):
            return
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom():
            leading_dots = "." * node.level
            parents = [node.module] if node.module else []
            yield leading_dots + ".".join(parents)
            yield from (leading_dots + ".".join([*parents, alias.name]) for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from _imports_in(child)
