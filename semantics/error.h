// The failures that the library reports. It never aborts or prints.
#pragma once

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>

namespace truetile {

// A bug in a kernel is none of these: it is a Finding, which a run returns.
enum class ErrorKind : uint8_t {
  kInvalidIr,
  kBadArgument,
  kUnsupported,  // legal, but not implemented or past a stated limit
  kInterrupted,
  kInternal,  // our own fault
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  ErrorKind kind() const { return kind_; }

 private:
  ErrorKind kind_;
};

template <class... Parts>
std::string StrCat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

template <class... Parts>
[[noreturn]] void Fail(ErrorKind kind, const Parts&... parts) {
  throw Error(kind, StrCat(parts...));
}

}  // namespace truetile
