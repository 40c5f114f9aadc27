// What the parser says about a text.
#pragma once

#include <optional>
#include <string>

#include "semantics/error.h"
#include "semantics/text/text.h"

namespace truetile::test {

// Nothing if the text is valid.
inline std::optional<Error> Refusal(const std::string& text) {
  try {
    Parse(text, "test.kir");
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  }
}

}  // namespace truetile::test
