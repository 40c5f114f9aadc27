// Launches whose outcome follows from the serial schedule, and which strain speculation.
#include <bit>

#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

Array Indices(std::initializer_list<int64_t> values) {
  return Array::Of(DType::kIndex, {std::ssize(values)},
                   [&](const Dims& at) { return values.begin()[at[0]]; });
}

std::string ErrorAt(std::string_view code, int line, int64_t block = -1) {
  return Brief(code, Severity::kError, line, block);
}

TEST(Outputs, TheMaskHasABitForEachUnwrittenElement) {
  constexpr int64_t kCount = 27;
  for (int64_t first = 0; first < kCount; ++first) {
    for (int64_t count = 1; count < kCount && first + count <= kCount; ++count) {
      Draft draft;
      const Dims shape{count};
      draft.Line("store ", draft.Parameter("out", Array(DType::kI16, {kCount})), ", ",
                 draft.Let("broadcast i16(1) shape=", shape), ", [", first, "], ", shape);
      std::vector<uint8_t> mask((kCount + 7) / 8);
      for (int64_t i = 0; i < kCount; ++i)
        mask[i / 8] |= i < first || i >= first + count ? 1 << (i % 8) : 0;
      ASSERT_TRUE(RunReference(draft).details.ends_with(testing::PrintToString(mask)));
    }
  }
}

TEST(Launch, FloatAtomicsRoundInTheOrderOfTheBlocks) {
  constexpr int64_t kBlocks = 1000;
  constexpr int64_t kWidth = 19;
  Random random(1);
  std::array<float, kWidth> sums{};
  const Array terms = Array::Of(DType::kF32, {kBlocks, kWidth}, [&](const Dims& at) {
    const float term = static_cast<float>(random.Between(-(1 << 23), 1 << 23)) / 1024;
    sums[at[1]] += term;
    return std::bit_cast<uint32_t>(term);
  });
  Draft draft;
  const std::string in = draft.Parameter("in", terms);
  const std::string out = draft.Parameter("inout", Array(DType::kF32, {1, kWidth}));
  const Dims row{1, kWidth};
  draft.Line("launch ", kBlocks, " { (%block: index)");
  draft.Line("%row = load ", in, ", [%block, 0], ", row, " shape=", row);
  const int add = draft.Line("store ", out, ", %row, [0, 0], ", row, " update=add }");
  const Array expected = Array::Of(
      DType::kF32, row, [&](const Dims& at) { return std::bit_cast<uint32_t>(sums[at[1]]); });
  EXPECT_TRUE(AlwaysGives(draft, {terms, expected},
                          {Brief(codes::kOrderDependent, Severity::kNote, add, 1)}));
}

TEST(Launch, ABlockThatEndsWhileOthersWaitIsADeadlock) {
  Draft draft;
  draft.Line("launch 5 { (%block: index)");
  draft.Line("barrier");
  draft.Line("%stays = compare %block, 0 is=ne");
  draft.Line("if %stays {");
  const int line = draft.Line("barrier");
  draft.Line("} {} }");
  EXPECT_TRUE(AlwaysGives(draft, {}, {ErrorAt(codes::kDeadlock, line, 1)}));
}

// Out of turn, a launch sees 0 where its predecessor leaves 1.
Draft LaunchesAfterAFlag(std::string_view use_of_flag) {
  Draft draft;
  const std::string flags = draft.Parameter("inout", Indices({1, 0, 0, 0, 0}));
  draft.Line("for 0, 4, 1 { (%i: index) launch 1 { (%block: index)");
  draft.Line("%flag = load.scalar ", flags, ", [%i]");
  draft.Line(use_of_flag);
  draft.Line("store.scalar ", flags, ", 1, [", draft.Let("add %i, 1"), "] } }");
  return draft;
}

TEST(Launch, AFaultOnAStaleValueIsNotReported) {
  EXPECT_TRUE(AlwaysGives(LaunchesAfterAFlag("div.floor 1, %flag"), {Indices({1, 1, 1, 1, 1})}));
}

TEST(Launch, AnEndlessLoopOnAStaleValueIsAbandoned) {
  const Draft draft = LaunchesAfterAFlag(R"(%unset = compare %flag, 0 is=eq
                                            while { yield %unset } {})");
  EXPECT_TRUE(AlwaysGives(draft, {Indices({1, 1, 1, 1, 1})}));
}

