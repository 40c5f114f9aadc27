// Writes the op reference from the op table.
#include <array>
#include <sstream>

#include "semantics/ir/op_def.h"
#include "semantics/text/text.h"

namespace truetile {
namespace {

constexpr std::array<std::string_view, 10> kRoleNames{
    "scalar", "tile", "scalar or tile", "tile of integers", "index",
    "index",  "view", "domain",         "tile or view",     "any value"};
constexpr std::array<std::string_view, 3> kArityPrefixes{"", "optional ", "list of "};
constexpr std::array<std::string_view, 5> kAttributeKindNames{"integer", "list of integers",
                                                              "dtype", "", "string"};
constexpr std::array<std::string_view, 10> kUndefinedWhere{
    "",
    "where an operand is",
    "where the condition or the chosen element is",
    "where it copies an undefined element",
    "where one of the counted elements of its line is",
    "where an element of its prefix is",
    "where a counted element of its row of a or its column of b is, or its accumulator",
    "throughout a line that holds an undefined element",
    "where an undefined element is kept, written or accumulated",
    "throughout if any element of an operand is"};

template <class Enum, size_t N>
std::string_view Name(const std::array<std::string_view, N>& names, Enum value) {
  return names[static_cast<size_t>(value)];
}

void DescribeAttribute(std::ostream& out, const AttributeDef& def) {
  out << "- Attribute `" << def.name << "`: " << Name(kAttributeKindNames, def.kind);
  for (size_t i = 0; i < def.choices.size(); ++i) {
    out << (i > 0 ? ", `" : "`") << def.choices[i] << '`';
  }
  if (const auto* number = def.fallback ? std::get_if<int64_t>(&*def.fallback) : nullptr) {
    out << "; by default `"
        << (def.choices.empty() ? StrCat(*number) : StrCat(def.choices[*number])) << '`';
  } else if (def.fallback) {
    out << "; by default empty";
  }
  out << '\n';
}

void DescribeOp(std::ostream& out, const OpDef& def) {
  out << "\n### `" << def.name << "`\n\n" << def.spec << '\n';
  if (!def.operands.empty() || !def.attributes.empty()) out << '\n';
  for (const OperandDef& operand : def.operands) {
    out << "- Operand `" << operand.name << "`: " << Name(kArityPrefixes, operand.arity)
        << Name(kRoleNames, operand.role) << '\n';
  }
  for (const AttributeDef& attribute : def.attributes) DescribeAttribute(out, attribute);
  for (size_t i = 0; i < def.rules.size(); ++i) {
    out << "- C" << i + 1 << ": " << def.rules[i].text << '\n';
  }
  if (def.definedness != Definedness::kOwn) {
    out << "- The result is undefined " << Name(kUndefinedWhere, def.definedness) << ".\n";
  }
}

}  // namespace

std::string DescribeOps() {
  std::ostringstream out;
  out << "# Kernel IR ops\n\n"
         "Generated from the op table by `scripts/generate-docs`. [semantics.md](semantics.md) has "
         "the rules that all ops share, and [ir.md](ir.md) has the text form.\n";
  for (const OpGroup& group : OpTable()) {
    out << "\n## " << group.title << '\n';
    for (const OpDef& def : group.ops) DescribeOp(out, def);
  }
  return out.str();
}

}  // namespace truetile
