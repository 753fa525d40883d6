#include "emit/printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "ir/ir.hpp"

namespace heddle::emit {
namespace {

using lower::Expr;
using lower::Node;
using lower::Statement;
using lower::Variable;

constexpr std::size_t kLineWidth = 100;
constexpr std::string_view kContinuation = "    ";
constexpr int kSelectPrecedence = 1;
constexpr int kUnaryPrecedence = 12;
constexpr int kPostfixPrecedence = 13;

int precedence_of(const Node& node) {
  static const std::map<std::string, int> kBinary = {
      {"||", 2}, {"&&", 3}, {"|", 4},  {"^", 5},  {"&", 6},  {"==", 7},
      {"!=", 7}, {"<", 8},  {"<=", 8}, {">", 8},  {">=", 8}, {"<<", 9},
      {">>", 9}, {"+", 10}, {"-", 10}, {"*", 11}, {"/", 11}, {"%", 11}};
  if (node.kind == Node::Kind::binary) return kBinary.at(node.text);
  if (node.kind == Node::Kind::select) return kSelectPrecedence;
  const bool is_negative =
      node.kind == Node::Kind::constant &&
      (is_float(node.type) ? std::signbit(node.value.real) : node.interval.least < 0);
  return node.kind == Node::Kind::unary || is_negative ? kUnaryPrecedence : kPostfixPrecedence;
}

std::string type_name(DType type) {
  switch (type) {
    case DType::i32: return "int";
    case DType::f32: return "float";
    case DType::f64: return "double";
    default: return std::string(name_of(type));
  }
}

/// Whether a number is more likely a mask, a multiplier or a bound than an amount.
bool reads_better_in_hex(DType type, ir::Wide value) {
  const ir::Wide least = ir::Wide{1} << (is_signed_integer(type) ? 48 : 16);
  return value >= least && value % 1000 != 0;
}

std::string spell_constant(DType type, Scalar value) {
  if (is_float(type)) {
    if (std::isnan(value.real)) return fmt::format("heddle::quiet_nan<{}>()", type_name(type));
    if (std::isinf(value.real))
      return fmt::format("{}heddle::infinity<{}>()", value.real < 0 ? "-" : "", type_name(type));
    return ir::to_string(type, value) + (type == DType::f32 ? "f" : "");
  }
  // C has no literal for the least value: its digits alone do not fit.
  if (size_of(type) >= 4 && is_signed_integer(type) &&
      value.integer == ir::Interval::of(type).least) {
    return fmt::format("({} - 1)", spell_constant(type, {.integer = value.integer + 1}));
  }
  const ir::Wide wide = ir::to_wide(type, value);
  std::string digits = reads_better_in_hex(type, wide)
                           ? fmt::format("{:#x}", static_cast<std::uint64_t>(wide))
                           : ir::to_string(type, value);
  switch (type) {
    case DType::boolean:
    case DType::i32: return digits;
    case DType::u32: return digits + "u";
    case DType::i64: return digits + "ll";
    case DType::u64: return digits + "ull";
    default: return fmt::format("{}({})", type_name(type), digits);
  }
}

std::string spell_string(std::string_view text) {
  std::string quoted = "\"";
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool could_be_a_trigraph = c == '?' && at > 0 && text[at - 1] == '?';
    if (c == '"' || c == '\\' || could_be_a_trigraph) quoted += '\\';
    quoted += c == '\n'              ? "\\n"
              : c >= ' ' && c <= '~' ? std::string(1, c)
                                     : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return quoted + '"';
}

std::string spell_extents(const std::vector<std::int64_t>& extents, std::size_t first = 0) {
  std::string text;
  for (std::size_t at = first; at < extents.size(); ++at) text += fmt::format("[{}]", extents[at]);
  return text;
}

/// How the character at `at` changes the depth of brackets. As operators, `<` and `>` follow a
/// space.
int depth_change(std::string_view text, std::size_t at) {
  const char c = text[at];
  if (c == '<' || c == '>') {
    const std::size_t before = text.find_last_not_of("<>", at);
    if (before == std::string_view::npos || text[before] == ' ') return 0;
    return c == '<' ? 1 : -1;
  }
  return c == '(' || c == '[' || c == '{' ? 1 : c == ')' || c == ']' || c == '}' ? -1 : 0;
}

/// How tightly the operator that ends with `last` holds its line together. None if it is no
/// operator.
std::optional<int> tightness_of(char last) {
  constexpr std::array<std::string_view, 7> kLoosestFirst = {",;", "?", ":", "|", "&", "=+-", "*/"};
  for (std::size_t rank = 0; rank < kLoosestFirst.size(); ++rank) {
    if (kLoosestFirst[rank].find(last) != std::string_view::npos) return static_cast<int>(rank);
  }
  return std::nullopt;
}

/// Where a long line breaks best: before a kernel's arguments, or after an `=` whose value then
/// fits, or else in as few brackets as can be, at the loosest operator, and late.
std::size_t break_point(std::string_view text, std::size_t room) {
  constexpr int kBracketCost = 8;
  constexpr int kEarlyCost = 2 * kBracketCost;
  std::size_t best = std::string_view::npos;
  int best_cost = std::numeric_limits<int>::max();
  int depth = 0;
  bool in_string = text.starts_with('"');
  for (std::size_t at = 1; at < text.size() && (at <= room || best == std::string_view::npos);
       ++at) {
    const char c = text[at];
    if (in_string && c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    const std::string_view head = text.substr(0, at);
    const bool rest_fits = kContinuation.size() + text.size() - at <= room;
    if (head.ends_with(">>>(") || (depth == 0 && head.ends_with(" =") && c == ' ' && rest_fits))
      return at;
    depth += depth_change(text, at);
    const std::optional<int> tightness = c == ' ' ? tightness_of(head.back()) : std::nullopt;
    if (!tightness) continue;
    const int cost = kBracketCost * depth + *tightness + (at < room / 3 ? kEarlyCost : 0);
    if (cost <= best_cost) std::tie(best, best_cost) = std::pair(at, cost);
  }
  return best;
}

bool is_simple(const lower::Statements& body) {
  return body.size() == 1 &&
         (body[0].kind == Statement::Kind::assign || body[0].kind == Statement::Kind::evaluate ||
          body[0].kind == Statement::Kind::exit);
}

}  // namespace

void Printer::line(const std::string& text) {
  std::string indent = text.empty() || text.starts_with('#') ? "" : indent_;
  std::string_view rest = text;
  if (has_line_info && location_.file != nullptr && !text.starts_with('#')) {
    // The name goes into the PTX, where the assembler ends it at any double quote.
    std::string file = location_.file->name();
    std::ranges::replace(file, '"', '\'');
    text_ += fmt::format("#line {} {}\n{}{}\n", location_.line(), spell_string(file), indent, text);
    return;
  }
  while (indent.size() + rest.size() > kLineWidth) {
    const std::size_t at = break_point(rest, kLineWidth - std::min(indent.size(), kLineWidth / 2));
    if (at == std::string_view::npos) break;
    text_ += fmt::format("{}{}\n", indent, rest.substr(0, at));
    rest.remove_prefix(rest[at] == ' ' ? at + 1 : at);
    indent = indent_ + std::string(kContinuation);
  }
  text_ += fmt::format("{}{}\n", indent, rest);
}

void Printer::comment(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, [](char c) { return c < ' ' || c > '~'; }, ' ');
  // A backslash at the end, or its trigraph, would make the next line a comment too.
  plain.erase(plain.find_last_not_of(" \\") + 1);
  for (std::size_t at = plain.find("??"); at != std::string::npos; at = plain.find("??"))
    plain.insert(at + 1, " ");
  text_ += indent_ + (plain.empty() ? "//\n" : "// " + plain + "\n");
}

std::string Printer::declaration(const Variable& variable) {
  const std::string type = type_name(variable.type);
  const std::string name = names.declare(variable) + spell_extents(variable.extents);
  const std::string_view restricted = restricts_pointers_ ? " __restrict__" : "";
  switch (variable.kind) {
    case Variable::Kind::state: return fmt::format("{} {}", type, name);
    case Variable::Kind::constant: return fmt::format("constexpr {} {}", type, name);
    case Variable::Kind::input: return fmt::format("const {}*{} {}", type, restricted, name);
    case Variable::Kind::output: return fmt::format("{}*{} {}", type, restricted, name);
    case Variable::Kind::reference: return fmt::format("{}& {}", type, name);
    case Variable::Kind::shared: return fmt::format("__shared__ __align__(16) {} {}", type, name);
    case Variable::Kind::dynamic_shared: return "auto* " + names.of(variable);
    case Variable::Kind::constant_array: return fmt::format("__constant__ {} {}", type, name);
    case Variable::Kind::object: {
      std::string class_name = variable.class_name;
      if (class_name.ends_with("<>")) class_name.insert(class_name.size() - 1, type);
      return fmt::format("{} {}", class_name, name);
    }
    default: return fmt::format("const {} {}", type, name);
  }
}

void Printer::function(const std::string& head, const std::vector<lower::VariablePtr>& parameters,
                       const lower::Statements& body, bool is_kernel) {
  names.open_scope();
  restricts_pointers_ = is_kernel;
  std::vector<std::string> declared;
  for (const lower::VariablePtr& parameter : parameters) {
    declared.push_back(declaration(*parameter));
    if (parameter->kind == Variable::Kind::value)
      declared.back().erase(0, std::string_view("const ").size());
  }
  print_block(fmt::format("{}({}) {{", head, fmt::join(declared, ", ")), body);
  names.close_scope();
}

void Printer::print(const lower::Statements& statements) {
  names.open_scope();
  indent_ += "  ";
  bool follows_code = false;
  for (const Statement& statement : statements) {
    const bool is_comment = statement.kind == Statement::Kind::comment;
    if (std::exchange(follows_code, !is_comment) && is_comment) line("");
    const Location outer = std::exchange(location_, statement.location);
    print(statement);
    location_ = outer;
  }
  indent_.resize(indent_.size() - 2);
  names.close_scope();
}

void Printer::print_block(const std::string& head, const lower::Statements& body,
                          const std::string& tail) {
  line(head);
  print(body);
  if (!tail.empty()) line(tail);
}

void Printer::print(const Statement& statement) {
  const lower::Exprs& exprs = statement.exprs;
  switch (statement.kind) {
    case Statement::Kind::declare: return print_declare(statement);
    case Statement::Kind::assign: return print_assign(statement);
    case Statement::Kind::evaluate: return line(spell(exprs[0]) + ";");
    case Statement::Kind::count: return print_count(statement);
    case Statement::Kind::repeat:
      return print_block(fmt::format("while ({}) {{", spell(exprs[0])), statement.body);
    case Statement::Kind::branch: return print_branch(statement);
    case Statement::Kind::scope: return print_block("{", statement.body);
    case Statement::Kind::exit: return line("break;");
    case Statement::Kind::comment: return comment(statement.text);
    case Statement::Kind::lambda:
      function(fmt::format("const auto {} = [&]", names.declare(*statement.variable)),
               statement.parameters, statement.body, true);
      text_.insert(text_.size() - 1, ";");
      return;
    case Statement::Kind::launch:
      return line(fmt::format("{}<<<{}>>>({});", names.of(*statement.variable),
                              spell_list({exprs.begin(), exprs.begin() + 4}),
                              spell_list(exprs, 4)));
  }
}

void Printer::print_declare(const Statement& statement) {
  const Variable& variable = *statement.variable;
  const std::string initial = spell_list(statement.exprs);
  const std::string head = declaration(variable);
  if (variable.kind == Variable::Kind::dynamic_shared) {
    calls_.insert("heddle::dynamic_shared");
    const std::string rows = spell_extents(variable.extents, 1);
    return line(fmt::format("{} = reinterpret_cast<{}{}>(heddle::dynamic_shared() + {});", head,
                            type_name(variable.type), rows.empty() ? "*" : " (*)" + rows, initial));
  }
  if (statement.exprs.empty()) return line(head + ";");
  const bool is_constructed =
      variable.kind == Variable::Kind::object && variable.class_name != "auto";
  line(is_constructed ? fmt::format("{}({});", head, initial)
                      : fmt::format("{} = {};", head, initial));
}

void Printer::print_assign(const Statement& statement) {
  const std::string target = spell(statement.exprs[0]);
  const Node& value = *statement.exprs[1];
  const bool is_arithmetic =
      value.kind == Node::Kind::binary && value.text.size() == 1 && value.type != DType::boolean;
  if (is_arithmetic && spell(value.operands[0]) == target)
    return line(fmt::format("{} {}= {};", target, value.text, spell(value.operands[1])));
  line(fmt::format("{} = {};", target, spell(statement.exprs[1])));
}

void Printer::print_count(const Statement& statement) {
  if (statement.unroll == Statement::kUnrollFully) line("#pragma unroll");
  if (statement.unroll > 0) line(fmt::format("#pragma unroll {}", statement.unroll));
  const std::string start = spell(statement.exprs[0]);
  names.open_scope();
  const std::string& name = names.declare(*statement.variable);
  const Expr& step = statement.exprs[2];
  print_block(
      fmt::format(
          "for ({0} {1} = {2}; {1} < {3}; {4}) {{", type_name(statement.variable->type), name,
          start, spell(statement.exprs[1], 10),
          lower::is_constant(step, 1) ? "++" + name : fmt::format("{} += {}", name, spell(step))),
      statement.body);
  names.close_scope();
}

void Printer::print_branch(const Statement& statement, const std::string& prefix) {
  const std::string head = fmt::format("{}if ({})", prefix, spell(statement.exprs[0]));
  if (prefix.empty() && statement.otherwise.empty() && is_simple(statement.body) &&
      !has_line_info) {
    const std::size_t start = text_.size();
    print(statement.body[0]);
    const std::string action = text_.substr(start + indent_.size());
    text_.resize(start);
    if (indent_.size() + head.size() + action.size() <= kLineWidth)
      return line(head + " " + action.substr(0, action.size() - 1));
  }
  print_block(head + " {", statement.body, statement.otherwise.empty() ? "}" : "");
  if (statement.otherwise.size() == 1 && statement.otherwise[0].kind == Statement::Kind::branch)
    return print_branch(statement.otherwise[0], "} else ");
  if (!statement.otherwise.empty()) print_block("} else {", statement.otherwise);
}

std::string Printer::spell_list(const lower::Exprs& exprs, std::size_t first) {
  std::string text;
  for (std::size_t at = first; at < exprs.size(); ++at)
    text += (at > first ? ", " : "") + spell(exprs[at]);
  return text;
}

std::string Printer::spell_call(const Node& node) {
  const bool is_method = node.kind == Node::Kind::method;
  if (!is_method) calls_.insert(node.text);
  const std::string arguments =
      node.template_arguments.empty() ? "" : "<" + spell_list(node.template_arguments) + ">";
  return fmt::format("{}{}{}({})", is_method ? spell(node.operands[0]) + "." : "", node.text,
                     arguments, spell_list(node.operands, is_method ? 1 : 0));
}

/// Operators that people confuse get brackets even where C needs none. Those in `a && (b && c)`
/// stay too: without them NVIDIA's compiler makes other machine code, which spills in some
/// stencils.
std::string Printer::spell_binary(const Node& node) {
  constexpr int kSums = 10;
  const int own = precedence_of(node);
  const auto weakest = [&](const Expr& operand, int least) {
    if (operand->kind == Node::Kind::binary && operand->text == node.text && own != 7 && own != 8)
      return least;
    if (node.text == "||" || node.text == "&&") return 7;
    return own == 7 || own == 8 ? kSums : own < kSums ? kUnaryPrecedence : least;
  };
  return fmt::format("{} {} {}", spell(node.operands[0], weakest(node.operands[0], own)), node.text,
                     spell(node.operands[1], weakest(node.operands[1], own + 1)));
}

std::string Printer::spell(const Expr& expr, int weakest) {
  const Node& node = *expr;
  if (precedence_of(node) < weakest) return "(" + spell(expr) + ")";
  const lower::Exprs& operands = node.operands;
  switch (node.kind) {
    case Node::Kind::constant: return spell_constant(node.type, node.value);
    case Node::Kind::string: return spell_string(node.text);
    case Node::Kind::type: return type_name(node.type);
    case Node::Kind::variable: return names.of(*node.variable);
    case Node::Kind::unary: return node.text + spell(operands[0], kPostfixPrecedence);
    case Node::Kind::binary: return spell_binary(node);
    case Node::Kind::select:
      return fmt::format("{} ? {} : {}", spell(operands[0], kSelectPrecedence + 1),
                         spell(operands[1], kSelectPrecedence + 1),
                         spell(operands[2], kSelectPrecedence));
    case Node::Kind::cast: return fmt::format("{}({})", type_name(node.type), spell(operands[0]));
    case Node::Kind::subscript:
      return fmt::format("{}[{}]", spell(operands[0], kPostfixPrecedence), spell(operands[1]));
    case Node::Kind::list: return "{" + spell_list(operands) + "}";
    default: return spell_call(node);
  }
}

}  // namespace heddle::emit