TEST(Launch, AStaleReadIsFoundAmongOthersOfItsOp) {
  constexpr int64_t kLaunches = 40;
  const auto flagged = [](int64_t rows, int64_t set) {
    return Array::Of(DType::kIndex, {rows, 3},
                     [&](const Dims& at) { return at[0] < set && at[1] == 1 ? 1 : 0; });
  };
  // Only the second of three reads meets the flag, by its address or by its extent.
  for (const std::string_view box : {"[%i, %j], [1, 1]", "[%i, 0], [1, %width]"}) {
    Draft draft;
    const std::string flags = draft.Parameter("inout", flagged(kLaunches + 1, 1));
    const std::string seen = draft.Parameter("inout", flagged(kLaunches, 0));
    draft.Line("for 0, ", kLaunches, ", 1 { (%i: index) launch 1 { (%block: index)");
    draft.Line("for 0, 3, 1 { (%j: index)");
    draft.Line("%width = add 1, ", draft.Let("and %j, 1"));
    draft.Line("store ", seen, ", ", draft.Let("load ", flags, ", ", box, " shape=[1, 2]"), ", ",
               box, " }");
    draft.Line("for 0, 50000, 1 { (%spin: index) }");
    draft.Line("store.scalar ", flags, ", 1, [", draft.Let("add %i, 1"), ", 1] } }");
    EXPECT_TRUE(
        AlwaysGives(draft, {flagged(kLaunches + 1, kLaunches + 1), flagged(kLaunches, kLaunches)}));
  }
}

TEST(Launch, AWaitingLaunchFaultsBeforeTheCodeAfterIt) {
  Draft draft;
  const int line = draft.Line("launch 1 { (%block: index) div.floor 1, %block }");
  draft.Line("shl 1, 64");
  EXPECT_TRUE(AlwaysGives(draft, {}, {ErrorAt(codes::kDivisionByZero, line, 0)}));
}

TEST(Launch, AFaultEndsTheRunThoughWhatFollowsItIsEndless) {
  const std::string endless = "while { yield bool(1) } {}";
  for (const std::string& rest : {endless, "launch 2 { (%other: index) " + endless + " }"}) {
    Draft draft;
    draft.Line("launch 1 { (%block: index) for 0, 9999, 1 { (%i: index) }");
    const int line = draft.Line("div.floor 1, %block }");
    draft.Line("launch 1 { (%only: index) }");
    draft.Line(rest);
    EXPECT_TRUE(AlwaysGives(draft, {}, {ErrorAt(codes::kDivisionByZero, line, 0)}));
  }
}

TEST(Launch, AFaultComesBeforeALaterReadOfAnOutput) {
  Draft draft;
  const std::string out = draft.Parameter("out", Indices({0}));
  const int line = draft.Line("launch 1 { (%block: index) div.floor 1, %block }");
  draft.Line("launch 1 { (%only: index) }");
  draft.Let("load.scalar ", out, ", [0]");
  EXPECT_TRUE(AlwaysGives(draft, {Indices({0})}, {ErrorAt(codes::kDivisionByZero, line, 0)}));
}

TEST(Launch, BlocksMayStoreMoreThanAJournalHolds) {
  const Dims row{1, 1 << 17};
  Draft draft;
  const std::string counts = draft.Parameter("inout", Indices({0, 0, 0}));
  draft.Line("%scratch = alloc ", row.With(0, 3), " dtype=index");
  draft.Line("launch 3 { (%block: index) for 0, 12, 1 { (%i: index)");
  draft.Line("%step = broadcast %i shape=", row);
  draft.Line("store %scratch, ", draft.Let("add %step, %step"), ", [%block, 0], ", row);
  draft.Line("%term = broadcast %i shape=[1]");
  draft.Line("store ", counts, ", %term, [%block], [1] update=add } }");
  EXPECT_TRUE(AlwaysGives(draft, {Indices({66, 66, 66})}));
}

// Each block stores [[0, 1], [0, 1]] in a square of its own, runs `lines`, and copies `read` out.
Draft ReadingBack(std::string_view lines, std::string_view read, const Array& out) {
  Draft draft;
  draft.Parameter("inout", Array(out.dtype(), out.shape()));
  draft.Line("%scratch = alloc ", out.shape(), " dtype=index");
  draft.Line("%nothing = alloc [2, 2] dtype=index");
  draft.Line("launch ", out.shape()[0] / 2, " { (%block: index) for 0, 5000, 1 { (%spin: index) }");
  draft.Line("%row = mul %block, 2");
  draft.Line("%own = view.slice %scratch, [%row, 0], [2, 2]");
  draft.Line("%flipped = view.transpose %own order=[1, 0]");
  draft.Line("%tile = iota dtype=index axis=1 shape=[2, 2]");
  draft.Line("store %own, %tile, [0, 0], [2, 2]");
  draft.Line(lines);
  draft.Line("%back = load ", read, ", [0, 0], [2, 2] shape=[2, 2]");
  draft.Line("store %p0, %back, [%row, 0], [2, 2] }");
  return draft;
}

