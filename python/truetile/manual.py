"""Writes the pages of the manual that come from the op tables: python -m truetile.manual DOCS"""

import sys
from pathlib import Path

import truetile.frontends.pl.ops  # noqa: F401
from truetile import _core
from truetile.frontends.pl.table import OPS


def _pl_names() -> str:
    by_module: dict[str, list[str]] = {}
    for name, lowering in sorted(OPS.items()):
        module = getattr(lowering, "func", lowering).__module__
        by_module.setdefault(module, []).append(f"`{name}`")
    lines = [
        "# `pl` names",
        "",
        "Generated from the front end's op table by `scripts/generate-docs`. A plain name also "
        "serves `pl.tile.NAME` and `pl.tensor.NAME`. Any other name is refused where a kernel "
        "uses it. [pl.md](pl.md) says what they mean.",
        "",
        "| Group | Names under `pl` |",
        "|---|---|",
    ]
    for module, names in sorted(by_module.items()):
        lines.append(f"| {module.rpartition('.')[2]} | {', '.join(names)} |")
    return "\n".join(lines) + "\n"


def generated_pages() -> dict[str, str]:
    return {"ops.md": _core.op_manual(), "pl-names.md": _pl_names()}


if __name__ == "__main__":
    for file_name, text in generated_pages().items():
        Path(sys.argv[1], file_name).write_text(text, encoding="utf-8")
