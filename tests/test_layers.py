import ast
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "runner"
LAYERS = [
    "__main__",
    "cli",
    "__init__",
    "api",
    "workflows",
    "reports",
    "systems",
    "backends",
    "scoring",
    "answers",
    "store",
    "data",
    "spec",
    "exchange",
    "tasks",
    "yaml_files",
    "sandbox",
    "progress",
    "locations",
    "digest",
    "atomic",
    "errors",
    "version",
]


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            for name in [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]:
                top, layer, *_ = *name.split("."), "__init__"
                if top == "runner":
                    yield layer


def test_imports_point_only_down():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {layer}"
        for path in PACKAGE.rglob("*.py")
        for layer in imported_layers(path)
        if LAYERS.index(layer) < LAYERS.index(path.relative_to(PACKAGE).parts[0].removesuffix(".py"))
    ]
    assert upward == []
