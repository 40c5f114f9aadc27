// Random loads and stores by many blocks, against a model that runs them one by one and keeps each
// cell's whole history.
#include <algorithm>
#include <map>
#include <set>

#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

constexpr int64_t kSide = 3;  // of the largest box

enum class Effect : uint8_t { kRead, kWrite, kAtomic, kBarrier };
enum class Form : uint8_t { kBox, kScalar, kScattered };

struct Step {
  Effect effect;
  Form form;
  bool transposed;  // goes through a transposed view
  int line = 0;
};

struct Scenario {
  bool one_launch = true;  // or else a loop of launches of one block each
  bool crowded = false;    // or else each block keeps to its own columns
  bool barriers = false;
  bool fault = false;
};

// Each block folds what it reads into a number, from which it makes what it writes. The plan gives
// the row, column, height and width of each block's box in each step.
class Traffic {
 public:
  Traffic(uint64_t seed, const Scenario& scenario)
      : random_(seed),
        scenario_(scenario),
        blocks_(random_.Pick({2, 3, 8, 20, 20, 150, 300})),
        steps_(MakeSteps()),
        memory_(RandomArray(random_, DType::kU32, {kSide + 1, (kSide + 1) * blocks_})),
        plan_(MakePlan()),
        sums_(DType::kU32, {blocks_}) {}

  testing::AssertionResult MatchesTheModel() {
    Write();
    Simulate();
    return AlwaysGives(draft_, {memory_, plan_, sums_}, findings_);
  }

 private:
  std::vector<Step> MakeSteps() {
    std::vector<Step> steps(random_.Between(1, 6));
    const bool only_atomics = random_.OneIn(6);
    for (Step& step : steps) {
      step = {only_atomics ? Effect::kAtomic : static_cast<Effect>(random_.Below(3)),
              static_cast<Form>(random_.Below(3)), random_.OneIn(3)};
      if (step.effect == Effect::kAtomic && step.form == Form::kScalar) step.form = Form::kBox;
    }
    if (scenario_.barriers) {
      steps.insert(steps.begin() + random_.Below(std::ssize(steps)), {Effect::kBarrier});
    }
    return steps;
  }

  Array MakePlan() {
    Array plan(DType::kIndex, {blocks_, std::ssize(steps_), 4});
    const int64_t stray_odds = random_.Pick<int64_t>({1, 4, blocks_});
    ForEachIndex({blocks_, std::ssize(steps_)}, [&](const Dims& at) {
      const Step& step = steps_[at[1]];
      const int64_t most = step.form == Form::kScalar ? 1 : kSide;
      const bool strays = scenario_.crowded && random_.OneIn(stray_odds);
      const int64_t owner = strays ? std::max<int64_t>(at[0] - random_.Below(3), 0) : at[0];
      Dims box{random_.Below(2), (owner * (kSide + 1)) + random_.Below(2), random_.Between(1, most),
               random_.Between(1, most)};
      if (scenario_.fault && at[0] >= blocks_ / 2 && random_.OneIn(4)) box[0] = kSide + 1;
      if (step.transposed) std::swap(box[0], box[1]);
      const bool repeats = at[1] > 0 && steps_[at[1] - 1].transposed == step.transposed;
      if (repeats && random_.OneIn(2)) {
        for (int i = 0; i < 4; ++i) box[i] = static_cast<int64_t>(plan.Get({at[0], at[1] - 1, i}));
        box = {box[0], box[1], std::min(box[2], most), std::min(box[3], most)};
      }
      for (int i = 0; i < 4; ++i) plan.Set({at[0], at[1], i}, box[i]);
    });
    return plan;
  }

  void Write() {
    for (const Array* array : {&memory_, &plan_, &sums_}) {
      draft_.Parameter(array == &plan_ ? "in" : "inout", *array);
    }
    draft_.Line("%flipped = view.transpose %p0 order=[1, 0]");
    if (scenario_.one_launch) {
      draft_.Line("launch ", blocks_, " { (%block: index)");
    } else {
      draft_.Line("for 0, ", blocks_, ", 1 { (%block: index) launch 1 { (%only: index)");
    }
    std::string sum = draft_.Let("cast %block to=u32");
    for (size_t i = 0; i < steps_.size(); ++i) sum = WriteStep(i, sum);
    draft_.Line("store.scalar %p2, ", sum, ", [%block]");
    draft_.Line(scenario_.one_launch ? "}" : "} }");
  }

