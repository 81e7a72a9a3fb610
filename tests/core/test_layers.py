"""Each layer imports only later ones, and the adapters come in through one module."""

import ast
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

from reasoning_middleware.profiles.servers import SERVERS
from reasoning_middleware.profiles.target import target_of

ROOT = Path(__file__).parents[2]
CORE = "reasoning_middleware"
LAYERS = [
    {"__init__", "__main__", "adapter"},
    {"cli"},
    {"normalizer"},
    {"doctor", "review", "assumptions"},
    {"wire"},
    {"exchange", "probing"},
    {"reply", "recording"},
    {"request"},
    {"parsing"},
    {"options"},
    {"profiles"},
    {"dialects"},
    {"messages"},
    {"causes", "checks", "diagnostics", "events", "fields", "keys", "report", "schema"},
]
RANKS = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}
HOSTS = {"litellm", "langchain", "langchain_core", "litellm_reasoning", "langchain_reasoning"}


def imports_of(package):
    """Each file's path, and the full name of each module that it imports."""
    for path in (ROOT / package).rglob("*.py"):
        own_package = ".".join(path.relative_to(ROOT).parent.parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), own_package)
                yield from ((path, f"{module}.{alias.name}") for alias in node.names)


def test_the_core_imports_only_later_layers_and_no_host():
    wrong = []
    for path, name in imports_of(CORE):
        importer = path.relative_to(ROOT / CORE).parts[0].removesuffix(".py")
        package, imported, *_ = (*name.split("."), "")
        if package in HOSTS:
            wrong.append((importer, name))
        elif package == CORE and imported != importer:
            are_single_files = RANKS[importer] == RANKS[imported] == len(LAYERS) - 1
            if RANKS[imported] <= RANKS[importer] and not are_single_files:
                wrong.append((importer, name))
    assert wrong == []


@pytest.mark.parametrize("adapter", ["litellm_reasoning", "langchain_reasoning"])
def test_an_adapter_comes_in_through_one_module(adapter):
    assert {name.split(".")[1] for _, name in imports_of(adapter) if name.startswith(CORE)} == {"adapter"}


@pytest.mark.parametrize("package", [CORE, "litellm_reasoning", "langchain_reasoning"])
def test_no_modules_import_each_other_in_a_circle(package):
    """Imports inside functions, and those for types alone, count too."""
    files = {".".join(path.relative_to(ROOT).with_suffix("").parts) for path in (ROOT / package).rglob("*.py")}
    graph = {}
    for path, name in imports_of(package):
        holder = name.rpartition(".")[0]
        candidates = (name, f"{name}.__init__", holder, f"{holder}.__init__")
        if imported := next((each for each in candidates if each in files), None):
            graph.setdefault(".".join(path.relative_to(ROOT).with_suffix("").parts), set()).add(imported)
    assert set(TopologicalSorter(graph).static_order()) >= graph.keys()


def names_in_branches(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare | ast.MatchValue | ast.Dict):
            parts = filter(None, node.keys) if isinstance(node, ast.Dict) else ast.iter_child_nodes(node)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("is_a", "is_among", "startswith"):
            parts = node.args
        else:
            continue
        for part in parts:
            yield from (each for each in getattr(part, "elts", [part]) if isinstance(each, ast.Constant))


def test_no_server_or_family_is_named_in_a_branch_outside_profiles():
    """`claude` and `gemini` also name their vendors' wire formats, and an adapter has to know its host's classes."""
    files = [path for path in (ROOT / CORE).rglob("*.py") if "profiles" not in path.parts]
    named = [
        f"{path.name}:{node.lineno}"
        for path in files
        for node in names_in_branches(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node.value, str) and (node.value in SERVERS or target_of(node.value).family)
    ]
    assert named == []