Array Squares(std::array<int64_t, 4> square) {
  return Array::Of(DType::kIndex, {80, 2},
                   [&](const Dims& at) { return square[(at[0] % 2 * 2) + at[1]]; });
}

TEST(Launch, ABlockReadsBackWhatItHasStored) {
  const std::vector<std::tuple<std::string_view, std::string_view, Array>> cases{
      {"", "%own", Squares({0, 1, 0, 1})},
      {"", "%flipped", Squares({0, 0, 1, 1})},
      {"store %flipped, %tile, [0, 0], [2, 2]", "%own", Squares({0, 0, 1, 1})},
      {"store %own, %tile, [0, 0], [2, 2] update=add", "%own", Squares({0, 2, 0, 2})},
      {"store.scalar %own, 7, [0, 0]", "%own", Squares({7, 1, 0, 1})},
      {"%twice = add %tile, %tile\nstore %own, %twice, [0, 0], [1, 2]", "%own",
       Squares({0, 2, 0, 1})},
      {"%old = load %own, [0, 0], [2, 2] shape=[2, 2]\n%unused = add %old, %old", "%own",
       Squares({0, 1, 0, 1})},
  };
  for (const auto& [lines, read, expected] : cases) {
    EXPECT_TRUE(AlwaysGives(ReadingBack(lines, read, expected), {expected}));
  }
}

TEST(Launch, ABlockReadsBackUndefinedElementsAsUndefined) {
  const Array zeros = Squares({0, 0, 0, 0});
  const Draft draft = ReadingBack(
      "%hole = load %nothing, [0, 0], [2, 2] shape=[2, 2]\nstore %own, %hole, [0, 0], [2, 2]",
      "%own", zeros);
  constexpr int kLastStore = 14;
  EXPECT_TRUE(AlwaysGives(draft, {zeros}, {ErrorAt(codes::kUndefinedValue, kLastStore)}));
}

TEST(Launch, ScratchIsDefinedOnlyWhereALaunchWroteIt) {
  Draft draft;
  const std::string out = draft.Parameter("out", Indices({9, 9, 9, 9}));
  draft.Line("%scratch = alloc [4] dtype=index");
  draft.Line("launch 3 { (%writer: index) store.scalar %scratch, 7, [%writer] }");
  draft.Line("launch 4 { (%reader: index)");
  draft.Line("%value = load.scalar %scratch, [%reader]");
  const int line = draft.Line("store.scalar ", out, ", %value, [%reader] }");
  EXPECT_TRUE(AlwaysGives(draft, {Indices({7, 7, 7, 0})}, {ErrorAt(codes::kUndefinedValue, line)}));
}

TEST(Launch, DirectionsAreCheckedAsTheSerialScheduleWouldCheckThem) {
  constexpr int kSignatureLine = 2;
  Draft draft;
  const std::string in = draft.Parameter("in", Indices({0, 1, 9}));
  const std::string out = draft.Parameter("out", Indices({5, 5, 5, 5}));
  draft.Line("launch 3 { (%block: index)");
  const int write = draft.Line("store.scalar ", in, ", %block, [%block]");
  const int read = draft.Line("%old = load.scalar ", out, ", [%block]");
  draft.Line("store.scalar ", out, ", ", draft.Let("add %old, %block"), ", [%block] }");
  EXPECT_TRUE(AlwaysGives(draft, {Indices({0, 1, 2}), Indices({5, 6, 7, 5})},
                          {Brief(codes::kOutShouldBeInOut, Severity::kWarning, read, 0),
                           Brief(codes::kWriteToInput, Severity::kWarning, write, 2),
                           Brief(codes::kUnwrittenOutput, Severity::kWarning, kSignatureLine)}));
}

TEST(Launch, AnEndlessKernelCanBeInterrupted) {
  Draft draft;
  draft.Line("launch 9 { (%block: index) while { yield bool(1) } {} }");
  for (const int threads : {1, 2, 7}) {
    try {
      RunWith(draft, {.threads = threads, .poll = [](const auto&) { return false; }});
      ADD_FAILURE() << "the run ended";
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kInterrupted);
    }
  }
}

TEST(Limits, ARunRefusesWhatIsPastThem) {
  for (const std::string& op :
       {StrCat("launch ", kMaxBlocks + 1, " { (%block: index) }"),
        StrCat("launch ", kMaxWaitingBlocks + 1, " { (%block: index) barrier }"),
        StrCat("alloc [", kMaxBufferBytes + 1, "] dtype=u8"),
        StrCat("alloc [", INT64_MAX, ", ", INT64_MAX, "] dtype=f64")}) {
    Draft draft;
    const int line = draft.Line(op);
    EXPECT_TRUE(AlwaysGives(draft, {}, {ErrorAt(codes::kUnsupported, line)}));
  }
}

}  // namespace
}  // namespace truetile::test
