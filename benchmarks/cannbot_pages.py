"""Runs the script on each API page of a cannbot-dsl checkout: cannbot_pages.py CHECKOUT [WORD]

A script passes if it ends well, and prints what its page shows, where that is literal text. It is
refused if truetile names something that it does not implement.
"""

import argparse
import gc
import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import truetile
from truetile.cli import main as truetile_main

VERDICTS = "passed", "refused", "out of bounds", "failed"

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def script_on(page: Path) -> tuple[str, str | None] | None:
    """The page's last whole script, and the output that follows it."""
    blocks = _BLOCK.findall(page.read_text(encoding="utf-8"))
    scripts = [
        position
        for position, (language, text) in enumerate(blocks)
        if language == "python" and "cannbotdsl" in text and re.search(r"\bassert|print\(", text)
    ]
    if not scripts:
        return None
    outputs = [text for language, text in blocks[scripts[-1] :] if language == "text"]
    is_literal = outputs and not re.search(r"<[^>]*>|\.\.\.", outputs[-1])
    return blocks[scripts[-1]][1], outputs[-1] if is_literal else None


def run_forked(script: str) -> tuple[int, str, str]:
    """A fork has torch imported already."""
    folder = tempfile.mkdtemp()  # a TemporaryDirectory would be removed as the fork ends
    path, out, err = (Path(folder, name) for name in ("page.py", "out", "err"))
    path.write_text(script, encoding="utf-8")
    sys.stdout.flush()
    child = os.fork()
    if child == 0:
        os.chdir(folder)
        for number, file in ((1, out), (2, err)):
            os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), number)
        code = truetile_main(["run", "--threads", "1", str(path)])
        sys.stdout.flush()
        os._exit(code)
    outcome = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), out.read_text(), err.read_text()
    shutil.rmtree(folder)
    return outcome


def judge(script: str, expected: str | None) -> tuple[str, str]:
    code, out, err = run_forked(script)
    if code == 0 and (expected is None or out.split() == expected.split()):
        return "passed", "; ".join(re.findall(r"^warning\[.*", err, re.MULTILINE))
    if finding := re.search(r"^error\[out-of-bounds].*", err, re.MULTILINE):
        return "out of bounds", finding[0]
    if refusal := re.search(r".*(not implemented|stand-in for).*", err):
        return "refused", refusal[0]
    return "failed", err.strip() if code else f"it prints\n{out}in place of\n{expected}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("word", nargs="?", default="", help="only pages whose path matches this")
    arguments = parser.parse_args()
    truetile.enable_standins()
    import torch  # noqa: F401

    import cannbotdsl  # noqa: F401

    gc.freeze()
    counts: Counter[str] = Counter()
    root = arguments.checkout / "docs/zh/api"
    for page in sorted(root.rglob("*.md")):
        if re.search(arguments.word, str(page.relative_to(root))) and (found := script_on(page)):
            verdict, detail = judge(*found)
            counts[verdict] += 1
            if detail:
                print(f"{verdict}: {page.relative_to(root)}: {detail}")
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS))
    return int(counts["failed"] > 0 or not counts)


if __name__ == "__main__":
    sys.exit(main())
