// Every vector target and thread count gives the bits and the findings of the scalar reference.
#include <algorithm>
#include <cfenv>

#include "semantics/ir/op_def.h"
#include "tests/interp/support/outcome.h"
#include "tests/interp/support/recipes.h"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace truetile::test {
namespace {

void Store(Draft& draft, const Tile& tile) {
  draft.Line("store ", draft.Parameter("out", Array(tile.dtype, tile.shape())), ", ", tile.name,
             ", ", Origin(tile.rank()), ", ", tile.shape());
}

// Each block stores every third result of a chain, so that the other results die early.
Draft ChainInLaunch(uint64_t seed) {
  constexpr int64_t kBlocks = 3;
  TileWriter writer(seed, {.max_elements = 300, .undefined_odds = 8, .faults = seed % 4 == 0});
  Draft& draft = writer.draft();
  draft.Line("launch ", kBlocks, " { (%block: index)");
  const std::vector<Tile> results = WriteChain(writer, 9);
  for (size_t i = 3; i < results.size(); i += 3) {
    const Dims row{1, results[i].shape().Count()};
    const std::string out = draft.Parameter("out", Array(results[i].dtype, row.With(0, kBlocks)));
    draft.Line("store ", out, ", ", draft.Let("reshape ", results[i].name, " shape=", row),
               ", [%block, 0], ", row);
  }
  draft.Line("}");
  return draft;
}

class EachOp : public testing::TestWithParam<size_t> {};

TEST_P(EachOp, EqualsTheReference) {
  const Recipe& recipe = Recipes()[GetParam()];
  uint64_t seed = GetParam() << 32;
  for (const DType dtype : AllDTypes()) {
    if (!recipe.accepts(dtype)) continue;
    for (int trial = 0; trial < (dtype == DType::kF32 ? 24 : 6) * recipe.effort; ++trial) {
      TileWriter writer(++seed, {.faults = true});
      Store(writer.draft(), recipe.write(writer, recipe.op, writer.Operand(dtype, writer.Shape())));
      ASSERT_TRUE(EveryTargetGives(writer.draft(), RunReference(writer.draft()))) << seed;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Agreement, EachOp, testing::Range<size_t>(0, Recipes().size()),
                         [](const auto& param) {
                           std::string name(Recipes()[param.param].op);
                           std::ranges::replace(name, '.', '_');
                           return name;
                         });

TEST(Agreement, EveryOpWithAQuickPathOrOnElementsHasARecipe) {
  for (const OpGroup& group : OpTable()) {
    for (const OpDef& def : group.ops) {
      if (def.element == nullptr && interp::FindShortcut({.def = &def}).compute == nullptr)
        continue;
      EXPECT_EQ(std::ranges::count(Recipes(), def.name, &Recipe::op), 1) << def.name;
    }
  }
}

TEST(Agreement, ChainsOfOpsInALaunch) {
  for (uint64_t seed = 0; seed < 300; ++seed) {
    const Draft draft = ChainInLaunch(seed);
    ASSERT_TRUE(EveryTargetGives(draft, RunReference(draft))) << seed;
  }
}

TEST(Agreement, ContractionsThatSpanSeveralPanels) {
  const Recipe& contract = *std::ranges::find(Recipes(), "contract", &Recipe::op);
  for (uint64_t seed = 0; seed < 40; ++seed) {
    TileWriter writer(seed, {.undefined_odds = 12});
    Random& random = writer.random();
    const DType dtype = random.Pick({DType::kBF16, DType::kF16, DType::kF32, DType::kI8});
    const Dims shape{random.Pick({7, 16, 17}), random.Pick({255, 513, 1100})};
    Store(writer.draft(), contract.write(writer, contract.op, writer.Operand(dtype, shape)));
    ASSERT_TRUE(EveryTargetGives(writer.draft(), RunReference(writer.draft()))) << seed;
  }
}

// The reference shares the code for undefined elements, so a model judges that instead. Each
// element has a store of its own, and so a finding of its own.
TEST(Definedness, FollowsANaiveModelThroughChainsOfOps) {
  for (uint64_t seed = 0; seed < 1500; ++seed) {
    TileWriter writer(seed, {.max_elements = 24, .undefined_odds = 2});
    Draft& draft = writer.draft();
    const Tile result = WriteChain(writer, static_cast<int>(1 + (seed % 4))).back();
    const std::string out = draft.Parameter("out", Array(result.dtype, result.shape()));
    std::vector<std::string> expected;
    ForEachIndex(result.shape(), [&](const Dims& at) {
      const std::string element = draft.Let("element ", result.name, ", ", at);
      const int line = draft.Line("store.scalar ", out, ", ", element, ", ", at);
      if (result.IsDefined(at)) return;
      expected.push_back(Brief(codes::kUndefinedValue, Severity::kError, line));
    });

    const Outcome reference = RunReference(draft);
    std::vector<std::string> errors = reference.findings;
    std::erase_if(errors,
                  [](const std::string& finding) { return finding.starts_with("warning"); });
    ASSERT_EQ(errors, expected) << seed << '\n' << draft.Text();
    ForEachIndex(result.shape(), [&](const Dims& at) {
      EXPECT_TRUE(result.IsDefined(at) || reference.arguments.back().Get(at) == 0) << seed;
    });
    ASSERT_TRUE(EveryTargetGives(draft, reference)) << seed;
  }
}

// On OpenMP's threads too, which the caller's own parallel code may have left so.
void SetFloatEnvironment(int rounding, bool flushes_to_zero) {
#pragma omp parallel num_threads(7)
  {
    std::fesetenv(FE_DFL_ENV);
    std::fesetround(rounding);
    if (flushes_to_zero) {
#ifdef __SSE__
      _mm_setcsr(_mm_getcsr() | 0x8040);  // FTZ and DAZ
#elif defined(__aarch64__)
      std::fenv_t environment;
      std::fegetenv(&environment);
      environment.__fpcr |= 1 << 24;  // FZ
      std::fesetenv(&environment);
#endif
    }
  }
}

TEST(Agreement, TheCallersFloatEnvironmentNeitherMattersNorChanges) {
  for (uint64_t seed = 0; seed < 90; ++seed) {
    const Draft draft = ChainInLaunch(seed);
    const Outcome expected = RunReference(draft);
    const int rounding = std::array{FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}[seed % 3];
    SetFloatEnvironment(rounding, true);
    EXPECT_TRUE(AlwaysGives(draft, expected.arguments, expected.findings)) << seed;
    EXPECT_EQ(std::fegetround(), rounding);
    SetFloatEnvironment(FE_TONEAREST, false);
  }
}

}  // namespace
}  // namespace truetile::test
