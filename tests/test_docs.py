"""The manual's examples run as they stand."""

import inspect
import re
from pathlib import Path

import pytest

import napari_nearsets as ns
from napari_nearsets.objects import editing
from napari_nearsets.probes import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def python_in(page):
    return "\n".join(
        re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    )


@pytest.mark.parametrize("page", [*filter(python_in, PAGES)], ids=lambda page: page.name)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_probes", dict(registry._probes))
    exec(compile(python_in(page), page, "exec"), {"__name__": __name__})


def test_every_public_function_documents_its_parameters_its_result_and_an_example():
    tools = ("cut_along", "cut_near", "merge", "delete", "add")
    public = [getattr(ns, name) for name in ns.__all__] + [getattr(editing, name) for name in tools]
    lacking = []
    for function in filter(inspect.isfunction, public):
        signature, text = inspect.signature(function), inspect.getdoc(function)
        sections = {
            "Parameters": bool(signature.parameters),
            "Returns|Yields": signature.return_annotation is not None,
            "Examples": True,
        }
        for section, is_needed in sections.items():
            if is_needed and not re.search(f"^({section})\n---", text, re.MULTILINE):
                lacking.append((function.__name__, section))
    assert lacking == []
