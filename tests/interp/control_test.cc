// Random nests of loops, branches and launches, whose carries permute scalars, tiles and views. The
// interpreter shares registers and updates dead tiles in place; the model copies every value.
#include <functional>
#include <map>

#include "tests/interp/support/outcome.h"

namespace truetile::test {
namespace {

constexpr int64_t kLanes = 4;
constexpr int64_t kBuffers = 3;

enum class Kind : uint8_t { kScalar, kTile, kView };

struct Variable {
  std::string name;
  Kind kind;
};

using Variables = std::vector<Variable>;
using Lanes = std::array<uint32_t, kLanes>;  // lane 0 holds a scalar, or a view's buffer

struct Machine {
  std::map<std::string, Lanes> values;
  std::vector<Array> buffers;

  Lanes& operator[](const Variable& variable) { return values[variable.name]; }

  void Assign(const Variables& targets, const Variables& sources) {
    auto before = values;
    for (size_t i = 0; i < targets.size(); ++i) (*this)[targets[i]] = before[sources[i].name];
  }
};

using Action = std::function<void(Machine&)>;

std::string Names(const Variables& variables, bool with_types = false) {
  constexpr std::array kTypes{": u32", ": u32[4]", ": view u32[4]"};
  std::vector<std::string> names;
  for (const auto& [name, kind] : variables) {
    names.push_back(name + (with_types ? kTypes[static_cast<size_t>(kind)] : ""));
  }
  return Join(names);
}

// Each method writes some text, and gives its meaning.
class Nest {
 public:
  explicit Nest(uint64_t seed) : random_(seed) {}

  testing::AssertionResult MatchesTheModel() {
    Machine machine;
    for (uint32_t i = 0; i < kBuffers; ++i) {
      machine.buffers.push_back(
          Array::Of(DType::kU32, {kLanes}, [&](const Dims& /*at*/) { return random_.Word(); }));
      scope_.push_back({draft_.Parameter("inout", machine.buffers.back()), Kind::kView});
      machine[scope_.back()] = {i};
    }
    for (const auto step : {&Nest::Load, &Nest::Load, &Nest::Element}) (this->*step)()(machine);
    Statements(12)(machine);
    for (int i = 0; i < kBuffers; ++i) Store()(machine);
    // A random nest does update tiles that it never reads; it must have no other finding.
    std::vector<std::string> lost_updates = RunReference(draft_).findings;
    std::erase_if(lost_updates, [](const std::string& finding) {
      return !finding.starts_with("warning lost-update");
    });
    return AlwaysGives(draft_, machine.buffers, lost_updates);
  }

 private:
  Variable Use(Kind kind) {
    for (;;) {
      // Recent values are likelier, so that most results are used.
      const int64_t back = random_.Below(random_.OneIn(2) ? 3 : std::ssize(scope_));
      if (scope_.rbegin()[back].kind == kind) return scope_.rbegin()[back];
    }
  }
  Variables UseLike(Variables variables) {
    for (Variable& variable : variables) variable = Use(variable.kind);
    return variables;
  }
  Variables NewLike(Variables variables) {
    for (Variable& variable : variables) variable.name = draft_.NewName();
    return variables;
  }
  Variables NewResults() {
    Variables results(random_.Between(1, 5));
    for (Variable& result : results) {
      result.kind = random_.Pick({Kind::kScalar, Kind::kTile, Kind::kTile, Kind::kView});
    }
    return NewLike(results);
  }
  void Enter(const Variables& variables) {
    scope_.insert(scope_.end(), variables.begin(), variables.end());
  }
  Variable Define(Kind kind, const std::string& op) {
    return scope_.emplace_back(Variable{draft_.Let(op), kind});
  }

  Action Load() {
    const Variable view = Use(Kind::kView);
    const Variable out = Define(Kind::kTile, StrCat("load ", view.name, ", [0], [4] shape=[4]"));
    return [=](Machine& m) {
      for (int i = 0; i < kLanes; ++i) m[out][i] = m.buffers[m[view][0]].Get({i});
    };
  }

  // It adds, so that no later store can hide a wrong value.
  Action Store() {
    const Variable view = Use(Kind::kView);
    const Variable tile = Use(Kind::kTile);
    draft_.Line("store ", view.name, ", ", tile.name, ", [0], [4] update=add");
    return [=](Machine& m) {
      Array& buffer = m.buffers[m[view][0]];
      for (int i = 0; i < kLanes; ++i) buffer.Set({i}, buffer.Get({i}) + m[tile][i]);
    };
  }

  Action Element() {
    const Variable tile = Use(Kind::kTile);
    const int64_t at = random_.Below(kLanes);
    const Variable out = Define(Kind::kScalar, StrCat("element ", tile.name, ", [", at, ']'));
    return [=](Machine& m) { m[out] = {m[tile][at]}; };
  }

