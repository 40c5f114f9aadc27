#include "interp/chains/planner.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "interp/chains/draft.h"
#include "interp/exec/handlers.h"
#include "interp/tiles/layout.h"

namespace truetile::interp {
namespace {

// It guesses the strides that each tile will have. A wrong guess costs time and nothing else, since
// a chain checks its inputs.
class Planner {
 public:
  explicit Planner(const Kernel& kernel) : kernel_(kernel) {}

  void Plan(Routine& routine) {
    routine_ = &routine;
    for (Instr& instr : routine.code) {
      instr.run_chained = instr.run;
      if (!draft_.HasRoom()) Close();
      if (Fits(instr)) {
        Add(instr);
      } else {
        Close();
        NoteLayout(instr);
      }
    }
  }

 private:
  static bool OnlyViews(const Instr& instr) {
    const auto compute = instr.shortcut.compute;
    return compute == compute::Reshape || compute == compute::Bitcast ||
           compute == compute::Broadcast || compute == compute::Transpose ||
           instr.op->def->name == "extract";
  }

  TensorRef LayoutOf(ValueId value) const {
    const Type& type = kernel_.type(value);
    TensorRef layout = TensorRef::Dense(nullptr, type.dtype, type.shape);
    if (const auto noted = strides_.find(value); noted != strides_.end()) {
      layout.strides = noted->second;
    }
    return layout;
  }

  // A matrix that these ops give may have rows far apart, or be transposed.
  void NoteLayout(const Instr& instr) {
    if (instr.one_row.columns == 0) return;
    const std::string_view name = instr.op->def->name;
    const bool is_matrix = std::ranges::count(instr.shape, 1) + 1 < instr.shape.rank();
    if (!is_matrix || ChainDraft::IsSmall(instr.results[0].dtype, instr.shape)) return;
    if (name == "load" || name == "contract" || OnlyViews(instr)) {
      unguessable_.insert(instr.op->results[0]);
    }
  }

  // With kDynamic for each value that is no literal.
  Dims Literals(const ValueList& values) const {
    Dims numbers;
    for (const ValueId value : values) {
      const std::optional<Bits>& constant = kernel_.values[value].constant;
      numbers.push_back(constant ? static_cast<int64_t>(*constant) : kDynamic);
    }
    return numbers;
  }

  bool ExtractsFromInside(const Instr& instr) const {
    const Dims offsets = Literals(instr.op->operands[1]);
    if (Literals(instr.op->operands[2]) != instr.shape) return false;
    const Dims& whole = kernel_.type(instr.op->operands[0][0]).shape;
    for (int axis = 0; axis < whole.rank(); ++axis) {
      if (offsets[axis] < 0 || offsets[axis] > whole[axis] - instr.shape[axis]) return false;
    }
    return true;
  }

  static ValueList DataOf(const Instr& instr) {
    const auto& operands = instr.op->operands;
    if (instr.shortcut.compute == compute::Scatter)
      return {operands[0][0], operands[1][0], operands[2][0]};
    if (instr.shortcut.compute != compute::Elementwise) return operands[0];
    ValueList values;
    for (const ValueList& operand : operands) values.push_back(operand[0]);
    return values;
  }

  bool ReducesWholeLines(const Instr& instr) const {
    const int64_t length = kernel_.type(instr.op->operands[0][0]).shape[instr.op->get("axis")];
    return length > 0 && Literals(instr.op->operands[1]) == Dims{length};
  }

  static bool ScansRowsPlainly(const Instr& instr) {
    return instr.op->get("axis") == instr.shape.rank() - 1 && !instr.op->get<bool>("exclusive") &&
           !instr.op->get<bool>("reverse");
  }

  bool ScattersWholeLine(const Instr& instr) const {
    const Type& positions = kernel_.type(instr.op->operands[1][0]);
    return instr.update == Update::kReplace && instr.shape.rank() == 1 &&
           ByteSize(positions.dtype) == 4 && positions.shape.IsStatic() && positions.shape[0] > 0 &&
           Literals(instr.op->operands[3]) == positions.shape;
  }

  // Whether one step computes it.
  bool HasKernel(const Instr& instr) const {
    if (kernels_ == nullptr) return false;
    const auto compute = instr.shortcut.compute;
    if (compute == compute::Scatter) return ScattersWholeLine(instr);
    if (compute == compute::Scan) {
      return kernels_->scan[instr.op->get<Combiner>("by")][instr.results[0].dtype] != nullptr &&
             ScansRowsPlainly(instr);
    }
    if (compute != compute::Reduce && compute != compute::ArgReduce) {
      return instr.is_map() && instr.OneRowKernel(*kernels_);
    }
    const auto& by_dtype = compute == compute::Reduce
                               ? kernels_->reduce[instr.op->get<Combiner>("by")]
                               : kernels_->arg_reduce[instr.op->get<Extreme>("by")];
    return by_dtype[instr.operands[0][0].dtype] != nullptr && ReducesWholeLines(instr);
  }

