// Random series of launches that pass values through a few buffers, against a model that runs
// their blocks one by one.
#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

constexpr int64_t kRows = 12;
constexpr int64_t kColumns = 8;
constexpr int64_t kBuffers = 4;

// Each block makes one row of `to` from one row of `from`.
struct Stage {
  int64_t blocks;
  int64_t from;
  int64_t to;
  int64_t shift;      // of the row that it reads
  bool accumulates;   // so it writes without a load
  bool makes_buffer;  // so it cannot run ahead
};

class Series {
 public:
  explicit Series(uint64_t seed) : random_(seed), trips_(random_.Between(1, 40)) {
    for (int64_t i = 0; i < kBuffers; ++i) {
      buffers_.push_back(RandomArray(random_, DType::kU32, {kRows, kColumns}));
    }
    for (int64_t left = random_.Between(1, 5); left > 0; --left) stages_.push_back(MakeStage());
  }

  testing::AssertionResult MatchesTheModel() {
    for (const Array& buffer : buffers_) draft_.Parameter("inout", buffer);
    draft_.Line("for 0, ", trips_, ", 1 { (%trip: index)");
    for (const Stage& stage : stages_) Write(stage);
    draft_.Line("}");
    for (int64_t trip = 0; trip < trips_; ++trip) {
      for (const Stage& stage : stages_) Simulate(stage, trip);
    }
    return AlwaysGives(draft_, buffers_);
  }

 private:
  Stage MakeStage() {
    Stage stage{random_.Pick<int64_t>({1, 1, 1, 2, kRows}),
                random_.Below(kBuffers),
                random_.Below(kBuffers),
                random_.Below(kRows),
                random_.OneIn(4),
                random_.OneIn(8)};
    const bool would_race = stage.blocks > 1 && stage.from == stage.to;
    if (would_race) stage.shift = 0;
    return stage;
  }

  void Write(const Stage& stage) {
    const std::string block = draft_.NewName();
    const Dims row{1, kColumns};
    draft_.Line("launch ", stage.blocks, " { (", block, ": index)");
    if (stage.makes_buffer) draft_.Let("alloc [1] dtype=u32");
    const auto row_at = [&](int64_t shift) {
      const std::string sum = draft_.Let("add ", draft_.Let("add %trip, ", block), ", ", shift);
      return StrCat(", [", draft_.Let("rem.floor ", sum, ", ", kRows), ", 0], ", row);
    };
    const std::string x = draft_.Let("load %p", stage.from, row_at(stage.shift), " shape=", row);
    const std::string y = draft_.Let("add ", x, ", ", draft_.Let("broadcast u32(7) shape=", row));
    draft_.Line("store %p", stage.to, ", ", y, row_at(0), stage.accumulates ? " update=add" : "");
    draft_.Line("}");
  }

  void Simulate(const Stage& stage, int64_t trip) {
    ForEachIndex({stage.blocks, kColumns}, [&](const Dims& at) {
      const Dims to{(trip + at[0]) % kRows, at[1]};
      const Bits x = buffers_[stage.from].Get({(to[0] + stage.shift) % kRows, at[1]});
      const Bits old = stage.accumulates ? buffers_[stage.to].Get(to) : 0;
      buffers_[stage.to].Set(to, static_cast<uint32_t>(old + x + 7));
    });
  }

  Random random_;
  int64_t trips_;
  std::vector<Array> buffers_;
  std::vector<Stage> stages_;
  Draft draft_;
};

TEST(Schedule, LaunchesOfSeveralRoutinesSeeWhatEarlierOnesWrote) {
  for (uint64_t seed = 0; seed < 150; ++seed) ASSERT_TRUE(Series(seed).MatchesTheModel()) << seed;
}

