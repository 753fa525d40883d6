#pragma once

#include <cstddef>

/// The limits of the language and the compiler. docs/language.md lists them for users.
namespace heddle::limits {

constexpr std::size_t kSourceBytes = std::size_t{4} << 20;
/// Brackets and blocks inside each other.
constexpr int kNesting = 200;
/// The height of an expression's tree, which a chain such as `a + b + c` adds to.
constexpr int kExpressionHeight = 1000;
constexpr int kImportDepth = 64;
/// Expressions, statements and indices inside each other, with functions and constants inlined.
constexpr int kInlinedHeight = 3000;
/// Operations of one entry point, with all its calls inlined.
constexpr std::size_t kInlinedOperations = 250'000;
constexpr int kRank = 8;
/// Elements of an array that per-element code defines.
constexpr int kLocalElements = 1024;

}  // namespace heddle::limits
