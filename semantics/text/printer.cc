#include <array>
#include <charconv>
#include <iomanip>
#include <sstream>
#include <unordered_map>

#include "semantics/ir/op_def.h"
#include "semantics/numbers/arithmetic.h"
#include "semantics/numbers/rounding.h"
#include "semantics/text/text.h"

namespace truetile {
namespace {

std::string Quote(std::string_view text) {
  std::ostringstream out;
  out << '"' << std::hex << std::setfill('0');
  for (const char c : text) {
    if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < ' ') {
      out << '\\' << std::setw(2) << static_cast<int>(c);
    } else {
      out << c;
    }
  }
  out << '"';
  return out.str();
}

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel), names_(kernel.values.size()) {
    out_.imbue(std::locale::classic());
  }

  std::string Print() {
    out_ << "kernel @" << kernel_.name << "(\n";
    for (const Parameter& parameter : kernel_.parameters) {
      Type type = kernel_.type(parameter.value);
      out_ << "  " << Define(parameter.value) << ": ";
      if (type.kind == TypeKind::kView) {
        out_ << kDirectionNames[static_cast<size_t>(parameter.direction)] << ' ';
        type.kind = TypeKind::kTile;
      }
      out_ << type;
      PrintLocation(parameter.location);
      out_ << ",\n";
    }
    out_ << ')';
    PrintRegion(kernel_.body, 0);
    return StrCat("kir ", kTextVersion, '\n', files_, out_.str(), '\n');
  }

 private:
  // A repeated name gets a suffix, and a value without a name gets a number.
  const std::string& Define(ValueId value) {
    const std::string& name = kernel_.values[value].name;
    const int use = uses_[name]++;
    return names_[value] = name.empty() ? StrCat('%', use)
                           : use == 0   ? StrCat('%', name)
                                        : StrCat('%', name, '.', use);
  }

  template <class Each>
  void PrintList(const ValueList& values, Each each) {
    for (size_t i = 0; i < values.size(); ++i) {
      out_ << (i > 0 ? ", " : "");
      each(values[i]);
    }
  }

  void PrintDefinitions(const ValueList& values) {
    PrintList(values, [&](ValueId value) { out_ << Define(value) << ": " << kernel_.type(value); });
  }

  void PrintUses(const ValueList& values) {
    PrintList(values, [&](ValueId id) {
      const Value& value = kernel_.values[id];
      if (!value.constant) {
        out_ << names_[id];
      } else if (value.type.dtype == DType::kIndex) {
        out_ << PrintElement(DType::kIndex, *value.constant);
      } else {
        out_ << value.type.dtype << '(' << PrintElement(value.type.dtype, *value.constant) << ')';
      }
    });
  }

  void PrintLocation(LocationId id) {
    for (const char* word = " at "; id != kNoLocation; word = " from ") {
      const Location& at = kernel_.locations[id];
      if (at.in_ir_text) return;
      const auto [file, is_new] = file_numbers_.emplace(at.file, file_numbers_.size());
      if (is_new) files_ += StrCat("file ", file->second, ' ', Quote(kernel_.files[at.file]), '\n');
      out_ << word << file->second << ':' << at.line << ':' << at.column << ':' << at.end_line
           << ':' << at.end_column;
      id = at.caller;
    }
  }

  void PrintAttribute(const AttributeDef& def, const Attribute& value) {
    if (value == def.fallback) return;
    out_ << ' ' << def.name << '=';
    switch (def.kind) {
      case AttributeKind::kInteger:
        out_ << std::get<int64_t>(value);
        break;
      case AttributeKind::kDims:
        PrintShape(out_, std::get<Dims>(value));
        break;
      case AttributeKind::kDType:
        out_ << static_cast<DType>(std::get<int64_t>(value));
        break;
      case AttributeKind::kChoice:
        out_ << def.choices[std::get<int64_t>(value)];
        break;
      case AttributeKind::kText:
        out_ << Quote(std::get<std::string>(value));
        break;
    }
  }

  void PrintOp(const Op& op, int depth) {
    PrintDefinitions(op.results);
    out_ << (op.results.empty() ? "" : " = ") << op.def->name;
    size_t shown = op.operands.size();
    while (shown > 0 && op.operands[shown - 1].empty()) --shown;
    for (size_t i = 0; i < shown; ++i) {
      const bool is_list = op.def->operands[i].arity == Arity::kList;
      out_ << (i > 0 ? ", " : " ") << (is_list ? "[" : "");
      PrintUses(op.operands[i]);
      out_ << (is_list ? "]" : "");
    }
    for (size_t i = 0; i < op.attributes.size(); ++i) {
      PrintAttribute(op.def->attributes[i], op.attributes[i]);
    }
    PrintLocation(op.location);
    for (const Region& region : op.regions) PrintRegion(region, depth);
  }

  void PrintRegion(const Region& region, int depth) {
    const std::string indent(2 * static_cast<size_t>(depth), ' ');
    out_ << " {";
    if (!region.arguments.empty()) {
      out_ << " (";
      PrintDefinitions(region.arguments);
      out_ << ')';
    }
    for (const Op& op : region.ops) {
      out_ << '\n' << indent << "  ";
      PrintOp(op, depth + 1);
    }
    if (!region.yields.empty()) {
      out_ << '\n' << indent << "  yield ";
      PrintUses(region.yields);
    }
    out_ << '\n' << indent << '}';
  }

  const Kernel& kernel_;
  std::ostringstream out_;
  std::string files_;
  std::vector<std::string> names_;
  std::unordered_map<std::string, int> uses_;
  std::unordered_map<int32_t, size_t> file_numbers_;
};

}  // namespace

std::string PrintElement(DType type, Bits bits) {
  if (IsSigned(type)) return StrCat(static_cast<int64_t>(ToInteger(type, bits)));
  if (!IsFloat(type)) return StrCat(bits);
  if (IsNaN(type, bits)) {
    return bits == Format(type).quiet_nan ? "nan" : StrCat("bits.", std::hex, bits);
  }
  std::array<char, 32> digits{};
  char* const end = digits.data() + digits.size();
  const double value = ToDouble(type, bits);
  return {digits.data(), type == DType::kF64
                             ? std::to_chars(digits.data(), end, value).ptr
                             : std::to_chars(digits.data(), end, static_cast<float>(value)).ptr};
}

std::string Print(const Kernel& kernel) {
  const DefaultFloatEnvironment environment;
  return Printer(kernel).Print();
}

}  // namespace truetile
