#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/diagnostics.hpp"

namespace heddle::syntax {

struct Token {
  enum class Kind : std::uint8_t {
    name,
    keyword,
    type,
    integer,
    real,
    string,
    symbol,
    invalid,
    end
  };

  Kind kind = Kind::end;
  Location location;

  std::string_view text() const { return location.text(); }
  /// True for the keyword or symbol `spelling`.
  bool is(std::string_view spelling) const {
    return (kind == Kind::keyword || kind == Kind::symbol) && text() == spelling;
  }
};

/// The last token is `end`. Each `invalid` token has been reported.
std::vector<Token> tokenize(const SourceFile& file, Diagnostics& diagnostics);

/// The text of a string token, without quotes and escapes.
std::string unquote(const Token& token);

}  // namespace heddle::syntax
