"""Dense, scaled, sparse and quantized products."""

import torch

from .harness import BF16, F8, F16, F32, Example, case, close, normal, rounded


@case("contraction.vector")
def named_products(run: Example) -> None:
    matrix, u, v, w = normal(F32, 7, 13), normal(F32, 7), normal(F32, 13), normal(F32, 13)
    close(run("vector_dot", v, w), (v @ w)[None])
    close(run("matrix_vector", matrix, v), matrix @ v)
    close(run("vector_matrix", u, matrix), u @ matrix)
    close(run("vector_outer", u, v), u.outer(v))
    close(run("matrix_vector", matrix[:, :0], v[:0]), torch.zeros(7))


@case("contraction.gemm")
def gemm(run: Example) -> None:
    a, b = normal(F32, 7, 37), normal(F32, 37, 11)
    close(run("gemm_f32", a, b), a @ b)
    close(run("linear_f32", a, b.T), a @ b)
    a, b = rounded(a, F16), rounded(b, F16)
    close(run("gemm", a, b, ACTIVATION=run.module.Activation.NONE), a @ b)
    close(run("gemm", a, b, ACTIVATION=run.module.Activation.RELU), (a @ b).relu())
    bias, residual, step = normal(F32, 11), normal(F16, 7, 11), rounded(torch.rand(11) / 20, F32)
    levels = ((a @ b + bias).relu() + residual) / step
    close(run("quantized_gemm", a, b, bias, residual, step), levels.clamp(-128, 127).trunc())
    a, b = rounded(a, BF16), rounded(b, BF16)
    close(run("bf16_gemm", a, b), a @ b)
    a, b, bias = (torch.randint(-128, 128, shape) for shape in ((7, 37), (37, 11), (11,)))
    close(run("gemm_i8", a, b, bias), a @ b + bias)


@case("contraction.batched_gemm")
def batched_gemm(run: Example) -> None:
    a, b = normal(BF16, 3, 5, 19), normal(BF16, 3, 19, 7)
    for layout, *pair in ("nn", a, b), ("tn", a.mT, b), ("nt", a, b.mT), ("tt", a.mT, b.mT):
        close(run(f"batched_gemm_{layout}", *pair), a @ b)


@case("contraction.dual_gemm")
def dual_gemm(run: Example) -> None:
    x, (gate, value) = normal(F16, 5, 21), normal(F16, 2, 21, 9)
    close(run("gated_dual_gemm", x, gate, value), (x @ gate).relu() * (x @ value), 2)


@case("contraction.qkv")
def qkv(run: Example) -> None:
    x, weights = normal(F16, 5, 21), normal(F16, 3, 21, 9)
    close(run("fused_qkv_projection", x, weights), x @ weights)


@case("contraction.block_scaled")
def block_scaled(run: Example) -> None:
    a, b = normal(F8, 5, 3, 32), normal(F8, 3, 32, 7)
    ea, eb = torch.randint(120, 135, (5, 3)), torch.randint(120, 135, (3, 7))
    want = torch.einsum("mgk,mg,gkn,gn->mn", a, (ea - 127.0).exp2(), b, (eb - 127.0).exp2())
    close(run("block_scaled_matmul", a, ea, b, eb), want)

    a, b = normal(F8, 5, 3, 128), normal(F8, 131, 3, 128)
    sa, sb = normal(F32, 5, 3), normal(F32, 2, 3)
    want = torch.einsum("mgk,mg,ngk,ng->mn", a, sa, b, sb.repeat_interleave(128, 0)[:131])
    close(run("deepgemm_fp8_2xacc", a, b, sa, sb), want)

    a, b, start = normal(F8, 5, 1536), normal(F8, 1536, 7), normal(F16, 5, 7)
    close(run("scaled_fp8_matmul", a, b, 0.75, 0.125), a @ b * 0.75 * 0.125, 1)
    split = a.view(5, 2, 3, 256), b.view(2, 3, 256, 7)
    got = run("scaled_fp8_splitk_matmul", *split, start, 0.75, 0.125)
    close(got, start + a @ b * 0.75 * 0.125, 2, F16)


