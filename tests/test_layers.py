import ast
from pathlib import Path

import pytest

import skseed

PACKAGE = Path(skseed.__file__).parent
LAYERS = ["_typing", "numerics", "estimators", "agreement", "selection", "evaluation", "project"]
LAYERS += ["cli", "__main__"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)


def test_imports_point_one_way():
    upward = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        layer = LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
        allowed = [*LAYERS[: layer + 1], "__version__"]
        on_top = layer >= LAYERS.index("cli")  # it may use the public names, as any program does
        for package, *rest in imported(path):
            if package == "skseed" and (not rest or rest[0] not in allowed) and not on_top:
                upward.append((path.name, *rest))
    assert not upward


def test_no_private_part_of_scikit_learn_is_imported():
    names = [name for path in PACKAGE.rglob("*.py") for name in imported(path)]
    assert not [n for n in names if n[0] == "sklearn" and any(p.startswith("_") for p in n)]


@pytest.mark.parametrize("name", sorted(set(skseed.__all__) - {"mean_reciprocal_rank_scorer"}))
def test_every_public_name_has_an_example(name):
    assert ">>>" in getattr(skseed, name).__doc__
