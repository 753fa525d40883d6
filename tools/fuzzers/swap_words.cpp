// Nearly every change of bytes gives a syntax error. So most of the front end's mutations put a
// like word in place of one, which leaves a program that gets further.

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "syntax/lexer.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace heddle {
namespace {

using syntax::Token;
using Words = std::vector<std::string_view>;

/// What may stand for the word: its family, or else the names in the same text.
Words alternatives(const Token& word, const std::vector<Token>& tokens) {
  static const Words kNumbers = {"0",
                                 "1",
                                 "2",
                                 "3",
                                 "33",
                                 "1024",
                                 "65536",
                                 "(-1)",
                                 "1e38",
                                 "2147483647",
                                 "4294967296",
                                 "281474976710656",
                                 "0.5",
                                 "n",
                                 "(-9223372036854775807)",
                                 "9223372036854775807"};
  static const std::array<Words, 8> kFamilies = {{
      {"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"},
      {"<", "<=", ">", ">=", "==", "!="},
      {"=", "+=", "*="},
      {"..", "..="},
      {"bool", "i8", "u8", "i16", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64", "size"},
      {"sum", "min", "max", "argmin", "argmax", "any", "all"},
      {"clamp", "wrap", "mirror", "zero"},
      {"global", "shared", "constant", "texture", "register", "inline"},
  }};
  if (word.text().find_first_of("0123456789") == 0) return kNumbers;
  for (const Words& family : kFamilies) {
    if (std::ranges::count(family, word.text()) > 0) return family;
  }
  if (word.kind != Token::Kind::name) return {};
  Words names = {"0", "1"};
  for (const Token& token : tokens) {
    if (token.kind == Token::Kind::name) names.push_back(token.text());
  }
  return names;
}

/// Empty if it finds nothing to swap.
std::string swap_a_word(std::string_view text, std::minstd_rand& random) {
  constexpr int kAttempts = 8;
  const SourceFile source("fuzz.hd", text);
  Diagnostics ignored;
  const std::vector<Token> tokens = syntax::tokenize(source, ignored);
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Token& word = tokens[random() % tokens.size()];
    const Words words = alternatives(word, tokens);
    if (words.empty()) continue;
    return std::string(source.text())
        .replace(word.location.begin, word.text().size(), words[random() % words.size()]);
  }
  return "";
}

}  // namespace
}  // namespace heddle

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, room);
  const std::string text = heddle::swap_a_word({reinterpret_cast<const char*>(data), size}, random);
  if (text.empty() || text.size() > room) return LLVMFuzzerMutate(data, size, room);
  std::ranges::copy(text, data);
  return text.size();
}
