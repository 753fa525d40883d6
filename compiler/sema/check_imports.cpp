// The functions and constants of imported headers.

#include <algorithm>

#include "import/overloads.hpp"
#include "import/remarks.hpp"
#include "sema/checker.hpp"

namespace heddle::sema {
namespace {

using syntax::Call;
using syntax::Expr;

std::string declared_at(const imports::Place& place) {
  return imports::render({{place, "declared here"}});
}

/// A number is like a literal, except that without a context it has its own type.
Type type_of_number(const imports::Number& number) {
  if (number.type == DType::boolean) return {.element = DType::boolean};
  const ir::Wide integer = number.type == DType::u64
                               ? ir::Wide{static_cast<std::uint64_t>(number.integer)}
                               : ir::Wide{number.integer};
  Type type = Type::of({.is_real = is_float(number.type), .integer = integer, .real = number.real});
  type.element = promoted(number.type);
  return type;
}

imports::Argument argument_of(const Types& types, const Symbol* symbol) {
  imports::Argument argument;
  for (const Type& type : types) argument.members.push_back({type.element, type.is_flexible()});
  if (symbol != nullptr && symbol->imported != nullptr)
    argument.enumeration = symbol->imported->enumeration;
  return argument;
}

Types types_of(const std::vector<DType>& elements, int rank) {
  Types types;
  for (const DType element : elements) types.push_back({.element = element, .rank = rank});
  return types;
}

/// Arrays are taken element by element, as by a built-in.
void check_argument(const Types& types, Location location, const std::vector<DType>& wanted) {
  if (types.size() != wanted.size()) {
    throw Diagnostic{location, fmt::format("expected {}, found {}", describe(types_of(wanted, 0)),
                                           describe(types))};
  }
  for (std::size_t at = 0; at < types.size(); ++at)
    check_conversion({types[at], location}, wanted[at]);
}

}  // namespace

const imports::Entity* Checker::find_imported(std::string_view name) const {
  const imports::Headers* headers = context_.global->module->headers;
  return headers != nullptr ? headers->find(std::string(name)) : nullptr;
}

bool Checker::is_imported_function(std::string_view name) const {
  const imports::Entity* entity = find_imported(name);
  return entity != nullptr && !entity->overloads.empty();
}

bool Checker::is_imported_constant(std::string_view name) const {
  const imports::Entity* entity = find_imported(name);
  return entity != nullptr && !entity->value.empty();
}

Symbol* Checker::imported_constant(const syntax::Identifier& name) {
  const imports::Entity& entity = *find_imported(name.text);
  const auto [entry, is_new] = checked_.imported_constants.try_emplace(
      &entity, Symbol{.kind = Symbol::Kind::constant, .name = name, .imported = &entity});
  if (is_new)
    std::ranges::transform(entity.value, std::back_inserter(entry->second.types), type_of_number);
  return &entry->second;
}

void Checker::refuse_imported_name(const std::string& name, Location location) const {
  const imports::Entity* entity = find_imported(name);
  if (entity == nullptr) return;
  Diagnostic diagnostic{.location = location, .notes = declared_at(entity->place)};
  if (!entity->overloads.empty()) {
    diagnostic.message = fmt::format("'{}' is a function", name);
    diagnostic.fix = fmt::format("call it: '{}(...)'", name);
  } else if (!entity->value.empty()) {
    diagnostic.message = fmt::format("'{}' is a constant, not a function", name);
  } else {
    diagnostic.message = fmt::format("'{}' {}", name, entity->obstacle);
  }
  throw Diagnostic(diagnostic);
}

/// A name that only lacks its namespace comes before one that is spelt alike.
std::string Checker::suggest_imported(const std::string& name, bool is_function) const {
  const imports::Headers* headers = context_.global->module->headers;
  if (headers == nullptr) return "";
  const std::string ending = "::" + name.substr(name.rfind(':') + 1);
  std::vector<std::string> candidates;
  for (const auto& [known, entity] : headers->index().entities) {
    if (is_function ? entity.overloads.empty() : entity.value.empty()) continue;
    if (("::" + known).ends_with(ending)) return fmt::format("did you mean '{}'?", known);
    candidates.push_back(known);
  }
  return suggest(name, candidates);
}

const ImportedCall& Checker::bind_imported(const syntax::Identifier& name,
                                           const std::vector<imports::Argument>& arguments) {
  imports::Headers& headers = *context_.global->module->headers;
  imports::Binding binding = imports::resolve(headers, name.text, arguments);
  if (!binding.failure.message.empty()) {
    throw Diagnostic{.location = name.location,
                     .message = binding.failure.message,
                     .notes = imports::render(binding.failure.remarks)};
  }
  return checked_.imported_calls.emplace_back(
      ImportedCall{&headers.request(), name.text, std::move(binding)});
}

/// Its arguments are checked already.
Types Checker::apply_imported(const Call& call, const Expr& expr) {
  std::vector<imports::Argument> arguments;
  std::vector<Typed> members;
  for (const syntax::ExprPtr& argument : call.arguments) {
    const ExprInfo& info = checked_.expressions[argument.get()];
    arguments.push_back(argument_of(info.types, info.symbol));
    for (const Type& type : info.types) members.push_back({type, argument->location});
  }
  const ImportedCall& callee = bind_imported(call.callee, arguments);
  try {
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      const Expr& argument = *call.arguments[at];
      check_argument(checked_.expressions[&argument].types, argument.location,
                     callee.binding.parameters[at]);
    }
  } catch (Diagnostic& diagnostic) {
    diagnostic.notes = declared_at(callee.binding.place);
    throw;
  }
  const int rank = common_rank(members);
  checked_.expressions[&expr].imported = &callee;
  return types_of(callee.binding.results, rank);
}

