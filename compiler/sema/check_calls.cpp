// Calls of functions, built-ins and reductions.

#include <algorithm>
#include <map>

#include "sema/checker.hpp"

namespace heddle::sema {
namespace {

using ir::Primitive;
using syntax::Call;
using syntax::Expr;
using Kind = ir::Combiner::Kind;

void check_argument_count(const Call& call, std::size_t least, std::size_t most,
                          std::string fix = {}) {
  if (call.arguments.size() >= least && call.arguments.size() <= most) return;
  const std::string wanted =
      least == most ? count_of(most, "argument") : fmt::format("{} to {} arguments", least, most);
  throw Diagnostic{
      call.callee.location,
      fmt::format("'{}' takes {}, not {}", call.callee.text, wanted, call.arguments.size()),
      std::move(fix)};
}

bool are_same_scalars(const Types& a, const Types& b) {
  return std::ranges::equal(a, b, [](const Type& x, const Type& y) {
    return x.element == y.element && x.rank == 0 && y.rank == 0;
  });
}

Type total_type(const Typed& term) {
  const Type& type = term.type;
  if (type.flexibility == Type::Flexibility::real) return type.with_rank(0);
  if (is_float(type.element)) return {.element = promoted(type.element)};
  const DType element = type.element == DType::u64 ? DType::u64 : DType::i64;
  check_conversion(term, element);
  return {.element = element, .is_quotient = type.is_quotient};
}

}  // namespace

std::optional<Kind> find_reduction(std::string_view name) {
  for (int kind = 0; kind <= static_cast<int>(Kind::custom); ++kind) {
    if (name == ir::name_of(static_cast<Kind>(kind))) return static_cast<Kind>(kind);
  }
  return std::nullopt;
}

Types Checker::type_of(const Call& call, const Expr& expr) {
  const std::string& name = call.callee.text;
  Global* function = find_function(name);
  const std::optional<Kind> reduction = find_reduction(name);
  const std::optional<Primitive> builtin = ir::find_builtin(name);
  const bool is_builtin =
      reduction || builtin || name == "clamp" || name == "print" || name == "sample";
  const bool is_imported = function == nullptr && is_imported_function(name);
  if (function == nullptr && !is_builtin && !is_imported) fail_unknown_function(call.callee);
  if (call.clauses && (function != nullptr || !reduction)) {
    throw Diagnostic{call.callee.location,
                     fmt::format("'{}' is not a reduction, so it takes no 'for'", name),
                     "the reductions are sum, prod, min, max, any, all, argmin, argmax and reduce"};
  }

  if (function != nullptr) return check_function_call(call, expr, *function);
  if (is_imported && !is_builtin) return check_imported_call(call, expr);
  if (is_imported && reduction != Kind::custom) {
    if (std::optional<Types> types = check_namesake_of_builtin(call, expr))
      return *std::move(types);
  }
  if (name == "print") return check_print(call);
  if (name == "sample") return check_sample(call);
  if (name == "clamp" || (builtin && reduction && !call.clauses && call.arguments.size() > 1)) {
    return check_extremum(call, expr);
  }
  if (reduction == Kind::custom) return check_custom_reduction(call, expr);
  return reduction ? check_reduction(call, *reduction) : check_builtin(call, expr, *builtin);
}

const FunctionInfo& Checker::use_function(Global& global, Location location) {
  use_global(global, location);
  const FunctionInfo& function = *global.function;
  if (FunctionInfo* caller = context_.global->function) caller->callees.push_back(&function);
  const auto is_unknown = [](const Symbol* parameter) { return parameter->types.empty(); };
  if (function.returned.empty() || std::ranges::any_of(function.parameters, is_unknown)) {
    throw AlreadyReported{};
  }
  return function;
}

Types Checker::check_function_call(const Call& call, const Expr& expr, Global& callee) {
  const FunctionInfo& function = use_function(callee, call.callee.location);
  const auto& parameters = function.syntax->parameters;
  std::size_t required = parameters.size();
  while (required > 0 && parameters[required - 1].default_value) --required;
  check_argument_count(call, required, parameters.size());
  for (std::size_t at = 0; at < call.arguments.size(); ++at) {
    const Expr& argument = *call.arguments[at];
    attempt([&] {
      check_fits(check_values(argument), argument.location, function.parameters[at]->types, false);
    });
  }
  checked_.expressions[&expr].function = &function;
  return function.returned;
}

Types Checker::check_builtin(const Call& call, const Expr& expr, Primitive primitive) {
  check_argument_count(call, ir::arity_of(primitive), ir::arity_of(primitive));
  std::vector<Typed> operands;
  for (const syntax::ExprPtr& argument : call.arguments) operands.push_back(check_value(*argument));
  return operation_type(expr, primitive, call.callee.text, operands);
}

/// `clamp`, and `min` or `max` of several values.
Types Checker::check_extremum(const Call& call, const Expr& expr) {
  const std::string& name = call.callee.text;
  if (name == "clamp") check_argument_count(call, 3, 3, "write 'clamp(x, low, high)'");
  std::vector<Typed> operands;
  for (const syntax::ExprPtr& argument : call.arguments) operands.push_back(check_value(*argument));

  const bool are_literals =
      std::ranges::all_of(operands, [](const Typed& o) { return o.type.literal.has_value(); });
  while (are_literals && operands.size() > 2) {
    const Primitive first = name == "min" ? Primitive::min : Primitive::max;
    operands[1].type =
        check_operation(first, name, expr.location, {operands[0], operands[1]}).result;
    operands.erase(operands.begin());
  }
  return operation_type(expr, name == "max" ? Primitive::max : Primitive::min, name, operands);
}

Types Checker::check_print(const Call& call) {
  const std::string usage = "write 'print(\"label\", x)'";
  check_argument_count(call, 2, 2, usage);
  if (call.arguments[0]->as<syntax::StringLiteral>() == nullptr) {
    throw Diagnostic{call.arguments[0]->location, "expected a label in double quotes", usage};
  }
  return {settled(check_value(*call.arguments[1]))};
}

Types Checker::check_sample(const Call& call) {
  const std::string usage = "write 'sample(a.clamp, y, x)'";
  check_argument_count(call, 2, 4, usage);
  const Expr& source = *call.arguments[0];
  const Type array = settled(check_array(source));
  if (source.as<syntax::Bordered>() == nullptr) {
    throw Diagnostic{source.location, "'sample' needs a border mode", usage};
  }
  if (array.rank != std::ssize(call.arguments) - 1) {
    throw Diagnostic{source.location,
                     fmt::format("this is {}, but 'sample' has {}", describe({array}),
                                 count_of(call.arguments.size() - 1, "position"))};
  }
  std::vector<Typed> positions;
  for (std::size_t at = 1; at < call.arguments.size(); ++at) {
    positions.push_back(check_value(*call.arguments[at]));
    check_conversion(positions.back(), DType::f64);
  }
  return {{.element = array.element == DType::f64 ? DType::f64 : DType::f32,
           .rank = common_rank(positions)}};
}

/// The scalars that a reduction combines: its last argument, or that array's elements.
Types Checker::check_terms(const Call& call) {
  const Expr& terms = *call.arguments.back();
  if (!call.clauses) {
    const Typed array = check_value(terms);
    if (array.type.rank > 0) return {array.type.with_rank(0)};
    throw Diagnostic{terms.location,
                     fmt::format("'{}' needs an array or a 'for'", call.callee.text),
                     fmt::format("write '{}(x[i] for i < n)'", call.callee.text)};
  }
  const Scope scope(context_);
  check_clauses(*call.clauses);
  Types types;
  for (const Type& type : check_values(terms)) {
    if (type.rank > 0) {
      throw Diagnostic{
          terms.location,
          fmt::format("a reduction combines scalars, but this is {}", describe({type})),
          "index the result too: 'y[j] = sum(x[i, j] for i < n);'"};
    }
    types.push_back(type.with_rank(0));
  }
  return types;
}

Types Checker::check_reduction(const Call& call, Kind kind) {
  check_argument_count(call, 1, 1,
                       "to reduce along one axis, write 'y[i] = sum(x[i, j] for j < n);'");
  const Location location = call.arguments[0]->location;
  Types terms = check_terms(call);
  if (terms.size() > 1 && kind != Kind::sum) {
    throw Diagnostic{location, "only 'sum' and 'reduce' combine tuples"};
  }
  switch (kind) {
    case Kind::sum: hint_at_histogram(call); [[fallthrough]];
    case Kind::product:
      for (Type& term : terms) term = total_type({term, location});
      return terms;
    case Kind::any:
    case Kind::all: check_conversion({terms[0], location}, DType::boolean); return terms;
    case Kind::min:
    case Kind::max:
      return is_float(terms[0].element) || !terms[0].is_flexible()
                 ? terms
                 : Types{settled({terms[0], location})};
    default: break;
  }
  if (call.clauses && call.clauses->ranges.size() > 1) {
    throw Diagnostic{call.clauses->ranges[1].index.location,
                     fmt::format("'{}' takes one index", call.callee.text),
                     "give it a whole array, and it gives the flattened position"};
  }
  settled({terms[0], location});
  return {{.element = DType::i64}};
}

Types Checker::check_custom_reduction(const Call& call, const Expr& expr) {
  const std::string usage = "write 'reduce(combine, identity, x[i] for i < n)'";
  check_argument_count(call, 3, 3, usage);
  const Expr& first = *call.arguments[0];
  const auto* name = first.as<syntax::Name>();
  Global* global = name != nullptr ? find_function(name->text) : nullptr;
  if (global == nullptr && name != nullptr) {
    if (is_imported_function(name->text)) return check_imported_reduction(call);
    const bool may_be_imported = !suggest_imported(name->text, true).empty();
    if (may_be_imported || context_.global->module->may_lack_names)
      fail_unknown_function({name->text, first.location});
  }
  if (global == nullptr) throw Diagnostic{first.location, "expected the name of a function", usage};

  const FunctionInfo& combine = use_function(*global, first.location);
  const Types& types = combine.returned;
  const auto is_operand = [&](const Symbol* parameter) {
    return are_same_scalars(parameter->types, types);
  };
  if (combine.parameters.size() != 2 || !std::ranges::all_of(combine.parameters, is_operand)) {
    throw Diagnostic{
        first.location, fmt::format("'{}' cannot combine", name->text),
        "it needs two parameters and a result of one type: a scalar, or a tuple of scalars"};
  }
  check_fits(check_values(*call.arguments[1]), call.arguments[1]->location, types, false);
  check_fits(check_terms(call), call.arguments[2]->location, types, false);
  checked_.expressions[&expr].function = &combine;
  return types;
}

/// Spots `sum(... for i < n if key[i] == b)`, where `b` is an index from outside.
void Checker::hint_at_histogram(const Call& call) {
  if (!call.clauses || !call.clauses->condition) return;
  const auto* test = call.clauses->condition->as<syntax::Binary>();
  if (test == nullptr || test->op != "==") return;
  const auto is_bin = [&](const Expr& side, const Expr& other) {
    const auto* name = side.as<syntax::Name>();
    const auto local = name != nullptr ? context_.locals.find(name->text) : context_.locals.end();
    return local != context_.locals.end() && local->second->kind == Symbol::Kind::index &&
           other.as<syntax::Subscript>() != nullptr;
  };
  if (is_bin(*test->left, *test->right) || is_bin(*test->right, *test->left)) {
    diagnostics_.warning(call.clauses->condition->location,
                         "this reads every key once for each bin",
                         "a scatter reads them once: 'bins = 0; bins[key[i]] += 1 for i < n;'");
  }
}

void Checker::fail_unknown_function(const syntax::Identifier& name) {
  if (context_.global->module->may_lack_names) throw AlreadyReported{};
  refuse_imported_name(name.text, name.location);
  static const std::map<std::string_view, std::string_view> kHabits = {
      {"float", "write 'f32(x)'"},
      {"double", "write 'f64(x)'"},
      {"int", "write 'i32(x)'"},
      {"len", "use the size that the array's type names"},
      {"range", "write 'i < n' or 'i in a..b'"},
      {"mean", "write 'sum(x) / n'"},
      {"dot", "write 'sum(a * b)'"},
      {"zeros", "write 'let a: f32[n] = 0;'"},
      {"cumsum", "write 'y[i] = sum(x[j] for j <= i);'"},
      {"where", "write 'condition ? a : b'"}};
  std::vector<std::string> candidates = {"clamp", "print", "sample"};
  for (const auto& [known, global] : module_scope().functions) candidates.push_back(known);
  for (int at = static_cast<int>(Primitive::abs); at <= static_cast<int>(Primitive::fma); ++at) {
    candidates.emplace_back(ir::name_of(static_cast<Primitive>(at)));
  }
  for (int at = 0; at <= static_cast<int>(Kind::custom); ++at) {
    candidates.emplace_back(ir::name_of(static_cast<Kind>(at)));
  }
  const std::string unqualified = name.text.substr(name.text.rfind(':') + 1);
  std::string fix = kHabits.contains(name.text) ? std::string(kHabits.at(name.text))
                                                : suggest(unqualified, candidates);
  if (const std::string imported = suggest_imported(name.text, true); !imported.empty())
    fix = imported;
  if (context_.locals.contains(name.text))
    fix = fmt::format("to read an element, write '{}[i]'", name.text);
  throw Diagnostic{name.location, fmt::format("unknown function '{}'", name.text), fix};
}

}  // namespace heddle::sema