  bool Fits(const Instr& instr) const {
    if (instr.op == nullptr || instr.run_measured != nullptr || instr.one_row.columns == 0 ||
        instr.results[0].kind != TypeKind::kTile) {
      return false;
    }
    const auto compute = instr.shortcut.compute;
    const bool computes = compute == compute::Concat || HasKernel(instr);
    if (!computes && !OnlyViews(instr)) return false;
    if (computes && !ChainDraft::IsSmall(instr.results[0].dtype, instr.shape)) return false;
    if (instr.op->def->name == "extract" && !ExtractsFromInside(instr)) return false;
    return std::ranges::all_of(DataOf(instr), [&](ValueId value) {
      if (kernel_.type(value).kind == TypeKind::kScalar) return compute == compute::Broadcast;
      if (unguessable_.contains(value)) return false;
      const TensorRef x = LayoutOf(value);
      const bool may_copy =
          computes || (compute == compute::Reshape && !ReshapedStrides(x, instr.shape));
      return !may_copy || ChainDraft::IsSmall(x.dtype, x.shape);
    });
  }

  Window WindowOf(ValueId value) {
    const Slot& slot = routine_->slots.at(value);
    if (slot.kind == TypeKind::kScalar) return draft_.TakeScalar(slot.reg, slot.dtype);
    const auto known = live_.find(slot.reg);
    if (known != live_.end()) return known->second.window;
    const Window input = draft_.Take(slot.reg, LayoutOf(value));
    return (live_[slot.reg] = {input, true}).window;
  }

  Window View(const Instr& instr, Window x) {
    const auto compute = instr.shortcut.compute;
    if (compute == compute::Bitcast) {
      x.dtype = instr.results[0].dtype;
    } else if (compute == compute::Broadcast) {
      BroadcastInPlace(x, instr.shape);
    } else if (compute == compute::Transpose) {
      TransposeInPlace(x, instr.op->dims("order"));
    } else if (compute == compute::Reshape) {
      const std::optional<Dims> strides = ReshapedStrides(x, instr.shape);
      if (!strides) x = draft_.Dense(x);
      x.strides = strides.value_or(instr.dense_strides);
      x.shape = instr.shape;
    } else {
      x = x.Part(Literals(instr.op->operands[1]), instr.shape);
    }
    return x;
  }

  Window Result(const Instr& instr, std::span<const Window> operands) {
    if (OnlyViews(instr)) return View(instr, operands[0]);
    const auto compute = instr.shortcut.compute;
    if (compute == compute::Concat) {
      return draft_.Concat(operands, instr.op->get("axis"), instr.shape);
    }
    if (compute == compute::Scatter) return draft_.Scatter(operands[0], operands[1], operands[2]);
    Step step{.from = operands.back().dtype, .to = instr.results[0].dtype};
    if (compute == compute::Reduce || compute == compute::Scan) {
      step.run = compute == compute::Reduce ? steps::Reduce : steps::Scan;
      step.combiner = instr.op->get<Combiner>("by");
      return draft_.Fold(step, operands[0], instr.op->get("axis"), instr.shape);
    }
    if (compute == compute::ArgReduce) {
      step.run = steps::ArgReduce;
      step.extreme = instr.op->get<Extreme>("by");
      return draft_.Fold(step, operands[0], instr.op->get("axis"), instr.shape);
    }
    constexpr std::array kByArity{steps::Map<1>, steps::Map<2>, steps::Map<3>};
    step.run = compute == compute::Cast ? steps::Cast : kByArity[operands.size() - 1];
    step.map_op = instr.shortcut.map_op;
    step.args = instr.one_row;
    return draft_.Map(step, operands);
  }

  void Add(Instr& instr) {
    if (length_++ == 0) first_ = &instr;
    work_ += instr.shape.Count();
    std::vector<Window> operands;
    for (const ValueId value : DataOf(instr)) operands.push_back(WindowOf(value));
    const Window result = Result(instr, operands);
    strides_[instr.op->results[0]] = result.strides;
    live_[instr.out] = {result, false};
    for (const Slot& slot : instr.dying) {
      const auto dead = live_.find(slot.reg);
      if (dead == live_.end()) continue;
      if (dead->second.is_input) draft_.Release(slot.reg);
      live_.erase(dead);
    }
  }

  void Close() {
    if (length_ == 0) return;
    for (const auto& [reg, tile] : std::exchange(live_, {})) {
      if (!tile.is_input) draft_.Give(reg, tile.window);
    }
    first_->run_chained = handlers::RunChain;
    first_->chain = &routine_->chains.emplace_back(
        std::exchange(draft_, {}).Finish(std::exchange(length_, 0), std::exchange(work_, 0)));
  }

  struct Live {
    Window window;
    bool is_input = false;
  };

  const Kernel& kernel_;
  const simd::Kernels* kernels_ = simd::FindKernels("best");
  std::unordered_map<ValueId, Dims> strides_;
  std::unordered_set<ValueId> unguessable_;
  Routine* routine_ = nullptr;
  // The chain so far.
  ChainDraft draft_;
  std::map<Reg, Live> live_;
  Instr* first_ = nullptr;
  int32_t length_ = 0;
  int64_t work_ = 0;
};

}  // namespace

void PlanChains(const Kernel& kernel, std::span<const std::unique_ptr<Routine>> routines) {
  Planner planner(kernel);
  for (const std::unique_ptr<Routine>& routine : routines) planner.Plan(*routine);
}

}  // namespace truetile::interp
