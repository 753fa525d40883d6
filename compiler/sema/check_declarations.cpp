// Names, scopes, constants and function signatures.

#include <algorithm>
#include <utility>

#include "sema/checker.hpp"
#include "support/limits.hpp"

namespace heddle::sema {

Checked check(const Modules& modules, Diagnostics& diagnostics) {
  return Checker(modules, diagnostics).run();
}

Checker::Checker(const Modules& modules, Diagnostics& diagnostics)
    : modules_(modules), diagnostics_(diagnostics) {}

Checker::Scope::~Scope() {
  for (; context_.declared.size() > outer_count_; context_.declared.pop_back()) {
    context_.locals.erase(context_.declared.back()->name.text);
  }
}

Checked Checker::run() {
  collect_globals(modules_.main());
  for (Global& global : globals_) check_global(global);
  for (const Global& global : globals_) {
    if (global.function == nullptr || global.module != &modules_.main()) continue;
    checked_.functions.push_back(global.function);
    if (!global.is_used) checked_.entry_points.push_back(global.function);
  }
  return std::move(checked_);
}

void Checker::collect_globals(const Module& module) {
  if (module_scopes_.contains(&module)) return;
  ModuleScope& scope = module_scopes_[&module];
  for (const Module* imported : module.imports) {
    collect_globals(*imported);
    for (Global& global : globals_) {
      if (global.module != imported) continue;
      if (global.constant != nullptr) add_global(scope.constants, global.constant->name, global);
      if (global.function != nullptr)
        add_global(scope.functions, global.function->syntax->name, global);
    }
  }
  for (const syntax::Constant& constant : module.syntax.constants) {
    Symbol& symbol = checked_.all_symbols.emplace_back(Symbol{
        .kind = Symbol::Kind::constant, .name = constant.name, .definition = constant.value.get()});
    add_global(scope.constants, constant.name,
               globals_.emplace_back(Global{.module = &module, .constant = &symbol}));
  }
  for (const syntax::Function& function : module.syntax.functions) {
    FunctionInfo& info = checked_.all_functions.emplace_back(FunctionInfo{.syntax = &function});
    add_global(scope.functions, function.name,
               globals_.emplace_back(Global{.module = &module, .function = &info}));
  }
}

void Checker::add_global(Namespace& names, const syntax::Identifier& name, Global& global) {
  const auto [entry, is_new] = names.emplace(name.text, &global);
  if (is_new) return;
  const Global& first = *entry->second;
  const Location earlier =
      (first.constant != nullptr ? first.constant->name : first.function->syntax->name).location;
  diagnostics_.error(name.location,
                     fmt::format("'{}' is already defined, at {}", name.text, to_string(earlier)),
                     "rename one of them");
}

void Checker::check_global(Global& global) {
  if (global.state != Global::State::unchecked) return;
  global.state = Global::State::checking;
  Context outer = std::exchange(context_, Context{.global = &global});
  attempt([&] {
    if (global.function != nullptr) return check_function(*global.function);
    if (global.constant->definition == nullptr) throw AlreadyReported{};
    global.constant->types = check_values(*global.constant->definition);
  });
  if (global.function != nullptr) global.function->is_valid = global.is_valid;
  context_ = std::move(outer);
  global.state = Global::State::checked;
}

void Checker::use_global(Global& global, Location location) {
  if (global.state == Global::State::checking) {
    if (global.constant != nullptr) {
      throw Diagnostic{location,
                       fmt::format("'{}' is defined in terms of itself", location.text())};
    }
    throw Diagnostic{location,
                     fmt::format("'{}' calls itself, directly or through others", location.text()),
                     "there is no recursion; use a loop"};
  }
  global.is_used = true;
  check_global(global);
  context_.global->is_valid = context_.global->is_valid && global.is_valid;
}

bool Checker::attempt(const std::function<void()>& action) {
  const int outer_height = height_;
  const int block_depth = context_.block_depth;
  const int loop_depth = context_.loop_depth;
  try {
    action();
    return true;
  } catch (Diagnostic& diagnostic) {
    diagnostics_.add(std::move(diagnostic));
  } catch (const AlreadyReported&) {
    if (diagnostics_.error_count() == 0) internal_error("an error went unreported");
  }
  height_ = outer_height;
  context_.block_depth = block_depth;
  context_.loop_depth = loop_depth;
  context_.global->is_valid = false;
  return false;
}

void Checker::check_function(FunctionInfo& function) {
  const syntax::Function& source = *function.syntax;
  if (source.has_errors) throw AlreadyReported{};
  declare_sizes(function);
  // Until all shapes are checked, only sizes are in scope.
  std::vector<Types> types(source.parameters.size());
  context_.in_parameter_shape = true;
  for (std::size_t at = 0; at < types.size(); ++at) {
    attempt([&] { types[at] = check_parameter(source.parameters[at], false); });
  }
  context_.in_parameter_shape = false;
  for (std::size_t at = 0; at < types.size(); ++at) {
    const syntax::Parameter& parameter = source.parameters[at];
    function.parameters.push_back(
        parameter.types[0].is_size ? checked_.symbol_of(parameter.name)
                                   : declare(parameter.name, Symbol::Kind::parameter, types[at]));
  }

  if (!source.value) {
    check_results(function);
    check_body(source.body);
    return;
  }
  Types returned;
  for (const Type& type : check_any(*source.value))
    returned.push_back(settled({type, source.value->location}));
  function.returned = returned;
  function.variables.push_back(&checked_.all_symbols.emplace_back(Symbol{
      .kind = Symbol::Kind::result, .name = {"result", source.name.location}, .types = returned}));
}

/// A new name that stands alone as an extent of a parameter declares a size.
void Checker::declare_sizes(FunctionInfo& function) {
  const Types index_type = {{.element = DType::i64}};
  const auto& parameters = function.syntax->parameters;
  for (const syntax::Parameter& parameter : parameters) {
    if (parameter.types[0].is_size) declare(parameter.name, Symbol::Kind::size, index_type);
  }
  const auto is_taken = [&](const std::string& name) {
    return context_.locals.contains(name) || module_scope().constants.contains(name) ||
           is_imported_constant(name) || std::ranges::any_of(parameters, [&](const auto& other) {
             return other.name.text == name;
           });
  };
  for (const syntax::Parameter& parameter : parameters) {
    for (const syntax::TypeName& type : parameter.types) {
      for (const syntax::ExprPtr& extent : type.shape) {
        const auto* name = extent->as<syntax::Name>();
        if (name == nullptr || is_taken(name->text)) continue;
        function.sizes.push_back(
            declare({name->text, extent->location}, Symbol::Kind::size, index_type));
      }
    }
  }
}

Types Checker::check_parameter(const syntax::Parameter& parameter, bool is_result) {
  for (const syntax::TypeName& type : parameter.types) {
    if (type.is_filtered && (!is_result || parameter.types.size() > 1)) {
      throw Diagnostic{type.location, "only a result can have the shape [?]",
                       "name the size, as in 'f32[n]'"};
    }
    if (type.is_size && (is_result || parameter.types.size() > 1 || !type.shape.empty())) {
      throw Diagnostic{type.location, "only a scalar parameter can have the type 'size'",
                       "write 'i64'"};
    }
  }
  const Types types = check_type_names(parameter.types);
  if (const syntax::ExprPtr& value = parameter.default_value) {
    if (is_result || types.size() > 1 || types[0].rank > 0) {
      throw Diagnostic{value->location, "only a scalar parameter can have a default"};
    }
    const bool was_in_shape = std::exchange(context_.in_parameter_shape, false);
    attempt([&] { check_default(*value, types[0].element); });
    context_.in_parameter_shape = was_in_shape;
  }
  return types;
}

void Checker::check_default(const syntax::Expr& value, DType type) {
  const std::vector<const Symbol*> sizes(context_.declared.begin(), context_.declared.end());
  const int earlier_uses = total_uses(sizes);
  check_conversion(check_scalar(value), type);
  if (total_uses(sizes) > earlier_uses) {
    throw Diagnostic{value.location, "a default cannot use a size", "give it a constant"};
  }
}

Types Checker::check_type_names(const syntax::TypeNames& names) {
  Types types;
  for (const syntax::TypeName& name : names) {
    if (name.shape.size() > limits::kRank) {
      throw Diagnostic{name.location, fmt::format("an array has at most {} axes", limits::kRank)};
    }
    for (const syntax::ExprPtr& extent : name.shape) check_integer(*extent, "an extent");
    types.push_back({.element = name.element,
                     .rank = name.is_filtered ? 1 : static_cast<int>(name.shape.size()),
                     .is_filtered = name.is_filtered});
  }
  return types;
}

void Checker::check_results(FunctionInfo& function) {
  const auto& results = function.syntax->results;
  std::vector<Types> types(results.size());
  bool are_known = true;
  for (std::size_t at = 0; at < results.size(); ++at) {
    are_known &= attempt([&] {
      if (results.size() > 1 && results[at].types.size() > 1) {
        throw Diagnostic{results[at].name.location, "one of several results cannot be a tuple",
                         "tuples do not nest; make each member a result"};
      }
      types[at] = check_parameter(results[at], true);
    });
  }
  for (std::size_t at = 0; at < results.size(); ++at) {
    function.results.push_back(declare(results[at].name, Symbol::Kind::result, types[at]));
    if (are_known)
      function.returned.insert(function.returned.end(), types[at].begin(), types[at].end());
  }
}

Symbol* Checker::declare(const syntax::Identifier& name, Symbol::Kind kind, Types types) {
  Symbol* symbol = &checked_.all_symbols.emplace_back(Symbol{
      .kind = kind, .name = name, .types = std::move(types), .block_depth = context_.block_depth});
  checked_.symbols[name.location.text().data()] = symbol;

  FunctionInfo* owner = context_.global->function;
  if (owner != nullptr && kind != Symbol::Kind::index && kind != Symbol::Kind::size)
    owner->variables.push_back(symbol);

  const auto local = context_.locals.find(name.text);
  const auto constant = module_scope().constants.find(name.text);
  Symbol* hidden = local != context_.locals.end() ? local->second : nullptr;
  if (hidden == nullptr) {
    context_.locals[name.text] = symbol;
    context_.declared.push_back(symbol);
    if (constant != module_scope().constants.end()) hidden = constant->second->constant;
  }
  if (hidden == nullptr) return symbol;

  const bool is_assignable =
      hidden->kind == Symbol::Kind::result || hidden->kind == Symbol::Kind::var;
  diagnostics_.error(
      name.location,
      fmt::format("'{}' is already defined, at {}", name.text, to_string(hidden->name.location)),
      is_assignable && kind == Symbol::Kind::let ? "to assign to it, drop the 'let'"
                                                 : "a name may not hide another; choose a new one");
  context_.global->is_valid = false;
  // Later uses could mean either, so they are not checked.
  (local != context_.locals.end() ? hidden : symbol)->types.clear();
  return symbol;
}

Symbol* Checker::find_value(std::string_view name, Location location) {
  if (const auto local = context_.locals.find(name); local != context_.locals.end())
    return local->second;
  const auto found = module_scope().constants.find(name);
  Global* constant = found != module_scope().constants.end() ? found->second : nullptr;
  if (constant == nullptr && !is_imported_constant(name)) return nullptr;
  if (context_.in_parameter_shape &&
      (constant == nullptr || constant->module != context_.global->module)) {
    throw Diagnostic{
        location, fmt::format("the imported constant '{}' would fix this extent", name),
        fmt::format("for a size, choose another name; to fix it, write 'const own_{} = {};' "
                    "and use that",
                    name.substr(name.rfind(':') + 1), name)};
  }
  if (constant == nullptr) return imported_constant({std::string(name), location});
  use_global(*constant, location);
  return constant->constant;
}

Checker::Global* Checker::find_function(std::string_view name) {
  const auto found = module_scope().functions.find(name);
  return found == module_scope().functions.end() ? nullptr : found->second;
}

std::vector<std::string> Checker::visible_values() const {
  std::vector<std::string> names;
  for (const auto& [name, symbol] : context_.locals) names.push_back(name);
  for (const auto& [name, global] : module_scope().constants) names.push_back(name);
  names.insert(names.end(), {"true", "false"});
  return names;
}

void Checker::fail_unknown_value(const std::string& name, Location location) {
  if (context_.global->module->may_lack_names || !context_.unknown_names.insert(name).second) {
    throw AlreadyReported{};
  }
  refuse_imported_name(name, location);
  static const std::map<std::string_view, std::string_view> kHabits = {
      {"M_PI", "write 'pi'"},
      {"INFINITY", "write 'inf'"},
      {"NAN", "write 'nan'"},
      {"np", "the built-ins have no prefix: 'pi', 'exp(x)'"},
      {"threadIdx", "name an index instead: 'y[i] = x[i];' runs for every i"},
      {"blockIdx", "name an index instead: 'y[i] = x[i];' runs for every i"}};
  std::string fix =
      kHabits.contains(name) ? std::string(kHabits.at(name)) : suggest(name, visible_values());
  if (fix.empty()) fix = suggest_imported(name, false);
  if (find_function(name) != nullptr)
    fix = fmt::format("it is a function; call it: '{}(...)'", name);
  if (context_.in_target_subscript && fix.empty()) fix = kScatterFix;
  if (context_.in_parameter_shape) {
    throw Diagnostic{location, fmt::format("'{}' is not a size", name),
                     fmt::format("a size stands alone in some parameter's shape, or is a parameter "
                                 "'{}: size'",
                                 name)};
  }
  throw Diagnostic{location, fmt::format("unknown name '{}'", name), fix};
}

}  // namespace heddle::sema
