"""Norms, softmaxes, losses and their gradients, which autograd gives."""

import torch
from torch.nn import functional as fn

from .harness import BF16, F16, F32, Example, case, close, gradients, normal, rounded
from .philox import uniform

EPSILON = 2**-10


@case("activation.swiglu")
def swiglu(run: Example) -> None:
    gate, up = normal(BF16, 2, 5, 37)
    close(run("swiglu_forward", gate, up), rounded(fn.silu(gate), BF16) * up)
    packed = normal(BF16, 3, 2 * run.module.FEATURES)
    gate, up = packed.chunk(2, 1)
    close(run("silu_and_mul_packed", packed), fn.silu(gate) * up, 2)


@case("backward.swiglu")
def swiglu_gradient(run: Example) -> None:
    dy, gate, up = normal(BF16, 3, 5, 37).requires_grad_()
    close(run("swiglu_backward", dy, gate, up), gradients(fn.silu(gate) * up, dy, gate, up), 2)


@case("normalization.softmax")
def softmax(run: Example) -> None:
    names = "stable_softmax", "stable_softmax_f16", "chunked_softmax_bf16"
    for name, dtype in zip(names, (F32, F16, BF16), strict=True):
        x = normal(dtype, 5, 37)
        x[0, 3], x[1, 7], x[2] = -torch.inf, torch.nan, -torch.inf
        close(run(name, x), x.softmax(1), 3)


@case("streaming.online_softmax")
def online_softmax(run: Example) -> None:
    for suffix, dtype in ("", F32), ("_f16", F16):
        x = normal(dtype, 5, 37)
        close(run(f"streamed_online_softmax{suffix}", x), x.softmax(1), 4)


@case("normalization.logsumexp")
def logsumexp(run: Example) -> None:
    x = normal(F32, 5, 37) * 64
    close(run("row_logsumexp", x), x.logsumexp(1), 1)


@case("normalization.layer_norm")
def layer_norm(run: Example) -> None:
    names = "weighted_layer_norm", "layer_norm_f16", "layer_norm_bf16"
    for name, dtype in zip(names, (F32, F16, BF16), strict=True):
        x, (weight, bias) = normal(dtype, 5, 37), normal(dtype, 2, 37)
        want = fn.layer_norm(x, [37], weight, bias, EPSILON)
        close(run(name, x, weight, bias, 1 / 37, EPSILON), want, 3)


@case("normalization.rms_norm")
def rms_norm(run: Example) -> None:
    x, weight = normal(BF16, 5, 37), normal(BF16, 37)
    want = fn.rms_norm(x, [37], eps=EPSILON)
    close(run("rms_norm_f32", x, 1 / 37, EPSILON), want, 2)
    for name in "weighted_rms_norm", "rms_norm_bf16":
        close(run(name, x, weight, 1 / 37, EPSILON), want * weight, 2)


@case("normalization.fused_add_rms_norm")
def add_rms_norm(run: Example) -> None:
    (x, residual), weight = normal(BF16, 2, 5, 37), normal(BF16, 37)
    total = rounded(x + residual, BF16)
    got = run("fused_add_rms_norm", x, residual, weight, 1 / 37, EPSILON, 1.0)
    close(got, [fn.rms_norm(total, [37], weight + 1, EPSILON), total], 2)


@case("normalization.dropout_residual_rms_norm")
def dropout_rms_norm(run: Example) -> None:
    (x, residual, dy, dtotal), weight = normal(BF16, 4, 5, 37), normal(BF16, 37)
    seed = 0xFEDCBA9876543210
    scalars = seed, 0.8, 1.25, 1 / 37, EPSILON, 1.0
    kept = (uniform(seed, torch.arange(5 * 37).view(5, 37)) < 0.8) * 1.25
    total = rounded(x * kept + residual, BF16).requires_grad_()
    y = fn.rms_norm(total, [37], weight + 1, EPSILON)
    close(run("dropout_residual_rms_norm_forward", x, residual, weight, *scalars), [y, total], 2)
    back = gradients(y, dy, total)[0] + dtotal
    got = run("dropout_residual_rms_norm_backward_data", x, residual, weight, dy, dtotal, *scalars)
    close(got, [back * kept, back], 3)


