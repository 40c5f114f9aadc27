"""Gathers, scatters, atomics and ragged groups."""

import torch
from torch.nn import functional as fn

from .harness import BF16, F16, F32, Example, case, close, normal, offsets, rounded

LENGTHS = [5, 0, 1, 11]
GROUP = torch.arange(4).repeat_interleave(torch.tensor(LENGTHS))


@case("layout.transpose")
def transpose(run: Example) -> None:
    x = normal(F16, 7, 13)
    close(run("matrix_transpose", x), x.T)


@case("indexing.relations")
def relations(run: Example) -> None:
    x, rows = normal(F16, 7, 13), torch.tensor([6, 0, 3, 3, 1])
    close(run("shifted_row_copy", x), x.roll(-1, 0))
    close(run("roll_rows_forward", x.flatten(), ROW_WIDTH=13), x.roll(-1, 0).flatten())
    close(run("scalar_table_lookup", rows, x), x[rows])
    close(run("index_select_rows", x, rows), x[rows])
    q, k = normal(F16, 32, 5), normal(F16, 8, 5)
    close(run("grouped_query_head_add", q, k), q + k.repeat_interleave(4, 0))
    x, rows, source, scale = normal(F16, 7, 3, 5), rows[:3], normal(F16, 3, 3, 5), normal(F16, 5)
    got = run("scaled_index_add_unique", x, rows, source, scale, 0.75)
    close(got, x.index_add(0, rows, source * scale, alpha=0.75), 1)


@case("backward.embedding")
def embedding(run: Example) -> None:
    table, rows, dy = normal(BF16, 7, 13), torch.randint(7, (19,)), normal(F32, 19, 13)
    close(run("embedding_forward_lookup", table, rows), table[rows])
    close(run("embedding_forward_lookup_bf16", table, rows), table[rows])
    close(run("embedding_backward_atomic", rows, dy, table), table.index_add(0, rows, dy), 2)


@case("cache.reshape_and_cache")
def fill_cache(run: Example) -> None:
    new, old = normal(F16, 2, 5, 1, 3), normal(F16, 2, 2048, 16, 1, 3)
    slots = torch.tensor([32767, 0, 17, 16, 4001])
    want = old.flatten(1, 2).index_copy(1, slots, new).view_as(old)
    close(run("reshape_and_cache", *new, slots, *old), want)


@case("synchronization.compare_exchange")
def claim(run: Example) -> None:
    state = torch.randint(-1, 3, (37,))
    close(run("claim_zero_slots", state), [state.where(state != 0, 1), state])


@case("statistics.histogram")
def histogram(run: Example) -> None:
    x = rounded(torch.rand(2001) * 300 - 20, F32)
    bins = x.long()
    close(run("histogram_256", x), bins[(bins >= 0) & (bins < 256)].bincount(minlength=256))


@case("routing.moe_align")
def align_routes(run: Example) -> None:
    experts = torch.tensor([0, 5, 5, 5, 63])[torch.randint(5, (151, 2))]
    counts = experts.flatten().bincount(minlength=64)
    blocks = (counts + 127) // 128
    starts, zeros = offsets((blocks * 128).tolist()), torch.zeros(64)
    close(run("moe_count_routes", experts, zeros), counts)
    close(run("moe_prefix_routes", counts), [starts, starts[-1:]])
    want = torch.full([run.module.PADDED_ROUTES], -1)
    got = run("moe_scatter_routes", experts, starts, zeros, want)
    for expert in experts.unique():  # in the order of the points, which truetile keeps
        want[starts[expert] :][: counts[expert]] = (experts.flatten() == expert).nonzero()[:, 0]
    close(got, [counts, want])
    blocks[1] = run.module.EXPERT_BLOCKS - blocks.sum()  # so that the whole Out is written
    got = run("moe_mark_expert_blocks", offsets((blocks * 128).tolist()))
    close(got, torch.arange(64).repeat_interleave(blocks))


