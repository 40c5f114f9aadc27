#include "semantics/text/lexer.h"

#include <charconv>

#include "semantics/error.h"

namespace truetile {
namespace {

bool IsWordCharacter(char c) {
  const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  const bool is_beyond_ascii = static_cast<unsigned char>(c) >= 0x80;
  return is_letter || is_beyond_ascii || (c >= '0' && c <= '9') ||
         std::string_view("_.+-").find(c) != std::string_view::npos;
}

}  // namespace

Lexer::Lexer(std::string_view text) : rest_(text) {}

char Lexer::Take() {
  const char c = rest_.front();
  rest_.remove_prefix(1);
  const bool continues_character = (static_cast<unsigned char>(c) & 0xC0) == 0x80;
  if (c == '\n') {
    ++line_;
    column_ = 1;
  } else if (!continues_character) {
    ++column_;
  }
  return c;
}

std::string Lexer::TakeWord() {
  std::string word;
  while (IsWordCharacter(Peek())) word += Take();
  return word;
}

std::string Lexer::TakeString() {
  std::string text;
  while (!rest_.empty() && Peek() != '\n') {
    const char c = Take();
    if (c == '"') return text;
    if (c != '\\') {
      text += c;
      continue;
    }
    uint8_t byte = 0;
    const char* const digits = rest_.data();
    if (rest_.size() < 2 || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
      Fail(ErrorKind::kInvalidIr, "a backslash in a string needs two hexadecimal digits");
    }
    Take();
    Take();
    text += static_cast<char>(byte);
  }
  Fail(ErrorKind::kInvalidIr, "this string has no closing quote");
}

void Lexer::Read(Token& token) {
  while (Peek() == ' ' || Peek() == '\t' || Peek() == '\r') Take();
  if (Peek() == '#') {
    while (!rest_.empty() && Peek() != '\n') Take();
  }
  token = {.line = line_, .column = column_};
  if (rest_.empty()) return;
  if (IsWordCharacter(Peek())) {
    token.kind = TokenKind::kWord;
    token.text = TakeWord();
    return;
  }
  const char c = Take();
  if (c == '\n') {
    token.kind = TokenKind::kEndOfLine;
  } else if (c == '%') {
    token.kind = TokenKind::kValue;
    token.text = TakeWord();
    if (token.text.empty()) Fail(ErrorKind::kInvalidIr, "a name must follow %");
  } else if (c == '"') {
    token.kind = TokenKind::kString;
    token.text = TakeString();
  } else if (std::string_view("@()[]{},:=?").find(c) != std::string_view::npos) {
    token.kind = TokenKind::kSymbol;
    token.text = c;
  } else {
    Fail(ErrorKind::kInvalidIr, "unexpected character with code ", static_cast<int>(c));
  }
}

}  // namespace truetile
