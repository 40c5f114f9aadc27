"""Misuse ends in a finding, with a reason, at the line that is at fault."""

import ast
import random

import pytest
from intent_cases import CASES, FIXED, POOL
from intent_cases import HELPERS as CASE_HELPERS
from intent_source import fault, kernel_of, used

import truetile
from truetile.frontends.intent.table import EXCLUDED

HELPERS = """
def reads(x, y, view):
    return x + view[0]
def writes(x, y, view):
    view[0] = 1
    return x
def counts(x, y, view):
    I.atomic.add(view, 0, 1, "relaxed")
    return x
def draws(x, y):
    return x + I.random.uniform(0, 0, I.f32)
def allocates(x, y):
    return I.buffer((1,), I.f32, x)[0]
def widens(x, y):
    return I.cast(x, I.f64)
def ping(x):
    return pong(x)
def pong(x):
    return ping(x)
def sometimes(x):
    if x > 0:
        return x
def same(piece, state=None):
    return piece
def total(piece, state=None):
    return I.reduce.sum(piece, axis=0)
"""
POINTS = "for i in I.parallel(I.domain(0, 4)):"
INVALID = [
    ("r = I.reduce.min(v, axis=0)", "has no I.reduce.min"),
    ("I.atomic.add(io, 0, 1, 'relaxed', scope='gpu')", "no scope"),
    ("I.atomic.load(io, 0, 'release')", "order must be"),
    ("I.atomic.add(n, 0, 1, 'relaxed')", "I.InOut or a buffer"),
    ("r = I.reduce(v, 0, 0.0, reads, (small,))", "must be pure"),
    ("r = I.reduce(v, 0, 0.0, writes, (io,))", "must be pure"),
    ("r = I.reduce(v, 0, 0.0, counts, (io,))", "must be pure"),
    ("r = I.reduce(v, 0, 0.0, draws)", "must be pure"),
    ("r = I.reduce(v, 0, 0.0, allocates)", "must be pure"),
    ("r = I.reduce(v, 0, 0.0, widens)", "combine gives a scalar of f64"),
    ("r = I.reduce(v, 0, (0.0, 0.0), I.add)", "not laid out"),
    ("r = I.scan(v, 0, 0.0, I.add)", "inclusive"),
    ("r = I.region_fold(v, 0, same, I.add, v)", "summarize gives"),
    ("r = I.region_scan(v, 0, total, I.add, 0.0, v[0], I.add, total)", "piece's extent"),
    ("r = I.region_fold(v, 0, total, I.add, None)", "an identity"),
    ("r = I.region_scan(v, 0, total, I.add, 0.0, (), I.add, same)", "cannot pair"),
    ("r = ping(v)", "recursive"),
    ("r = ping(v, v)", "does not fit"),
    ("r = sometimes(v[0])", "different types"),
    ("r = v + n", "mixes f32 and i32"),
    ("r = n[0] + v.shape[0]", "mixes i32 and index"),
    ("io[:] = v", "mixes i32 and f32"),
    ("r = n * 0.5", "not a value of i32"),
    ("r = narrow + 128", "not a value of i8"),
    ("r = n + 2**70", "64 bits"),
    ("r = v * 1e39", "not a value of f32"),
    ("r = I.maximum(I.cast(v, I.f8e4m3fn), -I.inf)", "-inf is not a value of f8e4m3fn"),
    ("r = v + True", "not a value of f32"),
    ("r = n / n", "use //"),
    ("r = v % v", "an integer"),
    ("r = ~n", "does not have this operator"),
    ("r = a @ w", "I.matmul"),
    ("r = abs(v)", "not abs"),
    ("r = v + v[:4]", "do not match"),
    ("r = I.matmul(a, w[:4], acc_dtype=I.f32)", "do not match"),
    ("r = I.reshape(v[:4], (3,))", "number of elements"),
    ("r = v[::-1]", "must be positive"),
    ("r = v[v]", "an integer"),
    ("r = v[0, 0]", "rank 1"),
    ("r = cube[at, :, at]", "next to each other"),
    ("v[0] = 1", "I.In cannot be written"),
    ("t = v + 1\nt[0] = 1", "cannot be changed"),
    ("if v > 0: pass", "I.select"),
    ("if n[0]: pass", "scalar of bool"),
    ("if v[0] > 0: t = 1\nr = t", "only inside a branch"),
    ("if v.shape[0] > 0: t = 1\nr = t", "only inside a branch"),
    ("for i in range(4): t = i\nr = t", "only inside a branch or a loop"),
    ("for i in range(4): pass\nr = i", "only inside a branch or a loop"),
    (f"{POINTS} t = i\nr = t", "only inside a branch or a loop"),
    ("t = v[0]\nfor i in range(4): t = t + v", "different types or shapes"),
    ("d = I.domain(0, 2)\nif v[0] > 0: d = I.domain(0, 3)\nr = v[d]", "different types"),
    (f"t = v[0]\n{POINTS} t = t + v[i]", "cannot carry t"),
    (f"{POINTS} break", "none can break"),
    ("for i, j in I.parallel((I.domain(0, 2), I.domain(0, 2))): break", "none can break"),
    ("for x in v: pass", "a domain"),
    ("with v: pass", "no `with`"),
    ("assert v[0] > 0", "compile time"),
    ("return v", "returns nothing"),
]
SCALED = (
    "codes = I.zeros((1, 1, 1), I.u8); r = I.scaled_matmul(codes, {0}, codes, {0}, "
    "lhs_format=I.e4m3, rhs_format=I.e4m3, group_size=1, acc_dtype=I.f32)"
)
UNSUPPORTED = [
    ("I.scatter_reduce(io_f, at, v, I.maximum_num)", "one add, maximum or minimum"),
    ("r = I.dot(v, v, acc_dtype=I.i32)", "f32 into i32"),
    ("r = I.gather(I.full((), 1, I.f32), (), v[0] > 0)", "rank 0"),
    ("r = I.dot(pick[0], pick[1], acc_dtype=I.f32)", "i64 into f32"),
    ("r = v * 2 ** 2**21", "past the limit"),
    ("for i in range(4): return", "inside a loop, or among too many branches"),
    *(
        (SCALED.format(f"I.zeros((1, 1), I.{dtype})"), f"scales of {dtype}")
        for dtype in ("f64", "i64", "u64")
    ),
]


