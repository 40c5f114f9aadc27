"""Finds the syntax tree of one function in the lines of its file."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from warnings import catch_warnings, simplefilter

from truetile.staging.jumps import statements_in

_HEADER = re.compile(r"([ \t]*)def\b")


def definition_at(lines: Sequence[str], first_line: int) -> ast.FunctionDef | None:
    """`first_line` is that of its first decorator, if it has any."""
    # Most of a script is not kernels, and parsing all of it can take as long as staging them.
    with suppress(SyntaxError):
        return _by_first_line(_excerpt(lines, first_line - 1)).get(first_line)
    return _by_first_line("".join(lines)).get(first_line)


def _excerpt(lines: Sequence[str], start: int) -> str:
    """The function that starts there, at its own lines and columns. It is taken to end at the next
    line that is not indented further. If that is in a string or in brackets, it does not parse."""
    for number in range(start, len(lines)):
        if header := _HEADER.match(lines[number]):
            break
    else:
        return "".join(lines)
    indent = len(header[1])
    is_outside = re.compile(rf"[ \t]{{,{indent}}}[^\s#)\\]").match
    end = next((i for i in range(number + 1, len(lines)) if is_outside(lines[i])), None)
    return "".join(["if True:" if indent else "", "\n" * start, *lines[start:end]])


@lru_cache(maxsize=512)
def _by_first_line(text: str) -> dict[int, ast.FunctionDef]:
    with catch_warnings():
        simplefilter("ignore")  # Python gave them when it compiled the file
        module = ast.parse(text)
    return {
        min([node.lineno, *(d.lineno for d in node.decorator_list)]): node
        for node in statements_in(module)
        if isinstance(node, ast.FunctionDef)
    }
