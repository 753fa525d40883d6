#include "syntax/lexer.hpp"

#include <algorithm>
#include <array>

#include "heddle/dtype.hpp"

namespace heddle::syntax {
namespace {

constexpr auto kKeywords = std::to_array<std::string_view>(
    {"fn", "let", "var", "const", "for", "in", "while", "break", "if", "else", "assert", "import",
     "schedule", "true", "false"});

// Longest first. `**` and `++` are here so that the parser can say what to write instead.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"..=", "..", "->", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=",
     "/=",  "::", "**", "++", "(",  ")",  "[",  "]",  "{",  "}",  ",",  ";",  ":",  ".",
     "?",   "=",  "+",  "-",  "*",  "/",  "%",  "<",  ">",  "!",  "~",  "&",  "|",  "^"});

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hex_digit(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}
bool starts_name(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool continues_name(char c) { return starts_name(c) || is_digit(c); }
bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_beyond_ascii(char c) { return (c & 0x80) != 0; }

class Lexer {
 public:
  Lexer(const SourceFile& file, Diagnostics& diagnostics)
      : file_(file), text_(file.text()), diagnostics_(diagnostics) {}

  std::vector<Token> run() {
    std::vector<Token> tokens;
    while (true) {
      skip_space_and_comments();
      start_ = at_;
      if (at_ == text_.size() || diagnostics_.is_full()) break;
      const Token::Kind kind = scan();
      tokens.push_back({kind, scanned()});
    }
    tokens.push_back(
        {Token::Kind::end, tokens.empty() ? scanned() : tokens.back().location.after()});
    return tokens;
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  bool looking_at(std::string_view text) const { return text_.substr(at_).starts_with(text); }
  Location scanned() const { return {&file_, start_, at_}; }

  void skip_while(bool (*matches)(char)) {
    while (matches(peek())) ++at_;
  }

  Token::Kind reject(std::string message, std::string fix = {}) {
    diagnostics_.error(scanned(), std::move(message), std::move(fix));
    return Token::Kind::invalid;
  }

  void skip_line() { at_ = std::min(text_.find('\n', at_), text_.size()); }

  void skip_space_and_comments() {
    while (true) {
      skip_while(is_space);
      if (looking_at("//")) {
        skip_line();
      } else if (looking_at("/*")) {
        const std::size_t close = text_.find("*/", at_ + 2);
        if (close == std::string_view::npos) {
          diagnostics_.error({&file_, at_, at_ + 2}, "this comment never ends",
                             "close it with '*/'");
        }
        at_ = close == std::string_view::npos ? text_.size() : close + 2;
      } else {
        return;
      }
    }
  }

  Token::Kind scan() {
    if (starts_name(peek())) return scan_word();
    if (is_digit(peek())) return scan_number();
    if (peek() == '"') return scan_string();
    if (peek() == '.' && is_digit(peek(1))) {
      ++at_;
      skip_while(is_digit);
      return reject("a point needs digits on both sides",
                    fmt::format("write 0{}", scanned().text()));
    }
    for (const std::string_view symbol : kSymbols) {
      if (!looking_at(symbol)) continue;
      at_ += symbol.size();
      return Token::Kind::symbol;
    }
    return scan_stray_character();
  }

  Token::Kind scan_stray_character() {
    const char stray = text_[at_++];
    if (stray == '#') {
      reject("unexpected '#'",
             "comments start with '//', and 'import \"file.hd\";' includes a file");
      skip_line();
      return Token::Kind::invalid;
    }
    if (is_beyond_ascii(stray)) {
      skip_while(is_beyond_ascii);
      return reject("only comments and strings may hold characters outside ASCII",
                    start_ == 0 ? "save the file as UTF-8" : "");
    }
    if (stray < ' ' || stray == '\x7f') {
      return reject(fmt::format("unexpected control character {:#04x}", static_cast<int>(stray)));
    }
    if (stray == '\'') {
      const std::size_t close = text_.find_first_of("'\n", at_);
      if (close != std::string_view::npos && text_[close] == stray) at_ = close + 1;
      return reject("unexpected single quote", "a label or a path stands in double quotes");
    }
    return reject(
        fmt::format("unexpected character '{}'", stray),
        stray == '@' ? "a matrix product reads 'c[i, j] = sum(a[i, k] * b[k, j] for k < n);'" : "");
  }

  Token::Kind scan_word() {
    skip_while(continues_name);
    const std::string_view word = scanned().text();
    if (std::ranges::find(kKeywords, word) != kKeywords.end()) return Token::Kind::keyword;
    return parse_dtype(word) || word == "size" ? Token::Kind::type : Token::Kind::name;
  }

  Token::Kind scan_number() {
    if ((looking_at("0x") || looking_at("0X")) && is_hex_digit(peek(2))) {
      at_ += 2;
      skip_while(is_hex_digit);
      return without_suffix(Token::Kind::integer);
    }
    Token::Kind kind = Token::Kind::integer;
    skip_while(is_digit);
    if (peek() == '.' && peek(1) != '.') {
      const std::string_view whole = scanned().text();
      ++at_;
      if (!is_digit(peek())) {
        skip_while(continues_name);
        return reject("a point needs digits on both sides", fmt::format("write {}.0", whole));
      }
      skip_while(is_digit);
      kind = Token::Kind::real;
    }
    const std::size_t sign = peek(1) == '+' || peek(1) == '-' ? 1 : 0;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(1 + sign))) {
      at_ += 1 + sign;
      skip_while(is_digit);
      kind = Token::Kind::real;
    }
    return without_suffix(kind);
  }

  Token::Kind without_suffix(Token::Kind kind) {
    if (!continues_name(peek())) return kind;
    const std::string_view number = scanned().text();
    skip_while(continues_name);
    const std::string_view suffix = scanned().text().substr(number.size());
    if (std::string_view("fFuUlLi").find(suffix.front()) == std::string_view::npos) {
      return reject("this is not a number", "numbers read 1000, 0xff, 1.5 or 1e-3");
    }
    return reject("a number takes no suffix",
                  fmt::format("write {}: a literal takes the type that its context needs", number));
  }

  Token::Kind scan_string() {
    for (++at_; at_ < text_.size() && peek() != '\n'; ++at_) {
      if (peek() == '"') {
        ++at_;
        return Token::Kind::string;
      }
      if (looking_at("\\\"") || looking_at("\\\\")) ++at_;
    }
    return reject("this string never ends", "close it with '\"' on the same line");
  }

  const SourceFile& file_;
  std::string_view text_;
  Diagnostics& diagnostics_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const SourceFile& file, Diagnostics& diagnostics) {
  return Lexer(file, diagnostics).run();
}

std::string unquote(const Token& token) {
  const std::string_view quoted = token.text().substr(1, token.text().size() - 2);
  std::string text;
  for (std::size_t at = 0; at < quoted.size(); ++at) {
    const std::string_view rest = quoted.substr(at);
    if (rest.starts_with("\\\"") || rest.starts_with("\\\\")) ++at;
    text += quoted[at];
  }
  return text;
}

}  // namespace heddle::syntax