def _outermost(location):
    return _outermost(location.caller) if location.caller else location


@pytest.mark.parametrize(
    ("code", "body", "reason"),
    [("invalid-kernel", *row) for row in INVALID] + [("unsupported", *row) for row in UNSUPPORTED],
)
def test_refusal(code, body, reason):
    error = fault(body, HELPERS, **used(body, POOL | {"io_f": POOL["v"]}))
    assert (error.code, _outermost(error.location).line) == (code, 3 + body.count("\n"))
    assert reason in f"{error.message} {error.help}"


@pytest.mark.parametrize("name", ["program_id", "partition", "state_stream", "barrier", "softmax"])
def test_an_excluded_name_is_refused_with_the_reason(name):
    error = fault(f"r = I.{name}(0)")
    assert (error.message, error.help) == (
        f"the Intent DSL has no I.{name}, since {EXCLUDED[name][0]}",
        EXCLUDED[name][1],
    )


JUNK = """
    None True -1 0 7 1.5 2**70 10**400 'x' ... () (0,) ((0,0),) (v,n) [] {} slice(1) 1j
    v v[0] v[:0] n n[0] io cube cube>0 v[0]>0 v.shape v.shape[0] I.f32 I.bool I.index
    I.add I.e2m1 times range I.domain(0,2) I.record(x=v) I.full((),1,I.f32)
    I.buffer(2,I.f32) I.parallel(range(2)) I.ragged(range(2),range(4),n)
"""


def misuses(source):
    """The source, with one argument, operand or index replaced in every way."""
    tree = ast.parse(source)
    for node in list(ast.walk(tree)):
        places = [(vars(node), field) for field in ("value", "slice", "left", "right", "iter")]
        for items in (getattr(node, field, []) for field in ("args", "elts")):
            places += [(items, i) for i in range(len(items))]
        for holder, key in places:
            old = holder[key] if isinstance(holder, list) else holder.get(key)
            if isinstance(old, ast.expr) and not isinstance(node, ast.Attribute | ast.Expr):
                holder[key] = ast.Name("JUNK")
                template, holder[key] = ast.unparse(tree), old
                yield from (template.replace("JUNK", f"({junk})") for junk in JUNK.split())


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_no_misuse_of_an_op_ends_in_a_traceback():
    rng = random.Random(0)
    for source, _ in CASES:
        for body in rng.sample(list(misuses(source)), 6):
            arguments = {name: x.copy() for name, x in used(body, POOL).items()}
            try:
                truetile.run(kernel_of(body, arguments, CASE_HELPERS, FIXED), **arguments)
            except truetile.KernelError as error:
                assert all(finding.location for finding in error.findings), body
