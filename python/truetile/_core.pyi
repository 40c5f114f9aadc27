from collections.abc import Callable, Sequence
from typing import NewType, Protocol, TypeAlias

Backend = NewType("Backend", object)
Builder = NewType("Builder", object)
Program = NewType("Program", object)
Record = NewType("Record", object)
Subject = NewType("Subject", object)
Suite = NewType("Suite", object)

Pairs: TypeAlias = tuple[tuple[str, str], ...]
Number: TypeAlias = bool | int | float
Type: TypeAlias = tuple[str, str, tuple[int, ...]]  # kind, dtype, shape
Value: TypeAlias = tuple[int, Type, Number | None]  # id, type, constant
Attribute: TypeAlias = int | str | tuple[int, ...]  # a bool is the choice "true" or "false"
Span: TypeAlias = tuple[str, int, int, int, int]  # file, line, column, end line, end column
Chain: TypeAlias = list[Span]  # a place, then each call around it
# code, severity, message, place, label, notes, help, task, block, rank
Finding: TypeAlias = tuple[str, str, str, Chain, str, list[tuple[str, Chain]], str, str, int, int]
Argument: TypeAlias = tuple[int, str, tuple[int, ...]]  # address, dtype, shape
Progress: TypeAlias = Callable[[str, int], None] | None
Host: TypeAlias = Callable[[str, list[tuple[memoryview, str, tuple[int, ...]]]], None]
# Each function's name, wide ULP, narrow ULP and whether it flushes; and the ops with open ties.
Profile: TypeAlias = tuple[tuple[tuple[str, int, int, bool], ...], tuple[str, ...]]
# A tensor's name, line length and written lines; and their exact, low, high, kinds and writers.
Lines: TypeAlias = tuple[str, int, bytes, bytes, bytes, bytes, bytes, bytes]
Store: TypeAlias = tuple[str, int, int, Chain, tuple[int, ...]]  # task, block, rank, place, shape
# name, version, executor, what it lacks, departures, extensions
Description: TypeAlias = tuple[str, str, str, list[str], list[str], list[str]]
# A region's arguments; and each op's name, place, results and regions.
Region: TypeAlias = tuple[list[int], list[tuple[str, Chain, list[int], list[Region]]]]
Recorded: TypeAlias = tuple[int, str, Type]  # a value in a record: definition, name, actual type
Dims: TypeAlias = tuple[int, ...]

class Error(Exception):
    args: tuple[str, str]  # kind, message

class _HasId(Protocol):
    @property
    def id(self) -> int: ...

Use: TypeAlias = _HasId | int  # a value, or a literal index
Operand: TypeAlias = Use | Sequence[Use] | None

def new_builder(name: str, /) -> Builder: ...
def add_location(builder: Builder, span: Span, caller: int, /) -> int: ...
def add_parameter(
    builder: Builder, name: str, type: Type, direction: str, location: int, /
) -> Value: ...
def add_constant(builder: Builder, dtype: str, number: Number, /) -> Value: ...
def add_region(builder: Builder, parent: int, /) -> int: ...
def add_argument(builder: Builder, region: int, type: Type, /) -> Value: ...
def set_yields(builder: Builder, region: int, values: Operand, /) -> None: ...
def set_name(builder: Builder, value: int, name: str, /) -> None: ...
def is_visible(builder: Builder, value: int, region: int, /) -> bool: ...
def emit(
    builder: Builder,
    region: int,
    op: str,
    operands: tuple[Operand, ...],
    attributes: dict[str, Attribute],
    regions: tuple[int, ...],
    location: int,
    /,
) -> list[Value]: ...
def finish(builder: Builder, /) -> Program: ...
def parse(text: str, file: str, /) -> Program: ...
def text(program: Program, /) -> str: ...

# The kernel's name, and each parameter's name, type, direction, may-write flag and place.
def signature(program: Program, /) -> tuple[str, list[tuple[str, Type, str, bool, Chain]]]: ...
def encode(dtype: str, number: Number, /) -> bytes: ...

# The place, op and dtype, the elements, those inaccurate and out of range, the loss, and the worst.
Loss = tuple[Chain, str, str, int, int, int, float, tuple[float, float, float]]

# Takes what `run` does, and only reads it. Gives the bytes of each parameter that may be written.
def run_wide(
    program: Program,
    arguments: tuple[Argument, ...],
    threads: int,
    simd: str,
    check_laws: bool,
    progress: Callable[[str, int], None] | None,
    host: object,  # never called
    /,
) -> tuple[list[Finding], list[Loss], list[bytes]]: ...

