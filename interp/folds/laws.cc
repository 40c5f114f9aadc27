#include "interp/folds/laws.h"

#include <algorithm>

#include "interp/folds/gaps.h"
#include "semantics/text/text.h"

namespace truetile::interp {
namespace {

using Pieces = std::array<Piece, 3>;  // a, b and c, which are adjacent

struct Sides {
  Values left;
  Values right;
};

enum class Scope : uint8_t { kEveryFold, kCommutative, kRegions, kRegionScans };
enum class Subject : uint8_t { kSummary, kState, kOutput };

struct Law {
  std::string_view broken;
  std::string_view left;
  std::string_view right;
  Scope scope;
  Subject subject;
  int64_t pieces;
  Sides (*evaluate)(Algebra&, const Pieces&);
};

Piece Joined(const Pieces& p) { return {p[0].begin, p[1].end}; }

// Every run tries those of the region ops that take two pieces.
constexpr std::array<Law, 9> kLaws{{
    {"the identity is not neutral", "combine(identity, a)", "a", Scope::kEveryFold,
     Subject::kSummary, 1,
     [](Algebra& f, const Pieces& p) -> Sides {
       const Values a = f.Summarize(p[0]);
       return {f.Combine(f.identity(), a), a};
     }},
    {"the identity is not neutral", "combine(a, identity)", "a", Scope::kEveryFold,
     Subject::kSummary, 1,
     [](Algebra& f, const Pieces& p) -> Sides {
       const Values a = f.Summarize(p[0]);
       return {f.Combine(a, f.identity()), a};
     }},
    {"applying the identity changes a state", "apply(identity, state)", "state = apply(a, initial)",
     Scope::kRegionScans, Subject::kState, 1,
     [](Algebra& f, const Pieces& p) -> Sides {
       const Values state = f.Apply(f.Summarize(p[0]), f.initial());
       return {f.Apply(f.identity(), state), state};
     }},
    {"combine does not give the summary of the joined pieces", "summarize(a ++ b)", "combine(a, b)",
     Scope::kRegions, Subject::kSummary, 2,
     [](Algebra& f, const Pieces& p) -> Sides {
       return {f.Summarize(Joined(p)), f.Combine(f.Summarize(p[0]), f.Summarize(p[1]))};
     }},
    {"apply does not agree with combine", "apply(summarize(a ++ b), initial)",
     "apply(b, apply(a, initial))", Scope::kRegionScans, Subject::kState, 2,
     [](Algebra& f, const Pieces& p) -> Sides {
       return {f.Apply(f.Summarize(Joined(p)), f.initial()),
               f.Apply(f.Summarize(p[1]), f.Apply(f.Summarize(p[0]), f.initial()))};
     }},
    {"what emit gives for a piece depends on the piece after it",
     "a's part of emit(a ++ b, initial)", "emit(a, initial)", Scope::kRegionScans, Subject::kOutput,
     2,
     [](Algebra& f, const Pieces& p) -> Sides {
       return {f.PartOfOutputs(f.EmitFromStart(Joined(p)), {0, p[0].size()}),
               f.EmitFromStart(p[0])};
     }},
    {"apply does not give the state that emit needs", "b's part of emit(a ++ b, initial)",
     "emit(b, apply(a, initial))", Scope::kRegionScans, Subject::kOutput, 2,
     [](Algebra& f, const Pieces& p) -> Sides {
       return {f.PartOfOutputs(f.EmitFromStart(Joined(p)), {p[0].size(), Joined(p).size()}),
               f.Emit(p[1], f.Apply(f.Summarize(p[0]), f.initial()))};
     }},
    {"combine is not commutative", "combine(a, b)", "combine(b, a)", Scope::kCommutative,
     Subject::kSummary, 2,
     [](Algebra& f, const Pieces& p) -> Sides {
       const Values a = f.Summarize(p[0]);
       const Values b = f.Summarize(p[1]);
       return {f.Combine(a, b), f.Combine(b, a)};
     }},
    {"combine is not associative", "combine(combine(a, b), c)", "combine(a, combine(b, c))",
     Scope::kEveryFold, Subject::kSummary, 3,
     [](Algebra& f, const Pieces& p) -> Sides {
       const Values a = f.Summarize(p[0]);
       const Values b = f.Summarize(p[1]);
       const Values c = f.Summarize(p[2]);
       return {f.Combine(f.Combine(a, b), c), f.Combine(a, f.Combine(b, c))};
     }},
}};

// Unequal pieces, since equal ones hide a combine that ignores their weights.
Pieces Cut(const Piece& window, int64_t count) {
  const int64_t step = std::max<int64_t>(window.size() * 3 / 4 / count, 1);
  Pieces pieces;
  for (int64_t i = 0; i < count; ++i)
    pieces[i] = {window.begin + (i * step), window.begin + ((i + 1) * step)};
  pieces[count - 1].end = window.end;
  return pieces;
}

std::string Show(const Tile& tile, const Dims& at) {
  return PrintElement(tile.values.dtype, tile.values.Get(at));
}

class Examiner {
 public:
  Examiner(const Instr& instr, Task& task, Algebra& algebra)
      : instr_(instr),
        op_(*instr.op),
        task_(task),
        algebra_(algebra),
        slack_(SlackOf(task.program().kernel(), op_)) {}