  Action Add() {
    const Variable a = Use(Kind::kTile);
    const Variable b = Use(Kind::kTile);
    const Variable out = Define(Kind::kTile, "add " + Names({a, b}));
    return [=](Machine& m) {
      for (int i = 0; i < kLanes; ++i) m[out][i] = m[a][i] + m[b][i];
    };
  }

  Action Alias() {
    const Variable tile = Use(Kind::kTile);
    const Variable out = Define(Kind::kTile, StrCat("reshape ", tile.name, " shape=[4]"));
    return [=](Machine& m) { m.Assign({out}, {tile}); };
  }

  Action Insert() {
    const Variable whole = Use(Kind::kTile);
    const Variable part = Use(Kind::kTile);
    const int64_t at = random_.Below(kLanes - 1);
    const Variable out =
        Define(Kind::kTile, StrCat("insert ", Names({whole, part}), ", [", at, "], [2]"));
    return [=](Machine& m) {
      m.Assign({out}, {whole});
      for (int i = 0; i < 2; ++i) m[out][at + i] = m[part][i];
    };
  }

  // The statements of a region, and a yield of `first_yield` and of values for `targets`.
  Action Region(const Variables& arguments, const Variables& targets,
                const std::string& first_yield = "") {
    const Variables outer = scope_;
    Enter(arguments);
    ++depth_;
    const Action body = Statements(random_.Below(6));
    --depth_;
    const Variables yields = UseLike(targets);
    if (!yields.empty()) draft_.Line("yield ", first_yield, Names(yields));
    scope_ = outer;
    return [=](Machine& m) {
      body(m);
      m.Assign(targets, yields);
    };
  }

  Action Loop() {
    const Variables results = NewResults();
    const Variables initial = UseLike(results);
    const Variables carried = NewLike(results);
    const int64_t trips = random_.Below(4);
    const std::string index = draft_.NewName();
    std::string next;
    if (random_.OneIn(2)) {
      draft_.Line(Names(results), " = for 0, ", trips, ", 1, [", Names(initial), "] { (", index,
                  ": index, ", Names(carried, true), ')');
    } else {
      const std::string tested = draft_.NewName();
      draft_.Line(draft_.NewName(), ", ", Names(results), " = while [0, ", Names(initial), "] { (",
                  tested, ": index, ", Names(NewLike(results), true), ')');
      draft_.Line("yield ", draft_.Let("compare ", tested, ", ", trips, " is=lt"));
      draft_.Line("} { (", index, ": index, ", Names(carried, true), ')');
      next = draft_.Let("add ", index, ", 1") + ", ";
    }
    const Action body = Region(carried, carried, next);
    draft_.Line("}");
    Enter(results);
    return [=](Machine& m) {
      m.Assign(carried, initial);
      for (int64_t i = 0; i < trips; ++i) body(m);
      m.Assign(results, carried);
    };
  }

  Action Branch() {
    constexpr uint32_t kHalf = 1U << 31;
    const Variables results = NewResults();
    const Variable tested = Use(Kind::kScalar);
    const std::string condition = draft_.Let("compare ", tested.name, ", u32(", kHalf, ") is=lt");
    draft_.Line(Names(results), " = if ", condition, " {");
    const Action if_true = Region({}, results);
    draft_.Line("} {");
    const Action if_false = Region({}, results);
    draft_.Line("}");
    Enter(results);
    return [=](Machine& m) { (m[tested][0] < kHalf ? if_true : if_false)(m); };
  }

  Action Launch() {
    if (in_launch_) return Store();
    in_launch_ = true;
    draft_.Line("launch 1 { (", draft_.NewName(), ": index)");
    Action body = Region({}, {});
    draft_.Line("}");
    in_launch_ = false;
    return body;
  }

  Action Statements(int64_t count) {
    std::vector<Action> actions(count);
    for (Action& action : actions) {
      const auto write =
          depth_ < 3 && random_.OneIn(3)
              ? random_.Pick({&Nest::Loop, &Nest::Loop, &Nest::Branch, &Nest::Launch})
              : random_.Pick({&Nest::Load, &Nest::Store, &Nest::Element, &Nest::Add, &Nest::Alias,
                              &Nest::Insert, &Nest::Insert});
      action = (this->*write)();
    }
    return [=](Machine& m) {
      for (const Action& action : actions) action(m);
    };
  }

  Random random_;
  Draft draft_;
  Variables scope_;
  int depth_ = 0;
  bool in_launch_ = false;
};

TEST(Control, RandomNestsMatchAModelThatCopiesEverything) {
  for (uint64_t seed = 0; seed < 500; ++seed) ASSERT_TRUE(Nest(seed).MatchesTheModel()) << seed;
}

}  // namespace
}  // namespace truetile::test
