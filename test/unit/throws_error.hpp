#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string_view>

#include "heddle/error.hpp"

namespace heddle {

/// Whether `action` throws an Error of that kind whose text holds every one of `phrases`.
inline testing::AssertionResult throws_error(const std::function<void()>& action, Error::Kind kind,
                                             std::initializer_list<std::string_view> phrases) {
  try {
    action();
  } catch (const Error& error) {
    const std::string_view text = error.what();
    if (error.kind() != kind) return testing::AssertionFailure() << "wrong kind of Error: " << text;
    for (const std::string_view phrase : phrases) {
      if (text.find(phrase) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "no '" << phrase << "' in: " << text;
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace heddle