  bool Covers(const Law& law) const {
    if (law.scope == Scope::kCommutative)
      return op_.def->name == "fold" && op_.get<bool>("commutative");
    if (law.scope == Scope::kRegions) return !algebra_.is_over_elements();
    return law.scope == Scope::kEveryFold || algebra_.has_state();
  }

  // The cuts that every run tries. One cut of the whole hides a fault that needs the greater value
  // on a certain side, as a missing rescale does. A run of neighbours hides it only if sorted.
  bool FailsSample(const Law& law) {
    constexpr int64_t kPairsAtEachEnd = 4;
    const int64_t pairs = law.subject == Subject::kOutput ? 0 : algebra_.whole().size() - 1;
    for (int64_t i = 0; i < pairs; ++i) {
      if (i == kPairsAtEachEnd) i = std::max(i, pairs - kPairsAtEachEnd);
      if (Try(law, Cut({i, i + 2}, 2))) return true;
    }
    return Try(law, Cut(algebra_.whole(), 2)).has_value();
  }

  // Tries windows of 1, 2, 3, 5, 9, ... elements and then the whole, the short ones everywhere.
  void Search(const std::vector<const Law*>& laws) {
    const int64_t length = algebra_.whole().size();
    for (int64_t size = 1;; size = std::min(std::max(size + 1, (2 * size) - 1), length)) {
      for (const Law* const law : laws) {
        for (int64_t begin = 0; size >= law->pieces && begin + size <= length;
             begin += size <= 3 ? 1 : size) {
          if (auto finding = Try(*law, Cut({begin, begin + size}, law->pieces)))
            task_.Fail(instr_, std::move(*finding));
        }
      }
      if (size >= length) return;
    }
  }

 private:
  // The law's sides in an f64 twin, whose data is nudged by this many steps.
  std::optional<Sides> WideSides(const Law& law, const Pieces& pieces, int steps) {
    std::optional<Algebra>& twin = twins_[steps];
    if (!twin) {
      twin.emplace(instr_, task_, task_.program().Widened());
      Values data = twin->sources();  // a copy shares the elements
      data.insert(data.end(), twin->initial().begin(), twin->initial().end());
      Nudge(data, steps);
    }
    try {
      return law.evaluate(*twin, pieces);
    } catch (const KernelFault&) {
      return std::nullopt;  // the program as written has no such fault, so this proves nothing
    }
  }