Types Checker::check_imported_call(const Call& call, const Expr& expr) {
  for (const syntax::ExprPtr& argument : call.arguments) check_values(*argument);
  return apply_imported(call, expr);
}

/// A header may use a built-in's name for something else, so its function takes only the calls on
/// scalars that it accepts.
std::optional<Types> Checker::check_namesake_of_builtin(const Call& call, const Expr& expr) {
  const auto is_special = [](const syntax::ExprPtr& argument) {
    return argument->as<syntax::StringLiteral>() || argument->as<syntax::Bordered>();
  };
  if (call.clauses || std::ranges::any_of(call.arguments, is_special)) return std::nullopt;
  bool are_scalars = true;
  std::vector<imports::Argument> arguments;
  for (const syntax::ExprPtr& argument : call.arguments) {
    const Types types = check_values(*argument);
    for (const Type& type : types) are_scalars = are_scalars && type.rank == 0;
    arguments.push_back(argument_of(types, checked_.expressions[argument.get()].symbol));
    checked_early_.insert(argument.get());
  }
  if (!are_scalars) return std::nullopt;
  try {
    return apply_imported(call, expr);
  } catch (const Diagnostic&) {
    // One that accepts the call but cannot be copied must not give way to the built-in.
    imports::Headers& headers = *context_.global->module->headers;
    const imports::Binding binding = imports::resolve(headers, call.callee.text, arguments);
    if (!binding.failure.message.empty() && !binding.results.empty()) throw;
    return std::nullopt;
  }
}

/// The terms choose the overload, and the identity follows it.
Types Checker::check_imported_reduction(const Call& call) {
  const Expr& first = *call.arguments[0];
  const Types identity = check_values(*call.arguments[1]);
  const Types terms = check_terms(call);
  imports::Argument operand = argument_of(terms, nullptr);
  for (std::size_t at = 0; at < std::min(terms.size(), identity.size()); ++at) {
    if (!identity[at].is_flexible()) operand.members[at] = {identity[at].element};
  }
  const syntax::Identifier name{first.as<syntax::Name>()->text, first.location};
  const ImportedCall& combine = bind_imported(name, {operand, operand});
  const imports::Binding& binding = combine.binding;
  if (std::ranges::count(binding.parameters, binding.results) != 2) {
    throw Diagnostic{
        .location = first.location,
        .message = fmt::format("'{}' cannot combine", name.text),
        .fix = "it needs two parameters and a result of one type: a number, or a plain structure",
        .notes = declared_at(binding.place)};
  }
  const Types types = types_of(binding.results, 0);
  check_fits(identity, call.arguments[1]->location, types, false);
  check_fits(terms, call.arguments[2]->location, types, false);
  checked_.expressions[&first].imported = &combine;
  return types;
}

}  // namespace heddle::sema