@case("normalization.batch_norm")
def welford_batch_norm(run: Example) -> None:
    x, (weight, bias, mean, variance) = normal(F16, 3, 5, 13), normal(F32, 4, 5)
    got = run("batch_norm_training", x, weight, bias, mean, variance, EPSILON, 0.25)
    y = fn.batch_norm(x, mean, variance, weight, bias, True, 0.25, EPSILON)
    rstd = (x.var((0, 2), correction=0) + EPSILON).rsqrt()
    close(got, [mean, variance, y, x.mean((0, 2)), rstd], 4)


@case("backward.layer_norm")
def layer_norm_gradient(run: Example) -> None:
    # More rows than partial sums, so that some of those take two updates.
    x, dy = normal(BF16, 2, 131, 11).requires_grad_()
    weight, bias = normal(BF16, 2, 11).requires_grad_()
    want = gradients(fn.layer_norm(x, [11], weight, bias, EPSILON), dy, x, weight, bias)
    saved = rounded(x.mean(1), F32), rounded((x.var(1, correction=0) + EPSILON).rsqrt(), F32)
    zeros = torch.zeros(2, 128, 11)
    dx, *partial = run("layer_norm_backward_rows", x, dy, weight, *saved, *zeros, 1 / 11)
    close(dx, want[0], 3)
    close(run("layer_norm_backward_reduce", *partial), want[1:], 1, BF16)


@case("backward.group_norm_silu")
def group_norm_gradient(run: Example) -> None:
    x, dy = normal(BF16, 2, 3, 256, 5).requires_grad_()
    weight, bias = normal(F32, 2, 256).requires_grad_()
    variance, mean = torch.var_mean(x.view(3, 32, 40), 2, correction=0)
    saved = rounded(mean, F32), rounded((variance + EPSILON).rsqrt(), F32)
    got = run("group_norm_silu_backward", x, dy, weight, bias, *saved, *torch.zeros(2, 256), 1 / 40)
    y = fn.silu(fn.group_norm(x, 32, weight, bias, EPSILON))
    close(got, gradients(y, dy, x, weight, bias), 8)


@case("loss.cross_entropy")
def cross_entropy(run: Example) -> None:
    labels = torch.tensor([36, -100, 0, 5, 17])
    for suffix, dtype in ("", F32), ("_bf16", BF16):
        x = normal(dtype, 5, 37)
        x[2, [4, 30]] = 5  # a tie, which the first wins
        loss = fn.cross_entropy(x.requires_grad_(), labels, reduction="none")
        want = *gradients(loss, torch.ones(5), x), loss, x.argmax(1).where(labels >= 0, -1)
        close(run(f"fused_cross_entropy{suffix}", x, labels, IGNORE_INDEX=-100), want, 3)
    penalty = x.logsumexp(1).square() / 8 * (labels >= 0)
    got = run("flash_cross_entropy_bf16", x, labels, IGNORE_INDEX=-100, Z_LOSS_SCALE=0.125)
    close(got, [loss + penalty, penalty], 3)


@case("optimization.adamw")
def adamw(run: Example) -> None:
    gradient, x, first, second = normal(F32, 4, 37)
    second, betas = second.abs(), (0.875, 0.96875)
    corrections = (1 - beta**3 for beta in betas)
    got = run("adamw_update", gradient, x, first, second, 0.25, *betas, *corrections, EPSILON, 0.5)
    x.grad = gradient
    optimizer = torch.optim.AdamW([x], 0.25, betas, EPSILON, 0.5)
    optimizer.state[x] = {"step": torch.tensor(2.0), "exp_avg": first, "exp_avg_sq": second}
    optimizer.step()
    close(got, [x, first, second], 2)


@case("reduction.partitioned_std")
def two_stage_deviation(run: Example) -> None:
    x = normal(F32, 101)
    close(run("std_finalize", run("std_partials", x, shapes=[(7, 3)]), 1.0), x.std(), 1)
