// A chain as it is put together: its sources, and the steps that fill them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "interp/chains/chain.h"

namespace truetile::interp {

// Where a tile's elements will be. It has no address of its own.
struct Window : TensorRef {
  Place place;

  Window Part(const Dims& offsets, const Dims& extents) const;
};

class ChainDraft {
 public:
  // Whether one more op fits, however many tiles it takes, computes or has to copy.
  bool HasRoom() const;
  static bool IsSmall(DType dtype, const Dims& shape);

  Window Take(Reg reg, const TensorRef& layout);
  Window TakeScalar(Reg reg, DType dtype);

  // Each of these adds steps. `step` has what its op gives it: the handler and the attributes.
  Window Map(Step step, std::span<const Window> operands);
  Window Fold(Step step, const Window& x, int64_t axis, const Dims& shape);
  Window Scatter(const Window& x, const Window& positions, const Window& values);
  Window Dense(const Window& x);
  Window Concat(std::span<const Window> parts, int64_t axis, const Dims& shape);

  void Give(Reg reg, const Window& window);
  void Release(Reg input) { chain_.dying.push_back(input); }
  Chain Finish(int32_t length, int64_t work) &&;

 private:
  struct Source {
    std::optional<Reg> owner;
    int64_t bytes = 0;  // if the chain computes it
  };

  Window New(DType dtype, const Dims& shape);
  Window Compute(Step step, const Dims& shape);
  void Copy(const Window& to, const Window& from);
  // A tree of sums is one step, unless something else needs the sums within it.
  void JoinRoundsOfPairs();

  Chain chain_;
  std::vector<Source> sources_;
  int64_t scratch_bytes_ = 0;
};

}  // namespace truetile::interp