  std::optional<Finding> Try(const Law& law, const Pieces& pieces) {
    const Sides sides = law.evaluate(algebra_, pieces);
    const std::vector<Gap> gaps = FindGaps(sides.left, sides.right, slack_);
    const std::optional<Sides> wide = gaps.empty() ? std::nullopt : WideSides(law, pieces, 0);
    if (!wide) return std::nullopt;
    const std::vector<Gap> lasting = LastingGaps(gaps, FindGaps(wide->left, wide->right, slack_));
    if (lasting.empty()) return std::nullopt;
    // Terms that cancel beyond f64's reach leave a gap too, but one that a nudge outweighs. Both
    // trials are nudged, so that an exact tie that the first step breaks moves nothing.
    const std::optional<Sides> once = WideSides(law, pieces, 1);
    const std::optional<Sides> twice = WideSides(law, pieces, 2);
    for (const Gap& gap : lasting) {
      const bool is_noise = once && twice &&
                            (MovesAcross(gap, once->left, twice->left) ||
                             MovesAcross(gap, once->right, twice->right));
      if (!is_noise) return Describe(law, pieces, sides, gap);
    }
    return std::nullopt;
  }

  std::string NameOf(Subject subject, size_t component) const {
    const Region& combine = op_.regions[algebra_.is_over_elements() ? 0 : 1];
    const ValueId value = subject == Subject::kSummary ? combine.arguments[component]
                          : subject == Subject::kState
                              ? op_.regions[2].arguments[algebra_.identity().size() + component]
                              : op_.results[component];
    const std::string& name = task_.program().kernel().values[value].name;
    return name.empty() ? StrCat("component ", component) : name;
  }

  // The components that line up with the element `at` of one of them.
  std::string ShowSummary(const Values& summary, const Gap& gap, const Dims& at) const {
    std::string text;
    for (size_t i = 0; i < summary.size(); ++i) {
      const Dims& shape = summary[i].values.shape;
      if (shape.rank() > 0 && shape != summary[gap.component].values.shape) continue;
      text += StrCat(text.empty() ? "" : ", ",
                     summary.size() > 1 ? NameOf(Subject::kSummary, i) + " = " : "",
                     Show(summary[i], at));
    }
    return text;
  }

  Finding Describe(const Law& law, const Pieces& pieces, const Sides& sides, const Gap& gap) {
    const Tile& left = sides.left[gap.component];
    const Dims at = Unflatten(gap.element, left.values.shape);
    std::string place =
        sides.left.size() > 1 ? "in " + NameOf(law.subject, gap.component) + ", " : "";
    if (at.rank() > 0) place += StrCat("at ", at, ", ");
    Finding finding{.code = codes::kBrokenLaw,
                    .message = std::string(law.broken),
                    .notes = {{StrCat(place, law.left, " gives ", Show(left, at), ", but ",
                                      law.right, " gives ", Show(sides.right[gap.component], at))}},
                    .help =
                        "a backend may group and cut the elements as it likes; for a strict "
                        "recurrence, use a loop"};
    const int64_t length = algebra_.whole().size();
    for (int64_t i = 0; i < law.pieces; ++i) {
      const Piece& piece = pieces[i];
      const int64_t first = algebra_.is_reversed() ? length - piece.end : piece.begin;
      std::string text =
          StrCat(static_cast<char>('a' + i), " is ",
                 piece.size() == 1 ? StrCat("element ", first)
                                   : StrCat("elements ", first, ':', first + piece.size()),
                 " of axis ", op_.get("axis"));
      if (law.subject == Subject::kSummary)
        text += ", which gives " + ShowSummary(algebra_.Summarize(piece), gap, at);
      finding.notes.push_back({text});
    }
    return finding;
  }

  const Instr& instr_;
  const Op& op_;
  Task& task_;
  Algebra& algebra_;
  double slack_;
  std::array<std::optional<Algebra>, 3> twins_;
};

}  // namespace

void CheckLaws(const Instr& instr, Task& task, Algebra& algebra) {
  const bool checks_all = task.worker().checks_laws();
  if (!checks_all && (algebra.is_over_elements() || algebra.whole().size() < 2)) return;
  algebra.BeginTrials();
  Examiner examiner(instr, task, algebra);
  std::vector<const Law*> laws;
  for (const Law& law : kLaws) {
    if (!examiner.Covers(law)) continue;
    if (checks_all || (law.pieces == 2 && examiner.FailsSample(law))) laws.push_back(&law);
  }
  examiner.Search(laws);
}

}  // namespace truetile::interp
