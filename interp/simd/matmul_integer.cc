// Matmul of i8, to i32. Factors are widened to 16 bits, which vectors multiply and add in pairs.

#include "interp/simd/dispatch.h"
#include "interp/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "interp/simd/matmul_integer.cc"
#include <hwy/foreach_target.h>
// These are read once for each target, so they follow foreach_target.h.
#include "interp/simd/matmul-inl.h"

HWY_BEFORE_NAMESPACE();
namespace truetile::interp::simd::HWY_NAMESPACE {
namespace {
#if HWY_TARGET == HWY_SCALAR
void Install(Kernels& /*kernels*/) {}
#else

class Int8Method {
 public:
  using Element = int8_t;
  static constexpr int64_t kWidth = kPanelWidth<int32_t>;
  static constexpr int64_t kDepthOfStep = 2;
  static constexpr int kYRows = 2;

  HWY_INLINE explicit Int8Method(const MatmulArgs& args)
      : args_(args), packed_(args, (args.depth + 1) / 2) {}

  const Packed<int32_t>& packed() const { return packed_; }
  void BeginChunk(int64_t /*columns*/) const {}
  void EndChunk(int64_t /*columns*/) const {}

  // A last row that has no partner is paired with zeros.
  template <int Count>
  HWY_INLINE void PackYRows(int64_t k, int64_t first, int64_t columns) const {
    const I32 d;
    Padded<Element, kStep> padded;
    const Element* const even = args_.y.Row<Element>(k) + first;
    const int64_t stride = args_.y.stride;
    const int64_t panel_stride = packed_.panel_stride();
    int32_t* to = packed_.Panel(0) + (k / 2 * kWidth);
    for (int64_t column = 0; column < columns; column += kWidth, to += panel_stride) {
      for (int64_t at = column; at < std::min(column + kWidth, columns); at += kStep) {
        auto pairs = hn::And(LoadInteger(padded.Of(even + at, columns - at)), hn::Set(d, 0xFFFF));
        if constexpr (Count == 2) {
          const auto odd = LoadInteger(padded.Of(even + stride + at, columns - at));
          pairs = hn::Or(pairs, hn::ShiftLeft<16>(odd));
        }
        hn::Store(pairs, d, to + (at - column));
      }
    }
  }

  HWY_INLINE void PackXRow(int64_t row, const Element* from) const {
    const hn::ScalableTag<int16_t> d;
    const hn::Rebind<Element, decltype(d)> bytes;
    Padded<Element, kLanes<int16_t> > padded;
    auto* const to = reinterpret_cast<int16_t*>(packed_.XRow(row));
    for (int64_t k = 0, depth = args_.depth; k < depth; k += kLanes<int16_t>) {
      hn::Store(hn::PromoteTo(d, hn::LoadU(bytes, padded.Of(from + k, depth - k))), d, to + k);
    }
  }

  HWY_INLINE void FinishBlock(int64_t top, int64_t rows, int64_t first, int64_t column,
                              int64_t columns, const RowsAhead& ahead) const {
    const I32 d;
    Padded<int32_t, kStep> padded;
    BlockSums<int32_t> sums;
    MultiplyBlock(packed_, packed_.Panel(column), rows, columns, ahead, sums);
    const Rows& before = args_.accumulator;
    for (int64_t row = 0; row < rows; ++row) {
      auto* const out = reinterpret_cast<int32_t*>(args_.out + ((top + row) * args_.out_stride));
      for (int64_t lane = 0; lane < columns; lane += kStep) {
        const int64_t at = first + column + lane;
        auto sum = hn::LoadU(d, &sums[row][lane]);
        if (before.data != nullptr) {
          sum = hn::Add(
              sum, hn::LoadU(d, padded.Of(before.Row<int32_t>(top + row) + at, columns - lane)));
        }
        StoreUpTo(sum, d, out + at, columns - lane);
      }
    }
  }

 private:
  static constexpr int64_t kStep = kLanes<int32_t>;

  const MatmulArgs& args_;
  Packed<int32_t> packed_;
};

void Install(Kernels& kernels) { kernels.matmul[DType::kI8] = Matmul<Int8Method>; }

#endif
}  // namespace
}  // namespace truetile::interp::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace truetile::interp::simd {

HWY_EXPORT(Install);

void InstallIntegerMatmul(int64_t target, Kernels& kernels) {
  ForTarget(HWY_DISPATCH_TABLE(Install), target)(kernels);
}

}  // namespace truetile::interp::simd
#endif
