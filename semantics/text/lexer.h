// Splits IR text into tokens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace truetile {

enum class TokenKind : uint8_t {
  kWord,    // a name or a number
  kValue,   // %name
  kString,  // its text is unescaped
  kSymbol,  // one character of punctuation
  kEndOfLine,
  kEndOfText,
};

struct Token {
  TokenKind kind = TokenKind::kEndOfText;
  std::string text;
  int32_t line = 1;
  int32_t column = 1;
};

class Lexer {
 public:
  explicit Lexer(std::string_view text);

  // On damaged text it throws, with `token` holding the position.
  void Read(Token& token);

 private:
  char Peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  char Take();
  std::string TakeWord();
  std::string TakeString();

  std::string_view rest_;
  int32_t line_ = 1;
  int32_t column_ = 1;
};

}  // namespace truetile