// Each trip passes rows through scratch of its own, so a thread can run a whole trip ahead. Some
// read rows that nothing wrote, race, or fault.
Draft SeriesInScratch(uint64_t seed) {
  Random random(seed);
  const bool is_sloppy = random.OneIn(2);
  const Dims row{1, kColumns};
  Draft draft;
  draft.Parameter("in", RandomArray(random, DType::kU32, {kRows, kColumns}));
  draft.Parameter("inout", RandomArray(random, DType::kU32, row));
  draft.Line("for 0, ", kRows + (is_sloppy ? random.Below(2) : 0), ", 1 { (%trip: index)");
  const std::string total = "%p1, [0, 0]";
  std::vector<std::string> written{total, "%p0, [%trip, 0]"};
  std::vector<std::string> rows;
  for (int i = 0; i < 3; ++i) {
    const std::string scratch = draft.Let("alloc [2, ", kColumns, "] dtype=u32");
    for (const char* const at : {", [0, 0]", ", [1, 0]"}) rows.push_back(scratch + at);
  }
  const std::string_view edges = is_sloppy && random.OneIn(2) ? "named" : "all";
  for (int64_t left = random.Between(2, 7); left >= 0; --left) {
    const std::string to = left == 0 || random.OneIn(8) ? total : random.Pick(rows);
    const std::string from = is_sloppy && random.OneIn(3) ? random.Pick(rows)
                             : random.OneIn(3)            ? random.Pick(written)
                                                          : written.back();
    const bool accumulates =
        to == total || (std::ranges::count(written, to) > 0 && random.OneIn(2));
    draft.Line("for 0, ", random.OneIn(8) ? 2 : 1, ", 1 { (", draft.NewName(), ": index)");
    draft.Line("launch 1 edges=", edges, " { (", draft.NewName(), ": index)");
    // It takes long enough for another thread to get ahead.
    draft.Line("for 0, ", random.Pick({1, 3000}), ", 1 { (", draft.NewName(), ": index) }");
    const std::string x = draft.Let("load ", from, ", ", row, " shape=", row);
    const std::string step = draft.Let("broadcast u32(", random.Below(2), ") shape=", row);
    const std::string other =
        random.OneIn(4) ? draft.Let("load ", random.Pick(written), ", ", row, " shape=", row)
                        : step;
    const size_t comma = to.find(',');
    draft.Line("store ", to.substr(0, comma), ", ", draft.Let("add ", x, ", ", other),
               to.substr(comma), ", ", row, accumulates ? " update=add" : "", " } }");
    written.push_back(to);
  }
  draft.Line("}");
  return draft;
}

TEST(Schedule, SeriesInScratchOfTheirOwnEqualTheReference) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Draft draft = SeriesInScratch(seed);
    ASSERT_TRUE(EveryTargetGives(draft, RunReference(draft))) << seed;
  }
}

// A store that only repeats the bits in memory is a lesser race, so none may be there early.
TEST(Schedule, ARaceLateInASeriesSeesScratchAsItWas) {
  for (int64_t late = 6; late < kRows; ++late) {
    Draft draft;
    draft.Line("for 0, ", kRows, ", 1 { (%trip: index)");
    draft.Line("%scratch = alloc [3] dtype=index");
    const auto launch = [&](const std::string& read, int written) {
      draft.Line("launch 1 edges=named { (", draft.NewName(), ": index)");
      draft.Line("for 0, 20000, 1 { (", draft.NewName(), ": index) }");
      draft.Let("load.scalar %scratch, [", read, ']');
      return draft.Line("store.scalar %scratch, 7, [", written, "] }");
    };
    launch(draft.Let("div.floor %trip, ", late), 0);
    const int line = launch("0", 1);
    launch("1", 2);
    draft.Line("}");
    const Outcome reference = RunReference(draft);
    ASSERT_EQ(
        std::ranges::count(reference.findings, Brief(codes::kRace, Severity::kError, line, 0)), 1);
    EXPECT_TRUE(EveryTargetGives(draft, reference));
  }
}

// The second task's tile lies in scratch that only the third writes.
TEST(Schedule, AStoredTileKeepsTheBitsThatWereLoaded) {
  Draft draft;
  draft.Line("for 0, 40, 1 { (%trip: index)");
  draft.Line("%a = alloc [2] dtype=i32");
  draft.Line("%b = alloc [1] dtype=i32");
  draft.Line("launch 1 edges=named { (%first: index)");
  draft.Line("for 0, 50000, 1 { (%spin: index) }");
  draft.Line("%w = load.scalar %a, [1]");
  draft.Line("store.scalar %a, i32(1), [0] }");
  draft.Line("launch 1 edges=named { (%second: index)");
  draft.Line("%x = load.scalar %a, [1]");
  draft.Line("%unwritten = load %b, [0], [1] shape=[1]");
  const int store = draft.Line("store %a, %unwritten, [1], [1] }");
  draft.Line("launch 1 { (%third: index)");
  draft.Line("%y = load.scalar %a, [0]");
  draft.Line("store.scalar %b, i32(7), [0] }");
  draft.Line("launch 1 { (%fourth: index)");
  draft.Line("%z = load.scalar %b, [0] } }");
  EXPECT_TRUE(AlwaysGives(draft, {}, {Brief(codes::kRace, Severity::kWarning, store, 0)}));
}

}  // namespace
}  // namespace truetile::test
