"""Imports run one way: a room uses only those that come before it."""

import ast

from tools.harness.environment import ROOT

ROOMS = [
    "memory",
    "errors",
    "pictures",
    "lines",
    "diffusion",
    "brush",
    "finishing",
    "jobs",
    "concepts",
]
HOST = {"comfy", "comfy_api", "comfy_execution", "comfy_extras", "folder_paths", "latent_preview"}
HOST |= {"nodes", "server"}


def imports(file):
    """Each as its dotted name's parts, from the checkout's top."""
    package = file.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (tuple(alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = tuple(node.module.split(".")) if node.module else ()
            yield from ((*base, *module, alias.name) for alias in node.names)


def test_the_cores_tests_need_no_host():
    for file in (ROOT / "tests" / "core").rglob("*.py"):
        for name in imports(file):
            assert name[0] not in HOST and not {*name} & {"nodes", "graphs", "miniature"}, file


def test_the_nodes_and_the_command_import_no_tool_and_the_adapter_no_node():
    for folder, allowed in (
        ("cli", [("cli",), ("mixsa_core",)]),
        ("nodes", [("nodes",), ("mixsa_core",)]),
        ("nodes/host", [("nodes", "host"), ("mixsa_core",)]),
    ):
        for file in (ROOT / folder).rglob("*.py"):
            for name in imports(file):
                if (ROOT / name[0]).is_dir():
                    assert any(name[: len(start)] == start for start in allowed), (file, name)


def test_the_core_imports_no_host_and_no_later_room():
    for file in (ROOT / "mixsa_core").rglob("*.py"):
        room = file.relative_to(ROOT).with_suffix("").parts[1]
        for top, *rest in imports(file):
            assert top not in HOST | {"cli", "tools"}, file
            if top == "mixsa_core":
                assert ROOMS.index(rest[0]) <= ROOMS.index(room), (file, rest)
