"""A real @pl.program or @pl.function, lowered from the text that it prints.

Such an object holds only upstream's IR. Its class, and the names that the class saw, are gone.
"""

import hashlib
import linecache
from typing import Any

from truetile.errors import InputError
from truetile.frontends.pl.function import Kind
from truetile.frontends.pl.host import ProgramKernel
from truetile.installed.private_standins import BUILTINS, standin
from truetile.installed.respelling import respell
from truetile.kernel import Kernel


def read_printed(real: Any) -> Kernel:
    try:
        names = _run(real.name, respell(real.as_python(format=False)))  # or it starts a formatter
    except Exception as error:
        raise InputError(
            f"truetile cannot read {real.name}, as the installed pypto prints it: {error}"
        ) from None
    if not isinstance(kernel := names.get(real.name), Kernel):
        raise InputError(f"the text that {real.name} prints does not define {real.name}")
    for method in kernel.functions.values() if isinstance(kernel, ProgramKernel) else ():
        if method.kind is Kind.PYTHON and not method.requires_runtime_binding:
            raise InputError(
                f"truetile cannot read {real.name}.{method.name}: it is plain Python, and the "
                "installed pypto does not keep the names that it uses"
            )
    return kernel


def _run(name: str, text: str) -> dict[str, Any]:
    # Findings quote lines by the file's name. The same text gets the same name, and so the same IR.
    file = f"<{name} as printed, {hashlib.sha256(text.encode()).hexdigest()[:12]}>"
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    names: dict[str, Any] = {
        "__name__": file,
        "__builtins__": BUILTINS,
        "pl": standin("pypto.language"),
        "pld": standin("pypto.language.distributed"),
    }
    exec(compile(text, file, "exec", dont_inherit=True), names)
    return names
