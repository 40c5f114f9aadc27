"""Sends each token to its two best experts. An atomic counter hands out each expert's slots."""

import numpy as np

import intent
import intent.language as I

CHOICES = 2


@intent.kernel
def moe_routing(
    logits: I.In[I.f32, ("T", "E")],
    load: I.InOut[I.i32, ("E",)],
    queues: I.InOut[I.i32, ("E", "T")],
):
    tokens, experts = logits.shape
    for token in I.parallel(I.domain(0, tokens)):
        scores = logits[token, :]
        for _ in range(CHOICES):
            _, expert = I.arg_reduce.max(scores, axis=0)
            slot = I.atomic.add(load, expert, 1, order="relaxed")
            queues[expert, slot] = I.cast(token, I.i32)
            scores = I.mask(scores, I.indices(I.domain(0, experts)) != expert, -I.inf)


if __name__ == "__main__":
    logits = np.random.default_rng(0).standard_normal((50, 6), np.float32)
    load, queues = np.zeros(6, np.int32), np.full((6, 50), -1, np.int32)
    intent.compile(moe_routing, target=intent.TritonTarget())(logits, load, queues)

    chosen = np.argsort(-logits, axis=1)[:, :CHOICES]
    for expert, queue in enumerate(queues):  # on a device, a queue may come in any order
        assert sorted(queue[: load[expert]]) == list(np.nonzero(chosen == expert)[0])
    print("moe_routing matches NumPy")