# Each site's name, place, rank, tasks and blocks; and each arrow's two sites and kind.
Sketch: TypeAlias = tuple[list[tuple[str, Chain, int, int, int]], list[tuple[int, int, str]]]

# Gives the findings, whether the run reached its end, the unwritten bits and the task graph.
def run(
    program: Program,
    arguments: tuple[Argument, ...],
    threads: int,
    simd: str,
    check_laws: bool,
    progress: Progress,
    host: Host,
    draws: bool,
    observes: bool,
    record: Record | None,
    /,
) -> tuple[list[Finding], bool, list[bytes], Sketch]: ...
def audit(
    program: Program,
    arguments: tuple[Argument, ...],
    threads: int,
    simd: str,
    check_laws: bool,
    progress: Progress,
    host: Host,
    finite: bool,
    unread: bool,
    /,
) -> list[Finding]: ...
def run_varied(
    program: Program,
    arguments: tuple[Argument, ...],
    threads: int,
    simd: str,
    check_laws: bool,
    progress: Progress,
    host: Host,
    profile: Profile,
    seed: int,
    /,
) -> list[Finding]: ...
def derive(
    program: Program,
    arguments: tuple[Argument, ...],
    threads: int,
    simd: str,
    check_laws: bool,
    progress: Progress,
    host: Host,
    profile: Profile,
    dumps: tuple[tuple[str, Argument], ...],
    /,
) -> tuple[list[Finding], list[Lines], list[Store]]: ...
def scratch_tensors(
    program: Program,
    arguments: tuple[Argument, ...],
    threads: int,
    simd: str,
    check_laws: bool,
    progress: Progress,
    host: Host,
    /,
) -> list[tuple[str, Type]]: ...
def load_backend(path: str, options: Pairs, /) -> tuple[Backend, Description]: ...

# Gives the name and text of each file, and the backend's remarks.
def emit_with_backend(
    program: Program, backend: Backend, /
) -> tuple[list[tuple[str, str]], list[str]]: ...

# Gives the code and message of each error that the backend finds, and its remarks.
def run_on_backend(
    program: Program,
    arguments: tuple[Argument, ...],
    threads: int,
    simd: str,
    check_laws: bool,
    progress: Progress,
    host: Host,
    backend: Backend,
    /,
) -> tuple[list[tuple[str, str]], list[str]]: ...
def suite_facts() -> tuple[int, list[str]]: ...  # the version, and the ops of the tile profile

# The built-in cases, or those of the files that are given by name and text. Gives each case's name,
# op and dtype.
def open_suite(files: Pairs, /) -> tuple[Suite, list[tuple[str, str, str]]]: ...
def is_tile_case(suite: Suite, number: int, seed: int, /) -> bool: ...
def start_subject(
    server: str, library: str, options: Pairs, timeout: float, /
) -> tuple[Subject, Description]: ...
def interrupt_subject(subject: Subject, /) -> None: ...

# Gives the result, its basis, the reason and how many elements are not judged.
def judge_case(
    suite: Suite, number: int, seed: int, subject: Subject, /
) -> tuple[str, str, str, int]: ...

# Gives a case file, its count of ops and why it fails; or None if it has no smaller form.
def shrink_case(
    suite: Suite, number: int, seed: int, subject: Subject, /
) -> tuple[str, int, str] | None: ...
def dtypes() -> list[tuple[str, str, int]]: ...  # name, category, bits
def limits() -> tuple[int, int, int, int]: ...  # rank, nesting, buffer bytes, threads
def simd_targets() -> list[str]: ...
def op_manual() -> str: ...
def new_record(program: Program, budget: int, /) -> Record: ...

# Each value's name, the parameters, and the body. An op's site is its number in that text.
def outline(record: Record, /) -> tuple[list[str], list[int], Region]: ...

# Each step's site and activation, as i32; each activation's parent step, end, block and rank, as
# i64; each launch's site and name; the findings and their steps; the size; whether it is cut short.
def recorded_run(
    record: Record, /
) -> tuple[bytes, bytes, list[tuple[int, str]], list[Finding], list[int], int, bool]: ...
def find_value(record: Record, activation: int, value: int, moment: int, /) -> Recorded | None: ...

# The elements; and a u32 for each, which is 0 where it is defined, or nothing if all are.
def read_value(
    record: Record, definition: int, moment: int, first: Dims, extents: Dims, /
) -> tuple[bytes, bytes]: ...
def find_writes(record: Record, view: int, first: Dims, extents: Dims, /) -> list[int]: ...

# The step that made it, or -1; and each source with its moment, first position and extents.
def explain_element(
    record: Record, definition: int, moment: int, at: Dims, /
) -> tuple[int, list[tuple[Recorded, int, Dims, Dims]]]: ...
