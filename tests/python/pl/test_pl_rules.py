"""What upstream's compiler refuses is refused at its line, and what it accepts is not."""

import numpy as np
import pytest
from pl_rule_cases import CASES
from pl_source import define, orchestration_kernel

import truetile
from truetile.frontends.pl.rules import RULES
from truetile.frontends.pl.table import OPS


def refusal_of(source):
    with pytest.raises(truetile.KernelError) as raised:
        truetile.lower(define(source))
    (finding,) = raised.value.findings
    return finding


@pytest.mark.parametrize("name", CASES)
def test_only_the_illegal_twin_is_refused(name):
    twins = CASES[name]
    assert "launch" in str(truetile.lower(define(twins.source(twins.accepted))))
    finding = refusal_of(twins.source(twins.refused))
    assert (finding.code, finding.location.line) == ("invalid-kernel", twins.line)
    assert twins.message in finding.message


def test_stores_through_two_names_are_accepted_as_upstream_does():
    body = "other = out\nwith pl.at(CORE):\n    out[0:1, :] = x\n    pl.write(other, [1, 0], 5.0)"
    out = np.zeros((2, 1), np.float32)
    truetile.run(orchestration_kernel(body, "x"), np.float32([[1]]), out)
    assert out.tolist() == [[1], [5]]


def test_every_rule_is_for_an_op():
    assert RULES.keys() <= {name.removeprefix("tile.").removeprefix("tensor.") for name in OPS}
