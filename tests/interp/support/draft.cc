#include "tests/interp/support/draft.h"

#include "semantics/ir/type.h"

namespace truetile::test {

std::string Draft::Parameter(std::string_view direction, Array argument) {
  std::string name = StrCat("%p", arguments_.size());
  parameters_ +=
      StrCat(name, ": ", direction, ' ', Type::Tile(argument.dtype(), argument.shape()), ", ");
  arguments_.push_back(std::move(argument));
  return name;
}

std::string Draft::NewName() { return StrCat("%v", names_++); }

std::string Draft::Text() const {
  return StrCat("kir 1\nkernel @draft(", parameters_, ") {\n", body_, "}\n");
}

int Draft::AddLine(const std::string& line) {
  body_ += line + '\n';
  return ++last_line_;
}

std::string Join(const std::vector<std::string>& items) {
  std::string joined;
  for (const std::string& item : items) (joined += joined.empty() ? "" : ", ") += item;
  return joined;
}

}  // namespace truetile::test
