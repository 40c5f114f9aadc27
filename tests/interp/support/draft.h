// A kernel's text and its arguments, written a line at a time.
#pragma once

#include <string>
#include <vector>

#include "tests/interp/support/array.h"

namespace truetile::test {

class Draft {
 public:
  // Gives the parameter's name.
  std::string Parameter(std::string_view direction, Array argument);

  // Gives the line's number in the text.
  template <class... Parts>
  int Line(const Parts&... parts) {
    return AddLine(StrCat(parts...));
  }

  // Adds an op with one result, and gives its name.
  template <class... Parts>
  std::string Let(const Parts&... parts) {
    std::string name = NewName();
    AddLine(name + " = " + StrCat(parts...));
    return name;
  }

  std::string NewName();
  std::string Text() const;
  const std::vector<Array>& arguments() const { return arguments_; }

 private:
  int AddLine(const std::string& line);

  std::string parameters_;
  std::string body_;
  std::vector<Array> arguments_;
  int names_ = 0;
  int last_line_ = 2;  // the version and the signature
};

std::string Join(const std::vector<std::string>& items);

}  // namespace truetile::test
