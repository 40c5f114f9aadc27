// Handlers for the ops that combine with the author's functions.
#include "interp/exec/handlers.h"

#include "interp/exec/stepper.h"
#include "interp/folds/laws.h"
#include "interp/tiles/layout.h"
#include "interp/tiles/origins.h"

namespace truetile::interp::handlers {
namespace {

// The whole, unless a stepper cuts it.
std::vector<Piece> Pieces(const Instr& instr, Task& task, const Algebra& algebra) {
  const int64_t length = algebra.whole().end;
  Stepper* const stepper = task.worker().stepper();
  const int64_t size = stepper != nullptr ? stepper->PieceSize(instr, length) : length;
  std::vector<Piece> pieces;
  for (int64_t i = 0; i < length; i += size) pieces.push_back({i, std::min(i + size, length)});
  return pieces;
}

Values Fold(const Instr& instr, Task& task, Algebra& algebra) {
  Values total = algebra.identity();
  for (const Piece& piece : Pieces(instr, task, algebra)) {
    Values part = algebra.identity();
    for (int64_t i = piece.begin; i < piece.end; ++i) algebra.Absorb(part, i);
    total = piece.begin == 0 ? std::move(part) : algebra.Combine(total, part);
  }
  return total;
}

// Writes a tile as one position of the first axis of `lines`.
void SetLine(Tile& lines, int64_t position, Tile line, Pool& pool) {
  const Dims& shape = lines.values.shape;
  BroadcastInPlace(line.values, shape.With(0, 1));
  if (line.origins) BroadcastInPlace(line.origins, shape.With(0, 1));
  Embed(lines, line, Dims::Filled(shape.rank(), 0).With(0, position), pool);
}

Values FoldScan(const Instr& instr, Task& task, Algebra& algebra) {
  const bool exclusive = instr.op->get<bool>("exclusive");
  const int64_t length = algebra.whole().end;
  Values prefixes;
  for (const Tile& source : algebra.sources()) {
    prefixes.push_back({Plane::New(source.values.dtype, source.values.shape, task.pool())});
  }
  Values total = algebra.identity();
  for (const Piece& piece : Pieces(instr, task, algebra)) {
    const Values before = total;
    Values apart = algebra.identity();
    Values& within = piece.begin == 0 ? total : apart;
    for (int64_t i = piece.begin; i < piece.end; ++i) {
      if (const int64_t taken = i - int{exclusive}; taken >= 0) {
        algebra.Absorb(within, taken);
        if (piece.begin > 0) total = algebra.Combine(before, within);
      }
      for (size_t part = 0; part < total.size(); ++part) {
        SetLine(prefixes[part], algebra.is_reversed() ? length - 1 - i : i, total[part],
                task.pool());
      }
    }
  }
  for (Tile& prefix : prefixes) {
    for (int64_t axis = 0; axis < instr.op->get("axis"); ++axis) {
      prefix = {SwapAxes(prefix.values, axis, axis + 1), SwapAxes(prefix.origins, axis, axis + 1)};
    }
  }
  return prefixes;
}

Values RegionFold(const Instr& instr, Task& task, Algebra& algebra) {
  Values total = algebra.identity();
  for (const Piece& piece : Pieces(instr, task, algebra)) {
    Values summary = algebra.Summarize(piece);
    total = piece.begin == 0 ? std::move(summary) : algebra.Combine(total, summary);
  }
  return total;
}

// With empty sources emit still runs, since only it knows the outputs' other extents.
Values RegionScan(const Instr& instr, Task& task, Algebra& algebra) {
  Values results = algebra.EmitFromStart(algebra.whole());
  Values state = algebra.initial();
  for (const Piece& piece : Pieces(instr, task, algebra)) {
    if (piece.begin > 0) {
      const Values parts = algebra.Emit(piece, state);
      for (size_t i = 0; i < parts.size(); ++i) {
        const Dims start = Dims::Filled(parts[i].values.rank(), 0);
        Embed(results[i], parts[i], start.With(instr.op->dims("axes")[i], piece.begin),
              task.pool());
      }
    }
    state = algebra.Apply(algebra.Summarize(piece), state);
  }
  results.insert(results.end(), state.begin(), state.end());
  return results;
}

template <Values (*Compute)(const Instr&, Task&, Algebra&)>
const Instr* Run(const Instr& instr, Task& task) {
  Algebra algebra(instr, task, task.program());
  const Values results = Compute(instr, task, algebra);
  if (!task.is_trial() && RunsChecks(task.worker().stepper())) CheckLaws(instr, task, algebra);
  for (size_t i = 0; i < results.size(); ++i) task.Set(instr.results[i], results[i]);
  return instr.next();
}

}  // namespace

Handler ForFold(const Op& op) {
  const std::string_view name = op.def->name;
  if (name == "fold") return Run<Fold>;
  if (name == "fold.scan") return Run<FoldScan>;
  return name == "region.fold" ? Run<RegionFold> : Run<RegionScan>;
}

}  // namespace truetile::interp::handlers