  // Gives the block's number after the step.
  std::string WriteStep(size_t number, const std::string& sum) {
    Step& step = steps_[number];
    if (step.effect == Effect::kBarrier) {
      draft_.Line("barrier");
      return sum;
    }
    std::array<std::string, 4> box;
    for (int i = 0; i < 4; ++i)
      box[i] = draft_.Let("load.scalar %p1, [%block, ", number, ", ", i, ']');
    const std::string shape = StrCat(" shape=", Dims{kSide, kSide});
    std::vector<std::string> where{box[0], box[1]};
    for (int axis = 0; step.form == Form::kScattered && axis < 2; ++axis) {
      const std::string start = draft_.Let("broadcast ", where[axis], shape);
      where[axis] =
          draft_.Let("add ", start, ", ", draft_.Let("iota dtype=index axis=", axis, shape));
    }
    const bool is_scalar = step.form == Form::kScalar;
    const std::string place =
        StrCat('[', Join(where), ']', is_scalar ? "" : StrCat(", [", box[2], ", ", box[3], ']'));
    const char* const view = step.transposed ? " %flipped, " : " %p0, ";
    const auto form = static_cast<size_t>(step.form);

    if (step.effect != Effect::kRead) {
      const std::string value = is_scalar ? sum : draft_.Let("broadcast ", sum, shape);
      step.line =
          draft_.Line(std::array{"store", "store.scalar", "store.scatter"}[form], view, value, ", ",
                      place, step.effect == Effect::kAtomic ? " update=add" : "");
      return draft_.Let("add ", sum, ", u32(1)");
    }
    std::string read = draft_.NewName();
    step.line = draft_.Line(read, " = ", std::array{"load", "load.scalar", "load.gather"}[form],
                            view, place, step.form == Form::kBox ? shape : "");
    if (!is_scalar) {
      read = draft_.Let("reduce ", read, ", ", box[3], " by=sum axis=1");
      read = draft_.Let("reduce ", read, ", ", box[2], " by=sum axis=0");
      read = draft_.Let("element ", read, ", [0, 0]");
    }
    return draft_.Let("add ", sum, ", ", read);
  }

  void Simulate() {
    std::vector<uint32_t> sums(blocks_);
    for (int64_t block = 0; block < blocks_; ++block) sums[block] = block;
    for (int64_t first = 0, end = 0; first <= std::ssize(steps_); first = ++end) {
      while (end < std::ssize(steps_) && steps_[end].effect != Effect::kBarrier) ++end;
      history_.clear();
      for (int64_t block = 0; block < blocks_; ++block) {
        if (!scenario_.one_launch) history_.clear();
        for (int64_t step = first; step < end; ++step) {
          if (!SimulateStep(block, step, sums[block])) return;
        }
        if (end == std::ssize(steps_)) sums_.Set({block}, sums[block]);
      }
    }
  }

  // False after a fault.
  bool SimulateStep(int64_t block, int64_t number, uint32_t& sum) {
    const Step& step = steps_[number];
    const auto planned = [&](int i) { return static_cast<int64_t>(plan_.Get({block, number, i})); };
    if (planned(step.transposed ? 1 : 0) > kSide) {
      Report(codes::kOutOfBounds, Severity::kError, step.line, block);
      return false;
    }
    bool races = false;
    bool harmful = false;
    ForEachIndex({planned(2), planned(3)}, [&](const Dims& at) {
      Dims cell{planned(0) + at[0], planned(1) + at[1]};
      if (step.transposed) std::swap(cell[0], cell[1]);
      const auto old = static_cast<uint32_t>(memory_.Get(cell));
      auto& accesses = history_[{cell[0], cell[1]}];
      std::set<Effect> met;
      for (const auto& [other, effect] : accesses) {
        if (other == block || (effect == step.effect && effect != Effect::kWrite)) continue;
        races = true;
        met.insert(effect);
        harmful = harmful || step.effect != Effect::kWrite || effect == Effect::kAtomic ||
                  old != sum || met.size() > 1;
      }
      accesses.emplace_back(block, step.effect);
      if (step.effect == Effect::kRead) sum += old;
      if (step.effect == Effect::kWrite) memory_.Set(cell, sum);
      if (step.effect == Effect::kAtomic) memory_.Set(cell, old + sum);
    });
    if (step.effect != Effect::kRead) ++sum;
    if (races && !reported_.contains({codes::kRace, Severity::kError, step.line})) {
      Report(codes::kRace, harmful ? Severity::kError : Severity::kWarning, step.line, block);
    }
    return true;
  }

  void Report(std::string_view code, Severity severity, int line, int64_t block) {
    if (!reported_.emplace(code, severity, line).second) return;
    findings_.push_back(Brief(code, severity, line, scenario_.one_launch ? block : 0));
  }

  Random random_;
  Scenario scenario_;
  int64_t blocks_;
  std::vector<Step> steps_;
  Array memory_;
  Array plan_;
  Array sums_;
  Draft draft_;
  std::map<std::pair<int64_t, int64_t>, std::vector<std::pair<int64_t, Effect>>> history_;
  std::set<std::tuple<std::string_view, Severity, int>> reported_;
  std::vector<std::string> findings_;
};

void CheckScenario(const Scenario& scenario, uint64_t seeds) {
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    ASSERT_TRUE(Traffic(seed, scenario).MatchesTheModel()) << seed;
  }
}

TEST(Schedule, BlocksThatReadOnlyTheirOwnStores) { CheckScenario({}, 40); }
TEST(Schedule, BlocksThatRace) { CheckScenario({.crowded = true}, 150); }
TEST(Schedule, BarriersOrderBlocks) { CheckScenario({.crowded = true, .barriers = true}, 60); }
TEST(Schedule, AFaultInAMiddleBlock) { CheckScenario({.crowded = true, .fault = true}, 40); }
TEST(Schedule, DependentLaunchesInALoop) {
  CheckScenario({.one_launch = false, .crowded = true}, 80);
}
TEST(Schedule, AFaultInAMiddleLaunch) {
  CheckScenario({.one_launch = false, .crowded = true, .fault = true}, 30);
}

}  // namespace
}  // namespace truetile::test