@case("contraction.block_sparse")
def block_sparse(run: Example) -> None:
    a, b, mask = normal(F16, 131, 71), normal(F16, 71, 133), torch.randint(2, (2, 2, 3))
    mask[1, 0] = 0
    dense = mask.kron(torch.ones(128, 128, 32))[:131, :133, :71]
    close(run("block_sparse_matmul", a, b, mask), torch.einsum("mk,kn,mnk->mn", a, b, dense), 2)


@case("contraction.sparse_2to4")
def two_of_four(run: Example) -> None:
    kept, b = normal(F16, 5, 12, 2), normal(F16, 48, 7)
    places = torch.rand(5, 12, 4).argsort()[..., :2].sort().values
    dense = torch.zeros(5, 12, 4).scatter(2, places, kept).view(5, 48)
    words = (places.reshape(5, 3, 8) * 4 ** torch.arange(8)).sum(2).to(torch.int16)
    close(run("sparse_2to4_gemm", kept.view(5, 24), words, b), dense @ b)


@case("quantization.quantized_projection")
def q4k_times_q8k(run: Example) -> None:
    # The records are packed from their fields, so the reference has no decoder to get wrong.
    steps = rounded(torch.rand(5, 3, 2) / 64, F16)
    fields, levels = torch.randint(64, (5, 3, 2, 8)), torch.randint(16, (5, 3, 8, 32))
    early, late = fields[..., :4], fields[..., 4:]
    records = torch.cat(
        [
            steps.half().view(torch.uint8),
            (early + late // 16 * 64).flatten(2),
            late[:, :, 0] % 16 + late[:, :, 1] % 16 * 16,
            (levels[:, :, ::2] + levels[:, :, 1::2] * 16).flatten(2),
        ],
        2,
    )
    scale, minimum = (steps[..., None] * fields)[..., None].unbind(2)
    x = normal(F32, 3, 256)
    x[1] = 0
    step = x.abs().amax(1, keepdim=True) / 127
    snapped = (x / step).round().nan_to_num() * step
    want = (scale * levels - minimum).flatten(1) @ snapped.flatten()
    close(run("quantized_projection", records, x), want, 3)


@case("quantization.fp8")
def groupwise_fp8(run: Example) -> None:
    for name, dtype in ("bf16", BF16), ("f32", F32):
        x = normal(dtype, 5, 3, 128)
        step = rounded(x.abs().amax(2) / 448, F32)
        got = run(f"{name}_groupwise_fp8_quantize", x.flatten(1), torch.zeros(5, 3))
        close(got, [(x / step[..., None]).flatten(1), step])


@case("routing.mqa_logits")
def mqa_logits(run: Example) -> None:
    q, kv, scale, weight = (
        normal(F8, 3, 5, 9),
        normal(F8, 11, 9),
        normal(F32, 11),
        normal(F32, 3, 5),
    )
    start, stop, keys = torch.tensor([0, 4, 6]), torch.tensor([11, 4, 9]), torch.arange(11)
    logits = torch.einsum("qhk,qh,k->qk", (q @ kv.T).relu(), weight, scale)
    want = logits.where((start[:, None] <= keys) & (keys < stop[:, None]), -torch.inf)
    close(run("fp8_mqa_logits", q, kv, scale, weight, start, stop), want, 2)


@case("routing.mhc")
def split_product_and_norm(run: Example) -> None:
    x, weight = normal(BF16, 3, 25), normal(BF16, 25, 7)
    got = run("mhc_gemm_rms_partial", x, weight, P=6, shapes=[(6, 3, 7), (6, 3)])
    parts = [slice(start, start + 5) for start in range(0, 30, 5)]  # the last is empty
    close(got[0], torch.stack([x[:, part] @ weight[part] for part in parts]))
    close(got[1], torch.stack([x[:, part].square().sum(1) for part in parts]))


@case("factorization.cholesky")
def cholesky(run: Example) -> None:
    root = normal(F32, 3, 16, 41)
    matrices = rounded(root @ root.mT, F32)
    close(run("batched_cholesky_lower", matrices), torch.linalg.cholesky(matrices), 4)


@case("factorization.householder_qr")
def householder(run: Example) -> None:
    matrices = normal(F32, 3, 32, 16)
    close(run("batched_householder_qr", matrices), torch.geqrf(matrices), 8)
