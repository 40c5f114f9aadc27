"""Scans, linear attention and state-space models."""

import torch
from torch import Tensor
from torch.nn import functional as fn

from .harness import BF16, F16, F32, Example, case, close, gradients, normal, rounded


def linear_attention(q: Tensor, k: Tensor, v: Tensor, decay: Tensor | float = 1.0) -> Tensor:
    """The axes are batch, position, head and feature."""
    positions = torch.arange(q.shape[1]).double()
    weights = torch.einsum("bshd,bthd->bhst", q, k) * decay ** (positions[:, None] - positions)
    return torch.einsum("bhst,bthe->bshe", weights.tril(), v)


def rotate(x: Tensor, angles: Tensor) -> Tensor:
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)))
    return torch.view_as_real(pairs * (1j * angles).exp()).flatten(-2)


@case("streaming.ordered_prefix")
def prefix_sums(run: Example) -> None:
    x = normal(F32, 5, 37)
    close(run("row_cumsum_f32", x), x.cumsum(1))
    x = normal(F32, 512, 17, 31)
    close(run("ordered_product_prefix", x), x.flatten(1).cumsum(1).view_as(x))


@case("streaming.attention_f32")
def linear_f32(run: Example) -> None:
    (q, k), v = normal(F32, 2, 3, 19, 5), normal(F32, 3, 19, 7)
    want = (q @ k.mT).tril() @ v, k.mT @ v
    close(run("causal_linear_attention_f32", q, k, v), want, 2)


@case("streaming.linear_attention")
def linear_f16(run: Example) -> None:
    q, k = normal(F16, 2, 2, 19, 3, 5).requires_grad_()
    v, dy = normal(F16, 2, 2, 19, 3, 7).requires_grad_()
    y = linear_attention(q / 2, k, v)
    got, state = run("fused_chunk_linear_attention_fwd", q, k, v, 0.5)
    close(got, y, 2, F16)
    close(state, torch.einsum("bshd,bshe->bhde", k, v))
    got = run("fused_chunk_linear_attention_bwd", q, k, v, dy, 0.5)
    close(got, gradients(y, dy, q, k, v), 2, F16)


@case("streaming.linear_attention")
def retention(run: Example) -> None:
    (q, k), v = normal(F16, 2, 2, 19, 3, 5), normal(F16, 2, 19, 3, 7)
    decay = 1 - torch.exp(-5.0 - torch.arange(3)).view(3, 1, 1)
    close(run("chunk_retention_fwd", q, k, v, 0.5), linear_attention(q / 2, k, v, decay), 3, F16)


@case("streaming.gated_delta")
def gated_delta(run: Example) -> None:
    (q, k), v = normal(BF16, 2, 2, 11, 1, 5) / 2, normal(BF16, 2, 11, 3, 7)
    gate, beta = rounded(torch.rand(2, 2, 11, 3), BF16)
    state, outputs = torch.zeros(2, 3, 5, 7), []
    for t in range(11):
        key, rate = k[:, t, :, :, None], beta[:, t, :, None, None]
        erase = (torch.eye(5) - rate * key @ key.mT) * (-gate[:, t, :, None, None]).exp()
        state = erase @ state + rate * key * v[:, t, :, None]
        outputs.append((q[:, t, :, None] @ state)[:, :, 0] / 2)
    got = run("recurrent_gated_delta_fwd", q, k, v, -gate, beta, 0.5, HEAD_GROUP=3)
    close(got, [torch.stack(outputs, 1), state], 4)


@case("streaming.mamba")
def rotary_state_step(run: Example) -> None:
    (q, k), (q_bias, k_bias) = normal(BF16, 2, 3, 4, 32), normal(BF16, 2, 16, 32)
    (v, gate), skip = normal(BF16, 2, 3, 16, 64), normal(F32, 16)
    decay, dt, mix = rounded(torch.rand(3, 3, 16), F32)
    speed, angle = normal(F32, 2, 3, 16, 16)
    state, old_k, old_v = normal(F32, 3, 16, 64, 32), normal(F32, 3, 16, 32), normal(F32, 3, 16, 64)
    inputs = q, k, v, -decay, dt, mix, q_bias, k_bias, speed, skip, gate, angle, state, old_k, old_v
    got = run("mamba3_siso_step", *inputs, HEAD_GROUP=4)

    angle = (angle + torch.pi * speed.tanh() * dt[..., None]) % (2 * torch.pi)
    q, k = (rotate(x.repeat_interleave(4, 1) + b, angle) for x, b in ((q, q_bias), (k, k_bias)))
    decay, dt, mix = (x[..., None, None] for x in ((-decay).exp(), dt, mix.sigmoid()))
    before, now = old_v[..., None] * old_k[:, :, None], v[..., None] * k[:, :, None]
    state = decay * state + dt * torch.lerp(decay * before, now, mix)
    y = ((state @ q[..., None])[..., 0] + skip[:, None] * v) * fn.silu(gate)
    close(got[1], angle, 2)
    close(got[3], k, 0.5, BF16)
    close([got[0], got[2]], [y, state], 3, BF16)
