// Matmul of i8, to i32. It runs in f32, where short sums of such products are exact.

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
  static constexpr int64_t kWidth = kPanelWidth<float>;

  HWY_INLINE explicit Int8Method(const MatmulArgs& args) : args_(args), packed_(args, kStep) {}

  const Packed<float>& packed() const { return packed_; }
  void BeginChunk(int64_t /*columns*/) const {}
  void EndChunk(int64_t /*columns*/) const {}

  HWY_INLINE void PackYRow(int64_t k, const Element* row, int64_t columns) const {
    float* to = packed_.Panel(0) + (k * kWidth);
    const int64_t panel_stride = packed_.Panel(kWidth) - packed_.Panel(0);
    for (int64_t column = 0; column < columns; column += kWidth, to += panel_stride) {
      Convert(row + column, std::min(kWidth, columns - column), to);
    }
  }

  HWY_INLINE void PackXRow(int64_t row, const Element* from) const {
    Convert(from, args_.depth, packed_.XRow(row));
  }

  HWY_INLINE void FinishBlock(int64_t top, int64_t rows, int64_t first, int64_t column,
                              int64_t columns) const {
    const I32 d;
    Padded<int32_t, kStep> padded;
    BlockSums<float> sums;
    Rows before = args_.accumulator;
    for (int64_t begin = 0; begin < args_.depth; begin += kExactDepth) {
      MultiplyBlock(packed_, packed_.Panel(column), columns, begin,
                    std::min(begin + kExactDepth, args_.depth), sums);
      for (int64_t row = 0; row < rows; ++row) {
        auto* const out = reinterpret_cast<int32_t*>(args_.out + ((top + row) * args_.out_stride));
        for (int64_t lane = 0; lane < columns; lane += kStep) {
          const int64_t at = first + column + lane;
          auto sum = hn::NearestInt(hn::LoadU(F32(), &sums[row][lane]));
          if (before.data != nullptr) {
            sum = hn::Add(
                sum, hn::LoadU(d, padded.Of(before.Row<int32_t>(top + row) + at, columns - lane)));
          }
          StoreUpTo(sum, d, out + at, columns - lane);
        }
      }
      before = {args_.out, args_.out_stride};
    }
  }

 private:
  static constexpr int64_t kStep = kLanes<float>;
  static constexpr int64_t kExactDepth = (1 << 24) / (128 * 128);

  static HWY_INLINE void Convert(const Element* from, int64_t count, float* to) {
    Padded<Element, kStep> padded;
    for (int64_t i = 0; i < count; i += kStep) {
      hn::Store(hn::ConvertTo(F32(), LoadInteger(padded.Of(from + i, count - i))), F32(), to + i);
    }
  }

  const MatmulArgs& args_;
  Packed<float> packed_;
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
