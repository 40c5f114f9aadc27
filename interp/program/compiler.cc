// Flattens structured IR into jumps, and gives each value a register.
#include <algorithm>
#include <unordered_map>

#include "interp/chains/planner.h"
#include "interp/exec/handlers.h"
#include "interp/program/analysis.h"
#include "interp/program/claims.h"
#include "interp/program/program.h"

namespace truetile::interp {

// What is known of the whole kernel before any of it is compiled.
struct Analyses {
  explicit Analyses(const Kernel& kernel)
      : lifetimes(kernel),
        lineage(kernel),
        finite(FiniteValues(kernel)),
        claims(FindClaims(kernel, lineage)) {}

  Lifetimes lifetimes;
  Lineage lineage;
  ValueSet finite;
  Claims claims;
};

class Compiler {
 public:
  Compiler(Program& program, const Analyses& analyses)
      : program_(program),
        kernel_(program.kernel_),
        known_(analyses),
        routine_(*program.routines_.emplace_back(std::make_unique<Routine>())) {}

  void CompileEntry() {
    const ValueSet written = known_.lineage.WrittenIn(kernel_.body);
    for (const Parameter& parameter : kernel_.parameters) {
      const Slot slot = SlotOf(parameter.value);
      routine_.captures.push_back({slot, slot.reg, written.contains(parameter.value)});
    }
    CompileOps(kernel_.body);
    Add(handlers::Finish);
  }

 private:
  Slot NewSlot(const Type& type) {
    if (type.kind == TypeKind::kView) return {type.kind, type.dtype, routine_.views++};
    if (type.kind != TypeKind::kScalar) return {TypeKind::kTile, type.dtype, routine_.tiles++};
    routine_.scalars.emplace_back();
    return {type.kind, type.dtype, static_cast<Reg>(routine_.scalars.size() - 1)};
  }

  Slot SlotOf(ValueId id) {
    if (const auto known = slots_.find(id); known != slots_.end()) return known->second;
    const Value& value = kernel_.values[id];
    const Slot slot = slots_[id] = NewSlot(value.type);
    if (value.constant) routine_.scalars[slot.reg].bits = *value.constant;
    return slot;
  }

  std::vector<Slot> SlotsOf(const ValueList& values) {
    std::vector<Slot> slots;
    slots.reserve(values.size());
    for (const ValueId value : values) slots.push_back(SlotOf(value));
    return slots;
  }

  int32_t Here() const { return static_cast<int32_t>(routine_.code.size()); }
  Instr& Add(Handler handler) { return routine_.code.emplace_back(Instr{.run = handler}); }
  void Link(int32_t from, int32_t to) { routine_.code[from].jump = to - from; }

  Instr& Add(Handler handler, const Op& op) {
    Instr& instr = Add(handler);
    instr.op = &op;
    instr.depth = depth_;
    program_.ops_.push_back(&op);
    instr.origin = static_cast<Origin>(program_.ops_.size());
    for (const ValueList& values : op.operands) {
      const size_t i = instr.operands.size();
      instr.operands.push_back(SlotsOf(values));
      if (i < instr.in.size() && !values.empty()) instr.in[i] = instr.operands[i][0].reg;
    }
    instr.results = SlotsOf(op.results);
    if (!op.results.empty()) {
      instr.out = instr.results[0].reg;
      instr.shape = kernel_.type(op.results[0]).shape;
    }
    return instr;
  }

  static bool Holds(const std::vector<Slot>& slots, const Slot& slot) {
    return std::ranges::any_of(
        slots, [&](const Slot& other) { return other.kind == slot.kind && other.reg == slot.reg; });
  }

  void Release(std::vector<Slot> slots) {
    if (!slots.empty()) Add(handlers::Release).dying = std::move(slots);
  }

  void Move(const Slot& from, const Slot& to) {
    Instr& move = Add(handlers::Move(from.kind));
    move.in[0] = from.reg;
    move.out = to.reg;
  }

