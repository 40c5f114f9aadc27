"""Turns the forms that only upstream's printer writes into those that kernels are written in."""

import ast

# The op that a kernel would name, and the keywords of the operands after the first. None leaves
# the operands as they are.
_OPS: dict[str, tuple[str, tuple[str, ...] | None]] = {
    "pl.tensor.gather": ("gather", ("index",)),
    "pl.tensor.gather_mask": ("gather", ()),
    "pl.tensor.gather_compare": ("gather", ("kvalue",)),
    "pl.tensor.scatter": ("scatter", ("index", "src")),
    "pl.tensor.scatter_mask": ("scatter", ("dst",)),
    "pl.tensor.mrgsort_format1": ("mrgsort", ("block_len",)),
    "pl.tile.mrgsort_format1": ("mrgsort", ("block_len",)),
    "pl.tensor.mrgsort_format2": ("mrgsort", None),
}


def respell(text: str) -> str:
    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            _respell_call(node)
        elif isinstance(node, ast.ClassDef):
            for method in node.body:
                if isinstance(method, ast.FunctionDef):
                    _add_self(method.args)
    return ast.unparse(tree) + "\n"


def _respell_call(call: ast.Call) -> None:
    if not isinstance(call.func, ast.Attribute) or ast.unparse(call.func) not in _OPS:
        return
    name, keywords = _OPS[ast.unparse(call.func)]
    if keywords is not None:
        if len(call.args) != 1 + len(keywords):
            return  # lowering refuses it, or knows it as it is
        call.keywords += map(ast.keyword, keywords, call.args[1:])
        del call.args[1:]
    call.func.attr = name


def _add_self(arguments: ast.arguments) -> None:
    """Core functions are printed without it, though they call through it."""
    if [argument.arg for argument in arguments.args[:1]] != ["self"]:
        arguments.args.insert(0, ast.arg("self"))
