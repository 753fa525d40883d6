#include "import/overloads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "support/diagnostics.hpp"

namespace heddle::imports {
namespace {

using Arguments = std::vector<Argument>;
using Kind = Parameter::Kind;

/// The ways to type the scalars, in the order in which they are tried.
enum class Typing : std::uint8_t {
  own,
  long_long,        ///< `int64_t` is `long`, which is another type.
  literals_follow,  ///< Literals take the others' type, and enumerators are integers.
  all_meet,         ///< All take the type that they would be added in.
};

constexpr std::array kTypings = {Typing::own, Typing::long_long, Typing::literals_follow,
                                 Typing::all_meet};

std::string scalar_name(DType type, Typing typing = Typing::own) {
  constexpr std::array<const char*, 13> kNames = {
      "bool",          "signed char",  "unsigned char", "short",         "unsigned short",
      "int",           "unsigned int", "long",          "unsigned long", "__half",
      "__nv_bfloat16", "float",        "double"};
  const std::string name = kNames[static_cast<std::size_t>(type)];
  return typing == Typing::long_long && name.ends_with("long") ? name + " long" : name;
}

/// Such as `float3`. Empty if CUDA has none.
std::string vector_name(DType type, std::size_t count) {
  constexpr std::array<const char*, 13> kNames = {"",    "char",  "uchar",    "short",     "ushort",
                                                  "int", "uint",  "longlong", "ulonglong", "",
                                                  "",    "float", "double"};
  const std::string name = kNames[static_cast<std::size_t>(type)];
  return name.empty() || count > 4 ? "" : fmt::format("{}{}", name, count);
}

/// The type that holds them all, as far as one does. Literals count only to make it a float.
DType widest_of(const std::vector<Member>& members) {
  std::optional<DType> fixed;
  DType flexible = DType::boolean;
  for (const auto& [type, is_flexible] : members) {
    if (is_flexible) flexible = std::max(flexible, type);
    if (!is_flexible) fixed = std::max(fixed.value_or(type), type);
  }
  return !fixed || (is_float(flexible) && !is_float(*fixed)) ? flexible : *fixed;
}

DType scalar_type(const Member& member, const std::vector<Member>& all, Typing typing) {
  const DType widest = widest_of(all);
  const bool are_literals = std::ranges::all_of(all, &Member::is_flexible);
  if (member.type == DType::boolean) return member.type;
  if (typing == Typing::all_meet) {
    if (is_float(widest) || are_literals) return widest == DType::f64 ? widest : DType::f32;
    return std::max(widest, DType::i32);
  }
  if (!member.is_flexible) return member.type;
  if (typing == Typing::literals_follow) return widest;
  return is_float(member.type) && widest == DType::f64 ? widest : member.type;
}

constexpr int kMismatch = 1'000'000;

int conversion_cost(const Member& from, DType to) {
  constexpr int kNarrowing = 1000;
  if (from.type == to) return 0;
  const bool widens = from.is_flexible ? is_float(to) || !is_float(from.type) : to > from.type;
  return widens ? 1 : kNarrowing;
}

int cost_of(const Argument& argument, const Parameter& parameter) {
  const bool is_scalar = argument.members.size() == 1;
  if (parameter.kind == Kind::any) return is_scalar ? 1 : 2;
  if (parameter.kind == Kind::generic_structure) return is_scalar ? 4 : 1;
  if (parameter.members.size() != argument.members.size()) return kMismatch;
  if (parameter.kind == Kind::enumeration && !argument.enumeration.empty())
    return parameter.type == argument.enumeration ? 0 : kMismatch;
  // A plain number prefers a parameter that is one, and an enumerator any other.
  const bool changes_kind = parameter.kind != Kind::number || !argument.enumeration.empty();
  int cost = is_scalar && changes_kind ? 2 : 0;
  for (std::size_t at = 0; at < argument.members.size(); ++at)
    cost += conversion_cost(argument.members[at], parameter.members[at]);
  return cost;
}

/// The last parameter may be a pack.
const Parameter& parameter_at(const Overload& overload, std::size_t at) {
  return overload.parameters[std::min(at, overload.parameters.size() - 1)];
}

int cost_of(const Arguments& arguments, const Overload& overload) {
  int cost = 0;
  for (std::size_t at = 0; at < arguments.size(); ++at)
    cost = std::min(kMismatch, cost + cost_of(arguments[at], parameter_at(overload, at)));
  return cost;
}

std::string replace_all(std::string text, std::string_view word, const std::string& replacement) {
  for (std::size_t at = text.find(word); at != std::string::npos; at = text.find(word))
    text.replace(at, word.size(), replacement);
  return text;
}

/// C++ makes no structure of a tuple, and no enumeration of an integer, so those take the type
/// that the overload asks for. Empty for a plain number.
std::string shaped_type(const Parameter& parameter, DType element, std::size_t count) {
  if (parameter.kind == Kind::number) return "";
  if (parameter.kind == Kind::any) return count == 1 ? "" : vector_name(element, count);
  return replace_all(replace_all(parameter.type, "$T", scalar_name(element)), "$N",
                     std::to_string(count));
}

/// A tuple that the overload cannot take gets an empty type.
std::vector<std::string> types_for(const Arguments& arguments, const Overload& overload,
                                   Typing typing) {
  std::vector<Member> all;
  for (const Argument& argument : arguments)
    all.insert(all.end(), argument.members.begin(), argument.members.end());
  std::vector<std::string> types;
  for (const Argument& argument : arguments) {
    std::vector<Member> members = argument.members;
    for (Member& member : members) member.type = scalar_type(member, all, typing);
    const DType element = widest_of(members);
    std::string type = shaped_type(parameter_at(overload, types.size()), element, members.size());
    if (type.empty() && typing == Typing::own) type = argument.enumeration;
    if (type.empty() && members.size() == 1) type = scalar_name(element, typing);
    types.push_back(type);
  }
  return types;
}

std::string describe(const Arguments& arguments) {
  std::vector<std::string> texts;
  for (const Argument& argument : arguments) {
    std::vector<std::string_view> names;
    for (const Member& member : argument.members) names.push_back(name_of(member.type));
    const std::string list = fmt::format("{}", fmt::join(names, ", "));
    texts.push_back(!argument.enumeration.empty() ? argument.enumeration
                    : names.size() == 1           ? list
                                                  : "(" + list + ")");
  }
  return fmt::format("({})", fmt::join(texts, ", "));
}

Binding refuse(std::string message, const std::vector<Overload>& overloads) {
  Failure failure{std::move(message)};
  for (const Overload& overload : overloads) {
    const bool tells_more = overloads.size() > 1 && !overload.obstacle.empty();
    failure.remarks.push_back(
        {overload.place, tells_more ? "this one " + overload.obstacle : "declared here"});
  }
  return {failure};
}

Binding refuse_count(const std::string& function, const std::vector<Overload>& overloads,
                     std::size_t count) {
  if (overloads.size() > 1)
    return refuse(fmt::format("no '{}' takes {}", function, count_of(count, "argument")),
                  overloads);
  const std::size_t least = overloads[0].least_arguments;
  const std::size_t most = overloads[0].most_arguments;
  const std::string wanted = least == most   ? count_of(most, "argument")
                             : count < least ? "at least " + count_of(least, "argument")
                                             : "at most " + count_of(most, "argument");
  return refuse(fmt::format("'{}' takes {}, not {}", function, wanted, count), overloads);
}

Binding try_typings(Headers& headers, const std::string& function, const Arguments& arguments,
                    const Overload& nearest) {
  const Binding* first = nullptr;
  for (const Typing typing : kTypings) {
    const Binding& binding = headers.bind({function, types_for(arguments, nearest, typing)});
    // An overload that fits but cannot be used must not give way to another.
    if (!binding.place.file.empty()) return binding;
    if (first == nullptr) first = &binding;
  }
  return *first;
}

}  // namespace

Binding resolve(Headers& headers, const std::string& function, const Arguments& arguments) {
  const std::vector<Overload>& all = headers.find(function)->overloads;
  std::vector<Overload> fitting = all;
  std::erase_if(fitting, [&](const Overload& overload) {
    return arguments.size() < overload.least_arguments ||
           arguments.size() > overload.most_arguments;
  });
  const auto is_blocked = [](const Overload& overload) { return !overload.obstacle.empty(); };
  const std::vector<Overload>& meant = fitting.empty() ? all : fitting;
  if (std::ranges::all_of(meant, is_blocked))
    return refuse(fmt::format("'{}' {}", function, meant[0].obstacle), meant);
  if (fitting.empty()) return refuse_count(function, all, arguments.size());

  std::erase_if(fitting, is_blocked);
  const auto cost = [&](const Overload& overload) { return cost_of(arguments, overload); };
  const int least = cost(std::ranges::min(fitting, {}, cost));
  std::erase_if(fitting, [&](const Overload& overload) { return cost(overload) > least; });
  const std::vector<std::string> types = types_for(arguments, fitting[0], Typing::own);
  if (least == kMismatch || std::ranges::count(types, "") > 0)
    return refuse(fmt::format("'{}' does not take {}", function, describe(arguments)), all);
  const auto differs = [&](const Overload& other) {
    return types_for(arguments, other, Typing::own) != types;
  };
  if (std::ranges::any_of(fitting, differs))
    return refuse(fmt::format("several '{}' take {}", function, describe(arguments)), fitting);
  return try_typings(headers, function, arguments, fitting[0]);
}

}  // namespace heddle::imports
