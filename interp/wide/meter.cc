#include "interp/wide/meter.h"

#include <algorithm>

#include "interp/exec/task.h"
#include "interp/tiles/layout.h"
#include "interp/wide/formats.h"

namespace truetile::interp::wide {
namespace {

bool ComputePlainly(const TileCall& call) {
  std::vector<Plane> in(call.input_count);
  for (size_t i = 0; i < in.size(); ++i) in[i] = MakeDense(call.in(i), call.pool);
  const int64_t count = call.indices.rank() > 0 ? call.indices[0] : 0;
  FindPlainOp(call.op)({call.op, in, count, call.NewOutput()});
  call.monitor.Advance(count * call.shape.Count());
  return true;
}

const Instr* ComputeScalarPlainly(const Instr& instr, Task& task) {
  std::vector<Plane> in;
  Origin origin = kDefined;
  for (const std::vector<Slot>& slots : instr.operands) {
    in.push_back(task.Get(slots[0]).values);
    origin = std::max(origin, task.scalar(slots[0].reg).origin);
  }
  const Plane out = Plane::New(DType::kF64, {}, task.pool());
  const PlainOp plain = FindPlainOp(*instr.op);
  plain({*instr.op, in, 0, out});
  task.scalar(instr.out) = {origin == kDefined ? out.Get({}) : 0, origin};
  return instr.next();
}

// An op's float operands, rounded to the precision of their own dtypes.
struct Operands {
  std::vector<Plane> planes;
  int64_t count = 0;
  bool are_exact = true;
  // Where an operand is already beyond its dtype's range. Empty if that is nowhere.
  std::vector<bool> out_of_range;

  void Add(const Plane& wide, const Grid& grid, Pool& pool) {
    const std::span<double> elements = Doubles(planes.emplace_back(DenseCopy(wide, pool)));
    for (size_t i = 0; i < elements.size(); ++i) {
      const double x = elements[i];
      elements[i] = grid.Shorten(x);
      are_exact = are_exact && (elements[i] == x || std::isnan(x));
      if (!grid.IsOutOfRange(x)) continue;
      out_of_range.resize(std::max(out_of_range.size(), elements.size()));
      out_of_range[i] = true;
    }
  }
};

void Record(Loss& loss, const Grid& grid, double narrow, double wide) {
  // Rounding the operands costs a sound op a few ULP. The smallest dtypes have fewer to spare.
  constexpr int kMostHarmlessBits = 4;
  const int harmless_bits = std::clamp(grid.fraction_bits() - 1, 0, kMostHarmlessBits);
  const double ulps = grid.Ulps(narrow, wide);
  ++loss.elements;
  if (ulps <= 1 << harmless_bits) return;
  ++loss.inaccurate;
  loss.out_of_range += int{grid.IsOutOfRange(wide)};
  loss.lost += std::min(std::log2(ulps) / grid.fraction_bits(), 1.0);
  if (ulps <= loss.worst_ulps) return;
  loss.worst_ulps = ulps;
  loss.worst_narrow = narrow;
  loss.worst_wide = wide;
}

}  // namespace

Meter::Site Meter::Plan(const Instr& instr) const {
  const Op& op = *instr.op;
  if (op.def->reference == nullptr || !IsFloat(instr.results[0].dtype)) return {};
  const bool is_cast = op.def->name == "cast";
  // The twin adds casts around each op that depends on an encoding.
  if (is_cast && std::max(op.operands[0][0], op.results[0]) >= std::ssize(narrow_.values))
    return {.treatment = Treatment::kConversion};
  Site site{.treatment = Treatment::kMeasured, .plain = FindPlainOp(op), .quick = instr};
  if (site.plain == nullptr) return {};
  site.loss = {op.def->name, op.location, narrow_.type(op.results[0]).dtype};
  site.quick.dying.clear();
  if (!IsFloat(instr.operands[0][0].dtype)) {
    site.plain = nullptr;
  } else if (instr.results[0].kind == TypeKind::kScalar) {
    site.quick.run = ComputeScalarPlainly;
  } else {
    site.quick.shortcut = {ComputePlainly};
  }
  return site;
}

const Instr* Meter::Step(const Instr& instr, Task& task) {
  if (instr.op == nullptr) return instr.run(instr, task);
  if (sites_.size() <= instr.origin) sites_.resize(instr.origin + 1);
  if (!sites_[instr.origin]) sites_[instr.origin] = std::make_unique<Site>(Plan(instr));
  Site& site = *sites_[instr.origin];
  if (site.treatment == Treatment::kAsItIs) return instr.run(instr, task);
  if (site.treatment == Treatment::kMeasured) {
    Measure(site, task);
  } else {
    const Tile from = task.Get(instr.operands[0][0]);
    const Plane to = Plane::New(instr.results[0].dtype, from.values.shape, task.pool());
    Convert(to, from.values);
    task.Set(instr.results[0], {to, from.origins});
  }
  return task.Done(instr);
}

void Meter::Measure(Site& site, Task& task) const {
  const Instr& instr = site.quick;
  const Op& op = *instr.op;
  instr.run(instr, task);
  if (site.loss.dtype == DType::kF64) return;

  Operands operands;
  for (size_t i = 0; site.plain != nullptr && i < instr.operands.size(); ++i) {
    if (op.def->operands[i].role == Role::kIndex) {
      operands.count = task.Index(instr, instr.operands[i][0].reg);
    } else if (!instr.operands[i].empty()) {
      operands.Add(task.Get(instr.operands[i][0]).values,
                   Grid(narrow_.type(op.operands[i][0]).dtype), task.pool());
    }
  }
  const Tile result = task.Get(instr.results[0]);
  const Plane wide = MakeDense(result.values, task.pool());
  Plane local = wide;
  if (!operands.are_exact) {
    local = Plane::New(DType::kF64, wide.shape, task.pool());
    site.plain({op, operands.planes, operands.count, local});
  }

  const Grid grid(site.loss.dtype);
  const Plane origins = result.origins ? MakeDense(result.origins, task.pool()) : Plane();
  const std::span<const double> locals = Doubles(local);
  const std::span<const double> wides = Doubles(wide);
  for (size_t i = 0; i < wides.size(); ++i) {
    if (origins && reinterpret_cast<const Origin*>(origins.data)[i] != kDefined) continue;
    // Only the op that first leaves the range is blamed for that.
    const bool inherits =
        !operands.out_of_range.empty() && (op.def->element == nullptr || operands.out_of_range[i]);
    Record(site.loss, grid, inherits ? grid.Shorten(locals[i]) : grid.Fit(locals[i]), wides[i]);
  }
}

std::vector<Loss> Meter::Losses() const {
  std::vector<Loss> losses;
  for (const std::unique_ptr<Site>& site : sites_) {
    if (site && site->loss.elements > 0) losses.push_back(site->loss);
  }
  return losses;
}

}  // namespace truetile::interp::wide
