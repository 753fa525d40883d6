#include "emit/names.hpp"

#include <algorithm>
#include <ranges>

#include "ir/primitive.hpp"
#include "support/diagnostics.hpp"

namespace heddle::emit {
namespace {

constexpr std::string_view kReserved =
    // C++, and its GNU dialect.
    "alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t "
    "char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr "
    "constinit continue decltype default delete do double dynamic_cast else enum explicit export "
    "extern false float for friend goto if inline int long mutable namespace new noexcept not "
    "not_eq "
    "nullptr operator or or_eq private protected public register reinterpret_cast requires "
    "restrict "
    "return short signed sizeof static static_assert static_cast struct switch template this "
    "thread_local throw true try typedef typeid typename typeof union unsigned using virtual void "
    "volatile wchar_t while xor xor_eq "
    // Macros in lower case.
    "linux unix errno stdin stdout stderr assert offsetof alloca math_errhandling i386 "
    "sched_priority "
    "va_arg va_copy va_end va_start setjmp isascii toascii issubnormal strdupa strndupa "
    // What generated code refers to.
    "threadIdx blockIdx blockDim gridDim warpSize dim3 heddle printf fabs fabsf rint rintf "
    "constant_bank i8 u8 i16 u16 i32 u32 i64 u64 f16 bf16";

bool is_reserved(const std::string& name) {
  static const std::set<std::string> kNames = [] {
    std::set<std::string> names;
    for (const auto word : std::views::split(kReserved, ' '))
      names.emplace(word.begin(), word.end());
    for (int at = static_cast<int>(ir::Primitive::floor);
         at <= static_cast<int>(ir::Primitive::fma); ++at) {
      const std::string function(ir::name_of(static_cast<ir::Primitive>(at)));
      names.insert({function, function + "f"});
    }
    return names;
  }();
  return kNames.contains(name);
}

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

/// No list could hold every macro, but they keep to a few shapes.
bool looks_like_a_macro(const std::string& name) {
  const bool has_macro_case = name.size() > 1 && is_upper(name[0]) &&
                              (is_upper(name[1]) || name[1] == '_' || name[1] <= '9');
  return has_macro_case || name.starts_with("cuda") || name.starts_with("htobe") ||
         name.starts_with("htole");
}

}  // namespace

std::string safe_name(const std::string& name) {
  if (name.starts_with('_')) return "v" + name;
  return is_reserved(name) || looks_like_a_macro(name) ? name + "_" : name;
}

const std::string& Names::declare(const lower::Variable& variable) {
  constexpr std::size_t kLongestHint = 60;
  const std::string base = safe_name(variable.hint.substr(0, kLongestHint));
  const auto numbered = fmt::runtime(base.ends_with('_') ? "{}{}_" : "{}_{}");
  int& taken = taken_[base];
  const int taken_before = taken;
  std::string name;
  do {
    name = ++taken == 1 ? base : fmt::format(numbered, base, taken);
  } while (!in_scope_.insert(name).second);
  scopes_.back().push_back({name, base, taken_before});
  return names_[&variable] = name;
}

const std::string& Names::of(const lower::Variable& variable) const {
  if (variable.kind == lower::Variable::Kind::builtin) return variable.hint;
  const auto found = names_.find(&variable);
  if (found == names_.end())
    internal_error(fmt::format("'{}' is used, but never declared", variable.hint));
  return found->second;
}

void Names::close_scope() {
  for (const Declared& declared : scopes_.back()) {
    in_scope_.erase(declared.name);
    taken_[declared.base] = std::min(taken_[declared.base], declared.taken_before);
  }
  scopes_.pop_back();
}

}  // namespace heddle::emit
