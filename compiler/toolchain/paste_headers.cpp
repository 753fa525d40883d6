#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "heddle/error.hpp"
#include "toolchain/embedded_headers.hpp"

namespace heddle::toolchain {
namespace {

/// Removes blanks and then `token` from the front of `text`, if the token is there.
bool consume(std::string_view& text, std::string_view token) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

bool is_pragma_once(std::string_view line) {
  return consume(line, "#") && consume(line, "pragma") && consume(line, "once");
}

std::optional<std::string_view> included_heddle_header(std::string_view line) {
  const bool is_include = consume(line, "#") && consume(line, "include") && consume(line, "\"");
  if (!is_include || !line.starts_with("heddle/")) return std::nullopt;
  return line.substr(0, line.find('"'));
}

/// Removes the first line from `text`, and returns it with its line break.
std::string_view take_line(std::string_view& text) {
  const std::size_t line_break = text.find('\n');
  const std::string_view line =
      line_break == std::string_view::npos ? text : text.substr(0, line_break + 1);
  text.remove_prefix(line.size());
  return line;
}

std::string guarded(std::string_view name, const std::string& text) {
  std::string macro(name);
  std::ranges::replace(macro, '/', '_');
  std::ranges::replace(macro, '.', '_');
  return fmt::format("#ifndef HAS_{0}\n#define HAS_{0}\n{1}#endif\n", macro, text);
}

/// The preprocessor may skip a header that is pasted inside an `#if`. So an include after that
/// branch pastes it again, and both copies get a guard.
class Paster {
 public:
  explicit Paster(std::span<const Header> headers) : headers_(headers) {}

  std::string expand(std::string_view text, bool is_header) {
    std::string expanded;
    while (!text.empty()) {
      const std::string_view line = take_line(text);
      if (const auto name = included_heddle_header(line)) {
        expanded += expand_header(*name);
      } else if (!is_header || !is_pragma_once(line)) {
        follow_conditions(line);
        expanded += line;
      }
    }
    return expanded;
  }

 private:
  using Names = std::set<std::string_view>;

  void follow_conditions(std::string_view line) {
    if (!consume(line, "#")) return;
    if (consume(line, "if")) return before_conditions_.push_back(pasted_);
    const bool is_end = consume(line, "endif");
    if (before_conditions_.empty() || !(is_end || consume(line, "el"))) return;
    pasted_ = before_conditions_.back();
    if (is_end) before_conditions_.pop_back();
  }

  std::string expand_header(std::string_view name) {
    const auto header = std::ranges::find(headers_, name, &Header::name);
    if (header == headers_.end()) {
      throw Error(Error::Kind::device,
                  fmt::format("the header '{}' is not built into Heddle", name));
    }
    if (!pasted_.insert(header->name).second) return "";
    if (!before_conditions_.empty()) guarded_.insert(header->name);
    std::string text = expand(header->text, /*is_header=*/true);
    if (!text.ends_with('\n')) text += '\n';
    return guarded_.contains(header->name) ? guarded(name, text) : text;
  }

  std::span<const Header> headers_;
  Names pasted_;                          ///< Those that the current line is sure to see.
  std::vector<Names> before_conditions_;  ///< What `pasted_` was at each open `#if`.
  Names guarded_;
};

}  // namespace

std::string paste_headers(std::string_view source, std::span<const Header> headers) {
  return Paster(headers).expand(source, /*is_header=*/false);
}

}  // namespace heddle::toolchain