@case("ragged.grouped_gemm")
def grouped_gemm(run: Example) -> None:
    starts = offsets(LENGTHS)
    for suffix, dtype in ("", F16), ("_bf16", BF16):
        x, weight = normal(dtype, 17, 13), normal(dtype, 4, 13, 7)
        want = torch.einsum("rk,rkn->rn", x, weight[GROUP])
        close(run(f"ragged_grouped_gemm{suffix}", x, starts, weight), want)
    left, right = normal(F16, 17, 13), normal(F16, 17, 7)
    got = run("ragged_grouped_gemm_backward_weight", left, right, starts, shapes=[(4, 13, 7)])
    close(got, torch.einsum("rg,rk,rn->gkn", fn.one_hot(GROUP).double(), left, right))

    experts = torch.tensor([0, 2, 3])[torch.randint(3, (17, 3))]
    routes = offsets(experts.flatten().bincount().tolist()), experts.flatten().argsort()
    got = run("routed_expert_projection_bf16", x, *routes, weight.mT, TOP_K=3, shapes=[(17, 3, 7)])
    close(got, torch.einsum("tk,tskn->tsn", x, weight[experts]))


@case("ragged.moe")
def experts(run: Example) -> None:
    x, y, up, down = (
        normal(F16, 5, 7),
        normal(F32, 5, 7),
        normal(F16, 4, 7, 9),
        normal(F16, 4, 9, 7),
    )
    order, token, weight = torch.randperm(17), torch.randint(5, (17,)), normal(F32, 17)
    expert = GROUP[order.argsort()]
    hidden = rounded(torch.einsum("rd,rdf->rf", x[token], up[expert]).relu(), F16)
    want = y.index_add(0, token, torch.einsum("r,rf,rfd->rd", weight, hidden, down[expert]))
    close(run("moe_expert_ffn", x, offsets(LENGTHS), order, token, weight, up, down, y), want, 3)


@case("ragged.jagged_mean")
def jagged_mean(run: Example) -> None:
    lengths = torch.randint(6, (512,)).tolist()  # an empty group's mean is NaN
    x = normal(F32, sum(lengths), 3)
    want = torch.stack([group.mean(0) for group in x.split(lengths)])
    close(run("jagged_mean", x, offsets(lengths)), want, 1)


@case("ragged.nested_pool")
def nested_pool(run: Example) -> None:
    sentence = torch.randint(2048, (65536,)).sort().values * 2  # every other one is empty
    document = torch.randint(1, 256, (4096,)).sort().values
    x = torch.randint(-999, 1000, (65536, 1)) / 8  # so that a running sum is exact
    starts = offsets(document.bincount(minlength=256)), offsets(sentence.bincount(minlength=4096))
    want = [
        torch.zeros(count, 1).scatter_reduce(0, owner[:, None], x, "mean", include_self=False)
        for count, owner in ((4096, sentence), (256, document[sentence]))
    ]
    close(run("nested_jagged_mean_pool", *starts, x), want)


@case("convolution.varlen")
def packed_convolution(run: Example) -> None:
    lengths, chunks = [67, 0, 2, 9], torch.tensor([[0, 0], [0, 1], [2, 0], [3, 0]])
    x, weight, bias = normal(BF16, 78, 5), normal(F32, 5, 4), normal(F32, 5)
    padded = [fn.pad(sequence.T, (4, 0)) for sequence in x.split(lengths)]
    y = torch.cat([fn.conv1d(p, weight[:, None], bias, groups=5).T[1:] for p in padded])
    got = run("varlen_aligned_causal_depthwise_conv1d", x, offsets(lengths), chunks, weight, bias)
    close(got, fn.silu(y), 3)
    got = run("varlen_causal_conv1d_final_state", x, offsets(lengths))
    close(got, torch.stack([p.T[-4:] for p in padded]))
