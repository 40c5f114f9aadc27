#include "interp/program/analysis.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "semantics/ir/op_def.h"
#include "semantics/numbers/rounding.h"

namespace truetile::interp {

ValueSet FreeValues(const Kernel& kernel, const Op& op) {
  ValueList used;
  ValueList defined;
  const auto use = [&](const ValueList& values) {
    std::ranges::copy_if(values, std::back_inserter(used),
                         [&](ValueId value) { return !kernel.values[value].constant; });
  };
  const auto visit_regions = [&](const Op& holder) {
    for (const Region& region : holder.regions) {
      use(region.yields);
      defined.insert(defined.end(), region.arguments.begin(), region.arguments.end());
    }
  };
  visit_regions(op);
  for (const Region& region : op.regions) {
    Walk(region, [&](const Op& inner) {
      std::ranges::for_each(inner.operands, use);
      defined.insert(defined.end(), inner.results.begin(), inner.results.end());
      visit_regions(inner);
    });
  }
  std::ranges::sort(defined);
  std::erase_if(used, [&](ValueId value) { return std::ranges::binary_search(defined, value); });
  return {used.begin(), used.end()};
}

const Op* LoopGuard(const Op& loop) {
  const Region& body = loop.regions[0];
  if (body.ops.size() != 1 || body.ops[0].def->name != "if") return nullptr;
  const Op& guard = body.ops[0];
  const Region& otherwise = guard.regions[1];
  ValueList kept = body.yields;
  for (size_t i = 0; i < guard.results.size(); ++i)
    std::ranges::replace(kept, guard.results[i], otherwise.yields[i]);
  const bool is_idle =
      otherwise.ops.empty() && std::equal(kept.begin(), kept.end(), body.arguments.begin() + 1);
  return is_idle ? &guard : nullptr;
}

bool MayRunAhead(const Kernel& kernel, const Region& block) {
  constexpr int64_t kMostBytes = 1 << 20;
  bool may = true;
  bool allocates = false;
  bool has_points = false;
  int64_t bytes = 0;
  Walk(block, [&](const Op& op) {
    may = may && op.def->name != "atomic";
    has_points = has_points || op.def->name == "parallel";
    if (op.def->name != "alloc") return;
    allocates = true;
    const Type& type = kernel.type(op.results[0]);
    may = may && type.shape.IsStatic() && type.shape.Count() <= kMostBytes;
    if (may) bytes += type.shape.Count() * ByteSize(type.dtype);
  });
  return may && bytes <= kMostBytes && !(allocates && has_points);
}

ValueSet FiniteValues(const Kernel& kernel) {
  ValueSet finite;
  Walk(kernel.body, [&](const Op& op) {
    const std::string_view name = op.def->name;
    const bool passes_on = name == "broadcast" || name == "reshape" || name == "transpose";
    if (passes_on && finite.contains(op.operands[0][0])) finite.insert(op.results[0]);
    if (name != "cast") return;
    const DType from = kernel.type(op.operands[0][0]).dtype;
    const auto to = op.get<DType>("to");
    if (!IsFloat(from) && IsFloat(to) && !Info(to).is_power_of_two &&
        std::ldexp(1, Info(from).bits) <= ToDouble(to, Format(to).largest)) {
      finite.insert(op.results[0]);
    }
  });
  return finite;
}

Lineage::Lineage(const Kernel& kernel) {
  // Pairs the lists from their ends, where the carried values are.
  const auto flow = [&](const ValueList& from, const ValueList& to) {
    for (size_t i = 1; i <= std::min(from.size(), to.size()); ++i) {
      const ValueId target = to[to.size() - i];
      if (kernel.type(target).kind != TypeKind::kScalar) {
        sources_[target].push_back(from[from.size() - i]);
      }
    }
  };
  ValueList read;
  const auto note_read = [&](const ValueList& values) {
    std::ranges::copy_if(values, std::back_inserter(read),
                         [&](ValueId value) { return kernel.type(value).kind == TypeKind::kTile; });
  };
  Walk(kernel.body, [&](const Op& op) {
    const std::string_view name = op.def->name;
    const bool passes_on = name.starts_with("view.") || name == "insert" || name == "reshape";
    if (passes_on) flow(op.operands[0], op.results);
    if (name == "load") loaded_.insert(op.results[0]);
    if (name == "for" || name == "while" || name == "if") {
      for (const Region& region : op.regions) {
        flow(region.yields, op.results);
        flow(op.operands.back(), op.results);
        flow(op.operands.back(), region.arguments);
        flow(op.regions.back().yields, region.arguments);
      }
      return;
    }
    std::for_each(op.operands.begin() + int{passes_on}, op.operands.end(), note_read);
    for (const Region& region : op.regions) note_read(region.yields);
  });
  read_ = Ancestry(std::move(read));
}

bool Lineage::IsLostUpdate(const Op& insert) const {
  return !read_.contains(insert.results[0]) &&
         std::ranges::any_of(Ancestry(insert.results),
                             [&](ValueId v) { return loaded_.contains(v); });
}

ValueSet Lineage::WrittenIn(const Region& region) const {
  ValueList targets;
  Walk(region, [&](const Op& op) {
    if (op.def->name.starts_with("store") || op.def->name == "atomic")
      targets.push_back(op.operands[0][0]);
    if (op.def->name != "host.call") return;
    for (size_t i = 0; i < op.operands[0].size(); ++i) {
      if (DirectionOf(op.text("directions")[i]) != Direction::kIn)
        targets.push_back(op.operands[0][i]);
    }
  });
  return Ancestry(std::move(targets));
}

ValueSet Lineage::ReadIn(const Region& region) const {
  ValueList sources;
  Walk(region, [&](const Op& op) {
    if (op.def->name.starts_with("load")) sources.push_back(op.operands[0][0]);
  });
  return Ancestry(std::move(sources));
}

ValueSet Lineage::Ancestry(ValueList values) const {
  ValueSet found;
  while (!values.empty()) {
    const ValueId value = values.back();
    values.pop_back();
    const auto sources = sources_.find(value);
    if (found.insert(value).second && sources != sources_.end()) {
      values.insert(values.end(), sources->second.begin(), sources->second.end());
    }
  }
  return found;
}

Lifetimes::Lifetimes(const Kernel& kernel) : kernel_(kernel) {
  ValueSet live;
  Analyze(kernel.body, live);
}

const ValueList& Lifetimes::Lookup(const Table& table, const void* key) {
  static const ValueList kNone;
  const auto found = table.find(key);
  return found == table.end() ? kNone : found->second;
}

template <class Values>
void Lifetimes::Use(const Values& values, ValueSet& live, ValueList& dying) const {
  for (const ValueId value : values) {
    if (kernel_.type(value).kind != TypeKind::kScalar && live.insert(value).second) {
      dying.push_back(value);
    }
  }
}

void Lifetimes::Define(const ValueList& values, ValueSet& live, ValueList& dying) const {
  for (const ValueId value : values) {
    if (kernel_.type(value).kind != TypeKind::kScalar && live.erase(value) == 0) {
      dying.push_back(value);
    }
  }
}

void Lifetimes::Analyze(const Region& region, ValueSet& live) {
  Use(region.yields, live, after_yield_[&region]);
  for (auto op = region.ops.rbegin(); op != region.ops.rend(); ++op) {
    Define(op->results, live, after_op_[&*op]);
    if (op->def->name == "if") {
      AnalyzeBranches(*op, live);
    } else if (!op->regions.empty()) {
      AnalyzeRepeated(*op, live);
    }
    const bool is_loop = op->def->name == "for" || op->def->name == "while";
    for (const ValueList& values : op->operands) {
      Use(values, live, (is_loop ? on_entering_ : after_op_)[&*op]);
    }
  }
  Define(region.arguments, live, at_start_[&region]);
}

void Lifetimes::AnalyzeBranches(const Op& op, ValueSet& live) {
  std::array<ValueSet, 2> needed{live, live};
  for (size_t i = 0; i < 2; ++i) {
    Analyze(op.regions[i], needed[i]);
    live.insert(needed[i].begin(), needed[i].end());
  }
  for (size_t i = 0; i < 2; ++i) {
    std::ranges::set_difference(live, needed[i], std::back_inserter(at_start_[&op.regions[i]]));
  }
}

void Lifetimes::AnalyzeRepeated(const Op& op, ValueSet& live) {
  Use(FreeValues(kernel_, op), live, after_op_[&op]);
  for (const Region& region : op.regions) {
    ValueSet needed = live;
    // The test of a while hands its arguments on to the body.
    if (op.def->name == "while" && &region != &op.regions.back())
      needed.insert(region.arguments.begin(), region.arguments.end());
    Analyze(region, needed);
  }
}

}  // namespace truetile::interp
