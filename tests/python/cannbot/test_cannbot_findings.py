"""Faults within one core that a device passes over in silence, each beside a twin that is right."""

import numpy as np
import pytest
from cannbot.cannbot_source import findings_of

X = np.arange(256, dtype=np.float32)
START = """
ub, other = mem_copy(buffer(UB, float32, 256), x), buffer(UB, float32, 64)
ring = RingBuffer(UB, float32, make_layout((64,)), depth=2)
"""
FIRST_LINE = 5
RING = """
for i in range({}): mem_copy(ring.next_write(), tile_slice(x, 64, i))
for i in range({}): mem_copy(tile_slice(out, 64, i), ring.next_read())
"""
STORE_THEN_LOAD = """
with vf():
    on = full_mask(); vstore(ub, 64, vload(ub), {}); {}
    vstore(other, 0, {}, on)
"""
PRODUCT = """
matmul(buffer(L0C, int32, 16, 16), buffer(L0A, int8, 16, {}), buffer(L0B, int8, 16, {}))
"""

# A template, its wrong and its right filling, and the code, severity and line of the finding.
CASES = {
    "ring overwrite": (RING, (3, 1), (2, 1), "ring-overwrite", "warning", 1),
    "ring read again": (RING, (2, 3), (2, 2), "ring-underrun", "warning", 1),
    "buffer never written": (
        "\nmem_copy(out, {})",
        ["other"],
        ["ub"],
        "undefined-value",
        "error",
        0,
    ),
    "padding of a load": (
        "\nmem_copy(ub, x[0:{},])\nmem_copy(out, ub)",
        [5],
        [8],
        "undefined-value",
        "error",
        1,
    ),
    "lanes past a buffer": (
        "\nwith vf(): vstore(other, 0, vadds(vload(ub, 224), 1, mask={}), full_mask())"
        "\nmem_copy(out, other)",
        ["full_mask()"],
        ["create_mask('h')"],
        "undefined-value",
        "error",
        1,
    ),
    **{
        f"barrier {name}": (STORE_THEN_LOAD, wrong, right, "missing-barrier", "warning", 2)
        for name, wrong, right in [
            ("left out", ("on", "", "vload(ub, 64)"), ("on", "vmem_bar()", "vload(ub, 64)")),
            (
                "of another kind",
                ("on", "vmem_bar('vld_vst')", "vload(ub, 8)"),
                ("on", "", "vload(ub)"),
            ),
            (
                "after a masked store",
                ("create_mask('m3')", "", "vload_broadcast(ub, 67)"),
                ("create_mask('m3')", "", "vload_broadcast(ub, 68)"),
            ),
            (
                "before a gather",
                ("on", "", "vgather(ub, varange(1, uint32), mask=on)"),
                ("on", "", "vgather(ub, varange(0, uint32), mask=on)"),
            ),
        ]
    },
    "source tile past the end": (
        "\nmem_copy(other, tile_slice(x, 64, n + {}))",
        [1],
        [0],
        "empty-tile",
        "warning",
        0,
    ),
    **{
        name: (f"\n{template}", [wrong], [right], code, "error", 0)
        for name, template, wrong, right, code in [
            (
                "target tile",
                "mem_copy(tile_slice(out, 64, n + {}), ub[0:64,])",
                1,
                0,
                "out-of-bounds",
            ),
            ("negative tile", "mem_copy(other, tile_slice(x, 64, n - {}))", 4, 3, "out-of-bounds"),
            ("source too large", "mem_copy(other, x[0:{},])", 72, 64, "out-of-bounds"),
            ("slice", "mem_copy(ub, x[n : n + {},])", 254, 253, "out-of-bounds"),
            ("element", "out[0] = x.view(64, 4)[0, n + {}]", 1, 0, "out-of-bounds"),
            ("view", "mem_copy(other.reinterpret(offset={}), x[0:64,])", 32, 0, "out-of-bounds"),
            (
                "register past a slot",
                "with vf(): vstore(ring.next_write(), 8, vload(ub), update_mask({})[0])",
                57,
                56,
                "out-of-bounds",
            ),
            ("alignment", "with vf(): vload(ub, n + {})", 1, 5, "invalid-operand"),
            ("negative count", "with vf(): update_mask(n - {})", 4, 3, "invalid-operand"),
        ]
    },
    "matmul over 4095": (PRODUCT, (4096, 4096), (4095, 4095), "invalid-extent", "error", 0),
    "matmul depths": (PRODUCT, (16, 8), (8, 8), "invalid-extent", "error", 0),
}


def findings(body, blocks=1):
    return findings_of(START.rstrip() + body, blocks, x=X, n=3, out=np.zeros_like(X))


@pytest.mark.parametrize("name", CASES)
def test_finding(name):
    template, wrong, right, code, severity, line = CASES[name]
    (finding,) = findings(template.format(*wrong))
    assert (finding.code, finding.severity) == (code, severity)
    assert finding.location.line == FIRST_LINE + line
    assert findings(template.format(*right)) == []


def test_a_slot_that_was_never_written_is_undefined():
    codes = [finding.code for finding in findings(RING.format(1, 2))]
    assert codes == ["ring-underrun", "undefined-value"]


def test_a_register_store_past_a_buffer_says_why_a_device_may_forgive_it():
    body = "\nwith vf(): vstore_interleave(other, 0, vload(ub), vload(ub))"
    (finding,) = findings(body)
    assert finding.code == "out-of-bounds"
    assert "placing buffers in UB is not implemented" in finding.notes[0].text
    (finding,) = findings("\nmem_copy(other, x[0:72,])")
    assert "placing buffers" not in str(finding)


def test_a_new_vf_block_needs_no_barrier():
    body = "\nfor i in range(2):\n with vf(): vstore(ub, 0, vload(ub), full_mask())"
    assert findings(body) == []


def test_scalar_stores_of_two_blocks_to_one_cache_line():
    (finding,) = findings("\nout[get_block_idx() * 8] = 1.0", blocks=2)
    assert finding.code == "shared-cache-line"
    assert findings("\nout[get_block_idx() * 16] = 1.0", blocks=2) == []


def test_threads_race():
    (finding,) = findings("\nwith vf(mode='simt', thread=2): out[0] = x[simt.thread_idx()[0]]")
    assert finding.code == "race"


def test_copying_out_the_rest_of_a_compacted_buffer_is_only_a_warning():
    body = """
with vf():
    stream = vstore_unalign_begin(other)
    selected = vsqueeze_and_storeunalign_init(vload(ub), mask=create_mask("m3"))
    vstore_unalign(other, 0, selected, stream)
    {}
mem_copy(out, other)
"""
    (finding,) = findings(body.format("vstore_unalign_post(other, 0, stream)"))
    assert (finding.code, finding.severity) == ("undefined-value", "warning")
    assert findings(body.format(""))[0].code == "lost-update"