  // Moves all at once, so a source that is also a target is saved first.
  void MoveAll(const ValueList& values, const std::vector<Slot>& targets, const ValueList& dying) {
    std::vector<Slot> sources = SlotsOf(values);
    std::vector<Slot> released = SlotsOf(dying);
    std::erase_if(released, [&](const Slot& slot) { return Holds(targets, slot); });
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i].reg == targets[i].reg || !Holds(targets, sources[i])) continue;
      const Slot saved = NewSlot(kernel_.type(values[i]));
      Move(std::exchange(sources[i], saved), saved);
      if (saved.kind != TypeKind::kScalar) released.push_back(saved);
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      if (sources[i].reg != targets[i].reg) Move(sources[i], targets[i]);
    }
    Release(std::move(released));
  }

  void CompileOps(const Region& region) {
    Release(SlotsOf(known_.lifetimes.AtStart(region)));
    for (const Op& op : region.ops) Compile(op);
  }

  void CompileYielding(const Region& region, const Op& op) {
    CompileOps(region);
    MoveAll(region.yields, SlotsOf(op.results), known_.lifetimes.AfterYield(region));
  }

  // The carried values, the regions' arguments and the results share registers.
  void EnterLoop(const Op& op) {
    const std::vector<Slot> carried = SlotsOf(op.results);
    for (const Region& region : op.regions) {
      const size_t first = region.arguments.size() - carried.size();
      for (size_t i = 0; i < carried.size(); ++i) slots_[region.arguments[first + i]] = carried[i];
    }
    MoveAll(op.operands.back(), carried, known_.lifetimes.OnEntering(op));
  }

  // `bounds` are the start, the stop and the step.
  template <class Body>
  void CompileCounting(const Op& op, const std::array<Reg, 3>& bounds, Body compile_body) {
    const Reg index = SlotOf(op.regions[0].arguments[0]).reg;
    const Reg trips = NewSlot({}).reg;
    const int32_t begin = Here();
    Instr& first = Add(handlers::BeginFor, op);
    first.in = bounds;
    first.out = index;
    first.results = {{TypeKind::kScalar, DType::kIndex, trips}};
    compile_body();
    Add(handlers::ContinueFor).in = {index, bounds[2], trips};
    Link(Here() - 1, begin + 1);
    Link(begin, Here());
  }

  Reg RegOf(const Op& op, size_t operand) { return SlotOf(op.operands[operand][0]).reg; }

  Reg Literal(Bits index) {
    const Reg reg = NewSlot({}).reg;
    routine_.scalars[reg].bits = index;
    return reg;
  }

  void CompileFor(const Op& op) {
    EnterLoop(op);
    std::optional<int32_t> exit;
    CompileCounting(op, {RegOf(op, 0), RegOf(op, 1), RegOf(op, 2)}, [&] {
      if (const Op* const guard = LoopGuard(op)) exit = AddBranch(*guard, guard->operands[0][0]);
      CompileYielding(op.regions[0], op);
    });
    if (exit) Link(*exit, Here());
  }

  void CompileParallel(const Op& op) {
    Add(handlers::Mark(Sync::kFork));
    ++depth_;
    CompileCounting(op, {Literal(0), RegOf(op, 0), Literal(1)}, [&] {
      Add(handlers::Mark(Sync::kNextPoint));
      CompileOps(op.regions[0]);
    });
    --depth_;
    Add(handlers::Mark(Sync::kJoin));
  }

  // Jumps, once linked, unless the condition is true.
  int32_t AddBranch(const Op& op, ValueId condition) {
    const Reg reg = SlotOf(condition).reg;
    Add(handlers::Branch, op).in[0] = reg;
    return Here() - 1;
  }

  void CompileWhile(const Op& op) {
    EnterLoop(op);
    const int32_t test = Here();
    CompileOps(op.regions[0]);
    const int32_t branch = AddBranch(op, op.regions[0].yields[0]);
    CompileYielding(op.regions[1], op);
    Add(handlers::Repeat);
    Link(Here() - 1, test);
    Link(branch, Here());
  }

  void CompileIf(const Op& op) {
    const int32_t branch = AddBranch(op, op.operands[0][0]);
    CompileYielding(op.regions[0], op);
    const int32_t skip = Here();
    Add(handlers::Jump);
    Link(branch, Here());
    CompileYielding(op.regions[1], op);
    Link(skip, Here());
  }

  Routine& CompileRoutine(const Op& op, const Region& region) {
    Compiler inner(program_, known_);
    inner.depth_ = int{op.def->name == "launch"};
    Routine& body = inner.routine_;
    body.arguments = inner.SlotsOf(region.arguments);
    const ValueSet written = known_.lineage.WrittenIn(region);
    const ValueSet read = known_.lineage.ReadIn(region);
    std::map<ValueId, Claim> claims;
    if (const auto own = known_.claims.find(&op); own != known_.claims.end()) claims = own->second;
    for (const ValueId value : FreeValues(kernel_, op)) claims.emplace(value, Claim::kNone);
    for (const auto& [value, claim] : claims) {
      body.captures.push_back({SlotOf(value), inner.SlotOf(value).reg, written.contains(value),
                               read.contains(value), claim});
    }
    inner.CompileOps(region);
    inner.Add(handlers::Finish);
    body.yields = inner.SlotsOf(region.yields);
    return body;
  }

  void CompileLaunch(const Op& op) {
    Routine& body = CompileRoutine(op, op.regions[0]);
    body.is_dispatch = op.def->name == "dispatch";
    body.op = &op;
    if (!body.is_dispatch) {
      body.name = op.text("name");
      body.edges = op.get<Edges>("edges");
      body.is_serial = !MayRunAhead(kernel_, op.regions[0]);
    }
    if (body.is_dispatch || body.edges != Edges::kAll) program_.needs_task_checks_ = true;
    Add(body.is_dispatch ? handlers::Dispatch : handlers::Launch, op).body = &body;
  }

  void CompileFold(const Op& op) {
    std::vector<const Routine*> callees;
    callees.reserve(op.regions.size());
    for (const Region& region : op.regions) callees.push_back(&CompileRoutine(op, region));
    Add(handlers::ForFold(op), op).first_callee = program_.callees_.size();
    program_.callees_.insert(program_.callees_.end(), callees.begin(), callees.end());
  }

  // The ops that take scalars as data, broadcast and random, take them first.
  void ReserveSpareTiles(Instr& instr) {
    instr.spare_tiles = routine_.tiles;
    for (size_t i = 0; i < instr.operands.size(); ++i) {
      const Role role = instr.op->def->operands[i].role;
      if (role == Role::kIndex || role == Role::kExtents) continue;
      for (const Slot& slot : instr.operands[i]) {
        if (slot.kind == TypeKind::kScalar)
          instr.dying.push_back(NewSlot(Type::Tile(slot.dtype, {})));
      }
    }
  }

  void Compile(const Op& op) {
    const ValueList& dying = known_.lifetimes.After(op);
    const std::string_view name = op.def->name;
    if (op.regions.empty()) {
      Instr& instr = Add(nullptr, op);
      instr.dying = SlotsOf(dying);
      instr.consumes_first = name == "insert" && instr.in[0] != instr.in[1] &&
                             Holds(instr.dying, instr.operands[0][0]);
      instr.is_lost_update = name == "insert" && known_.lineage.IsLostUpdate(op);
      if (name == "mul") {
        instr.is_finite = {known_.finite.contains(op.operands[0][0]),
                           known_.finite.contains(op.operands[1][0])};
      }
      handlers::Choose(kernel_, instr);
      if (instr.is_cached) program_.needs_task_checks_ = true;
      if (op.def->reference != nullptr && instr.results[0].kind == TypeKind::kTile) {
        ReserveSpareTiles(instr);
      }
      routine_.may_wait =
          routine_.may_wait || name == "barrier" || name == "wait" || name == "host.call";
      routine_.may_signal = routine_.may_signal || name == "store.signal";
      return;
    }
    if (name == "for") CompileFor(op);
    if (name == "while") CompileWhile(op);
    if (name == "if") CompileIf(op);
    if (name == "parallel") CompileParallel(op);
    if (name.starts_with("fold") || name.starts_with("region.")) CompileFold(op);
    if (name == "launch" || name == "dispatch") CompileLaunch(op);
    Release(SlotsOf(dying));
  }

  Program& program_;
  const Kernel& kernel_;
  const Analyses& known_;
  Routine& routine_;
  std::unordered_map<ValueId, Slot>& slots_ = routine_.slots;
  int depth_ = 0;
};

Program::Program(Kernel kernel) : kernel_(std::move(kernel)) {
  const Analyses analyses(kernel_);
  Compiler(*this, analyses).CompileEntry();
  PlanChains(kernel_, routines_);
  for (Origin origin = 1; origin <= ops_.size(); ++origin) {
    if (!op(origin).def->name.starts_with("load")) continue;
    for (const ValueId view : analyses.lineage.Ancestry(op(origin).operands[0]))
      last_load_[view] = origin;
  }
}

}  // namespace truetile::interp
