import ast
import re
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from alertsieve.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_commands_page_lists_exactly_the_commands():
    listed = re.findall(r"^\| `([a-z]+)", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(main.commands)


def test_the_architecture_page_lists_exactly_the_packages():
    listed = re.findall(r"`daemon/alertsieve/(\w+)/`", (ROOT / "docs/architecture.md").read_text())
    assert sorted(listed) == sorted(path.parent.name for path in ROOT.glob("daemon/alertsieve/*/__init__.py"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_help_imports_nothing_heavy():
    code = "import sys, alertsieve.cli.main as m; m.main(['-h'], standalone_mode=False); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "Say why an alert got its verdict." in imported
    assert not {"numpy", "polars", "sqlalchemy", "sklearn", "rich", "textual"} & set(imported.split())


def test_no_modules_import_each_other():
    imports = {}
    for path in (*ROOT.glob("daemon/**/*.py"), *ROOT.glob("db/**/*.py")):
        found = (node for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom))
        names = {
            name
            for node in found
            for each in node.names
            for name in (node.module, f"{node.module}.{each.name}")
        }
        imports[".".join(path.relative_to(ROOT).with_suffix("").parts[1:])] = names
    assert "alertsieve.cli.main" in TopologicalSorter(imports).static_order()


def test_a_folder_holds_about_a_dozen_modules():
    sources = (*ROOT.glob("daemon/**/[!_]*.py"), *ROOT.glob("db/**/[!_]*.py"))
    assert max(Counter(path.parent for path in sources).values()) <= 13
