"""Softmax attention: dense, causal, windowed, ragged and paged."""

import math
from itertools import product

import torch
from torch import Tensor

from .harness import BF16, F16, F32, Example, case, close, gradients, normal, offsets, rounded

SCALE = 0.375
LENGTHS = [5, 0, 1, 11]
QUERY, KEY = torch.arange(11)[:, None], torch.arange(13)
CAUSAL = KEY <= QUERY


def scores(q: Tensor, k: Tensor, allowed: Tensor | bool = True) -> Tensor:
    """The last axes are head, position and feature. Adjacent query heads share a key head."""
    logits = q @ k.repeat_interleave(q.shape[-3] // k.shape[-3], -3).mT * SCALE
    return logits.where(torch.as_tensor(allowed), -torch.inf)


def attend(logits: Tensor, v: Tensor) -> Tensor:
    """A query with no key gives zeros."""
    return logits.softmax(-1).nan_to_num() @ v.repeat_interleave(
        logits.shape[-3] // v.shape[-3], -3
    )


def heads(dtype: torch.dtype, group: int = 1) -> tuple[Tensor, Tensor, Tensor]:
    shapes = (2 * group, 11, 5), (2, 13, 5), (2, 13, 7)
    q, k, v = (normal(dtype, 2, *shape) for shape in shapes)
    return q, k, v


def splits(logits: Tensor, v: Tensor, parts: Tensor) -> tuple[Tensor, Tensor]:
    """For one query, each part's log-sum in base 2 and its output. A part is a mask of the keys."""
    logits = logits.where(parts, -torch.inf)
    return logits.logsumexp(-1) / math.log(2), attend(logits, v)


@case("streaming.attention")
def dense(run: Example) -> None:
    for causal in False, True:
        q, k, v = heads(F16)
        want = attend(scores(q, k, CAUSAL | (not causal)), v)
        close(run("flash_attention_fwd", q, k, v, SCALE, CAUSAL=causal), want, 1, F16)
        for name, dtype in ("flash_gqa_attention_fwd", F16), ("flash_attention_bf16_fwd", BF16):
            q, k, v = heads(dtype, 3)
            want = attend(scores(q, k, CAUSAL | (not causal)), v)
            close(run(name, q, k, v, SCALE, HEAD_GROUP=3, CAUSAL=causal), want, 1, dtype)


@case("streaming.attention")
def biased(run: Example) -> None:
    (q, k, v), bias = heads(F16), normal(F32, 2, 2, 13)
    want = attend(scores(q, k) + bias[:, :, None], v)
    close(run("flash_attention_bias_fwd", q, k, v, bias, SCALE), want, 1, F16)


@case("streaming.attention")
def latent(run: Example) -> None:
    q, k, v = heads(F16, 3)
    q_place, k_place, v = normal(F16, 2, 6, 11, 3), normal(F16, 2, 1, 13, 3), v[..., :5]
    want = attend(scores(q, k, CAUSAL) + scores(q_place, k_place), v)
    close(run("mla_prefill", q, q_place, k, k_place, v, SCALE, HEAD_GROUP=3), want, 1, F16)


@case("streaming.attention")
def ragged(run: Example) -> None:
    q, k, v = normal(F16, 6, 17, 5), normal(F16, 2, 17, 5), normal(F16, 2, 17, 7)
    groups = torch.tensor(LENGTHS), offsets(LENGTHS)
    owner = torch.arange(4).repeat_interleave(groups[0])
    same = owner[:, None] == owner
    for causal, allowed in (False, same), (True, same.tril()):
        want = attend(scores(q, k, allowed), v)
        got = run("flash_varlen_attention_fwd", q[0], k[0], v[0], *groups, SCALE, CAUSAL=causal)
        close(got, want[0], 1, F16)
    packed = (x.transpose(0, 1) for x in (q, k, v))
    got = run("flash_varlen_gqa_prefill", *packed, *groups, SCALE, HEAD_GROUP=3)
    close(got, want.transpose(0, 1), 1, F16)


@case("streaming.attention")
def masked_decode(run: Example) -> None:
    (q, k, v), mask = heads(F16, 3), torch.rand(2, 2, 13) < 0.6
    mask[1, 0] = False
    want = attend(scores(q, k, mask.repeat_interleave(3, 1)[:, :, None]), v)[:, :, 0]
    cache = (x.transpose(1, 2) for x in (k, v, mask))
    close(run("continuous_gqa_decode", q[:, :, 0], *cache, SCALE, HEAD_GROUP=3), want, 1, F16)


@case("streaming.attention")
def split_decode(run: Example) -> None:
    q, k, v = heads(BF16, 3)
    q, shapes = q[:, :, :1], [(2, 6, 4), (2, 6, 4, 7)]
    constexprs = {"HEAD_GROUP": 3, "P": 4, "SPLIT_SIZE": 5}
    got = run("grouped_flash_decode_partials", q, k, v, SCALE, shapes=shapes, **constexprs)
    want = splits(scores(q, k), v, torch.arange(4)[:, None] == KEY // 5)
    close(got[0], want[0], 2)
    close(got[1], want[1], 1, BF16)


@case("streaming.attention_f32")
def causal_f32(run: Example) -> None:
    q, k, v = (x[0] for x in heads(F32))
    close(run("causal_attention_f32", q, k, v, SCALE), attend(scores(q, k, CAUSAL), v), 4)


@case("variants.streaming")
def variants(run: Example) -> None:
    q, k, v = heads(F16)
    for name, causal in product(["inline", "select", "full_causal_stream"], [False, True]):
        want = attend(scores(q, k, CAUSAL | (not causal)), v)
        close(run(f"flash_attention_{name}_fwd", q, k, v, SCALE, CAUSAL=causal), want, 1, F16)
    x = normal(F32, 3, 37)
    close(run("streamed_online_softmax_inline", x), x.softmax(1), 4)


@case("streaming.attention_specialized")
def sinks(run: Example) -> None:
    (q, k, v), sink = heads(BF16, 3), normal(BF16, 6)
    logits = torch.cat([scores(q, k, CAUSAL), sink.view(6, 1, 1).expand(2, 6, 11, 1)], 3)
    want = attend(logits, torch.cat([v, torch.zeros(2, 2, 1, 7)], 2))  # a key with no value
    close(run("attention_sink_prefill", q, k, v, sink, SCALE, HEAD_GROUP=3), want, 1, BF16)


@case("streaming.attention_specialized")
def capped_window(run: Example) -> None:
    q, k, v = heads(BF16, 3)
    logits = (2 * (scores(q, k) / 2).tanh()).where(CAUSAL & (QUERY - KEY <= 3), -torch.inf)
    got = run("gemma_gqa_prefill", q, k, v, SCALE, HEAD_GROUP=3, WINDOW=3, SOFT_CAP=2.0)
    close(got, attend(logits, v), 1, BF16)
    q, k, v = heads(F16, 3)
    got = run("sliding_window_gqa_prefill", q, k, v, SCALE, HEAD_GROUP=3, WINDOW=3)
    close(got, attend(scores(q, k, CAUSAL & (QUERY - KEY < 3)), v), 1, F16)


@case("streaming.mla")
def absorbed(run: Example) -> None:
    q, k = normal(F16, 2, 3, 11, 8), normal(F16, 2, 1, 13, 8)
    latent = k[..., :5]  # the rest is the rotary part, which is no value
    cache = k[:, 0].split(5, -1)
    got = run("absorbed_mla_prefill", *q.transpose(1, 2).split(5, -1), *cache, SCALE)
    close(got, attend(scores(q, k, CAUSAL), latent).transpose(1, 2), 1, F16)
    inputs, logits = (*q[:, :, 0].split(5, -1), *cache, SCALE), scores(q[:, :, :1], k)
    close(run("absorbed_mla_decode", *inputs), attend(logits, latent)[:, :, 0], 1, F16)
    want = splits(logits, latent, torch.arange(4)[:, None] == KEY // 5)
    shapes = [x.shape for x in want]
    got = run("splitk_mla_decode_partials", *inputs, shapes=shapes, SPLITS=4, SPLIT_SIZE=5)
    close(got[0], want[0], 2)
    close(got[1], want[1], 1, F16)


@case("streaming.mla")
def paged_latent(run: Example) -> None:
    q, cache = normal(F16, 4, 6, 8), normal(F16, 9, 3, 2, 8)
    lengths, starts, pages = torch.tensor(LENGTHS), offsets([2, 0, 1, 4]), torch.randperm(9)
    k = cache[pages[starts[:-1, None] + torch.arange(4)]].flatten(1, 2).transpose(1, 2)
    tokens, ends = torch.arange(12), lengths.view(4, 1, 1, 1)
    logits = scores(q[:, :, None], k, tokens < ends)
    rest, constexprs = (starts, pages, lengths, SCALE), {"PAGE_SIZE": 3, "HEAD_GROUP": 3}
    got = run("paged_mla_decode", *q.split(5, -1), *cache.split(5, -1), *rest, **constexprs)
    close(got, attend(logits, k[..., :5])[:, :, 0], 1, F16)
    parts = tokens // ((ends + 2) // 3).clamp(min=1) == torch.arange(3)[:, None]
    want = splits(logits, k[..., :5], parts)
    inputs = *q.split(5, -1), *cache.flatten(0, 1).split(5, -1), *rest
    shapes = [x.shape for x in want]
    got = run("paged_mla_decode_partials", *inputs, shapes=shapes, SPLITS=3, **constexprs)
    close(got[0], want[0] * math.log(2), 2)
    close(got[1], want[1], 1, F16)


@case("streaming.paged_attention")
def paged(run: Example) -> None:
    q, k, v = normal(F16, 4, 6, 5), normal(F16, 9, 3, 2, 5), normal(F16, 9, 3, 2, 7)
    lengths, starts, pages = torch.tensor(LENGTHS), offsets([2, 0, 1, 4]), torch.randperm(9)
    table = pages[starts[:-1, None] + torch.arange(4)]
    keys, values = (x[table].flatten(1, 2).transpose(1, 2) for x in (k, v))
    logits = scores(q[:, :, None], keys, torch.arange(12) < lengths.view(4, 1, 1, 1))
    inputs, constexprs = (q, k, v, starts, pages, lengths), {"PAGE_SIZE": 3, "HEAD_GROUP": 3}
    got = run("paged_gqa_decode_attention", *inputs, SCALE, **constexprs)
    close(got, attend(logits, values)[:, :, 0], 1, F16)

    cuts = offsets([1, 1, 0, 0, 1, 0, 1, 3])  # each sequence's first page, and then the rest
    first = torch.arange(12) < 3
    want = splits(logits, values, torch.stack([first, ~first]))
    constexprs |= {"SPLITS": 2}
    for name in "paged_gqa_decode_partials", "splitk_paged_gqa_decode_partials":
        got = run(name, *inputs, cuts, SCALE, shapes=[x.shape for x in want], **constexprs)
        close(got[0], want[0], 2)
        close(got[1], want[1], 1, F16)


@case("backward.attention")
def backward(run: Example) -> None:
    q, dy = normal(F16, 2, 1, 6, 11, 5).requires_grad_()
    k, v = normal(F16, 2, 1, 2, 13, 5).requires_grad_()
    for causal in False, True:
        logits = scores(q, k, CAUSAL | (not causal))
        y = attend(logits, v)
        saved = rounded(logits.logsumexp(3), F32), rounded((y * dy).sum(3), F32)
        inputs, constexprs = (q, k, v, dy, *saved, SCALE), {"HEAD_GROUP": 3, "CAUSAL": causal}
        want = gradients(y, dy, q, k, v)
        close(run("attention_backward_dq", *inputs, **constexprs), want[0], 2, F16)
        close(run("attention_backward_dkdv", *inputs, **constexprs), want[1:], 2, F16)
    y = rounded(y, F16)
    close(run("attention_backward_delta", y, dy), (y * dy).sum(3))
