// The IR as text. Values keep their source names, numbered only where names collide.

#include <fmt/format.h>

#include <array>
#include <map>

#include "ir/ir.hpp"

namespace heddle::ir {
namespace {

constexpr std::array<std::string_view, 19> kOpNames = {
    "size",   "parameter", "",          "pick",     "border", "inside", "read",
    "sample", "reduce",    "undefined", "generate", "scan",   "filter", "scatter",
    "write",  "if",        "loop",      "exit",     "assert"};

class Printer {
 public:
  explicit Printer(const Function& function) : function_(function) {}

  std::string run() {
    text_ = fmt::format("fn {}", function_.name);
    print_block(function_.body());
    return text_ + "\n";
  }

 private:
  std::string name(const Value* value) {
    if (value->constant) return to_string(value->type, *value->constant);
    std::string& assigned = names_[value];
    if (assigned.empty()) {
      const int earlier = uses_of_name_[value->name]++;
      assigned = "%" + value->name;
      if (value->name.empty()) assigned += std::to_string(earlier);
      if (!value->name.empty() && earlier > 0) assigned += fmt::format(".{}", earlier);
    }
    return assigned;
  }

  std::string declaration(const Value* value) {
    if (value->is_index()) {
      return fmt::format("{} in {}..{}", name(value), name(value->range.start),
                         name(value->range.end));
    }
    return fmt::format("{}: {}{}", name(value), name_of(value->type),
                       value->is_array ? "[" + list(value->shape) + "]" : "");
  }

  std::string list(const Values& values,
                   std::string (Printer::*show)(const Value*) = &Printer::name) {
    std::string text;
    for (const Value* value : values) text += (text.empty() ? "" : ", ") + (this->*show)(value);
    return text;
  }

  std::string head(const Op& op) {
    switch (op.kind) {
      case OpKind::primitive: return std::string(name_of(op.primitive));
      case OpKind::border: return std::string(name_of(op.border));
      case OpKind::inside: return op.site != 0 ? "check" : "inside";
      case OpKind::scan:
        return fmt::format("scan axis {}{}", op.number, op.reversed ? " reversed" : "");
      case OpKind::scatter: return fmt::format("scatter {}", name_of(op.mode));
      case OpKind::external: return fmt::format("external #{}", op.number);
      case OpKind::running:
        return fmt::format("running along {}{}", name(op.along), op.reversed ? " reversed" : "");
      case OpKind::fold: return fmt::format("fold along {}", name(op.along));
      case OpKind::print: return fmt::format("print \"{}\"", op.label);
      default: return std::string(kOpNames[static_cast<std::size_t>(op.kind)]);
    }
  }

  std::string operands(const Op& op) {
    if (op.kind == OpKind::read) {
      return fmt::format(" {}[{}]{}", name(op.operands[0]), list(op.subscripts()),
                         op.guard != nullptr ? " if " + name(op.guard) : "");
    }
    if (op.kind == OpKind::write) {
      return fmt::format(" #{}[{}], {}", op.number, list(op.subscripts()), name(op.operands[0]));
    }
    return op.operands.empty() ? "" : " " + list(op.operands);
  }

  void print_op(const Op& op) {
    text_ += indent_;
    if (!op.results.empty()) text_ += list(op.results, &Printer::declaration) + " = ";
    text_ += head(op);
    for (const Combiner& combiner : op.combiners)
      text_ += fmt::format(" {}", name_of(combiner.kind));
    text_ += operands(op);
    if (op.scratch != nullptr) text_ += " using " + name(op.scratch);
    for (const Block* block : op.blocks()) {
      if (block != op.body) text_ += block == op.otherwise ? " else" : " with";
      print_block(*block);
    }
    text_ += "\n";
  }

  void print_block(const Block& block) {
    if (!block.indices.empty()) text_ += " for " + list(block.indices, &Printer::declaration);
    if (!block.arguments.empty())
      text_ += " (" + list(block.arguments, &Printer::declaration) + ")";
    text_ += " {\n";
    indent_ += "  ";
    for (const Op* op : block.ops) print_op(*op);
    if (!block.yields.empty()) text_ += indent_ + "yield " + list(block.yields) + "\n";
    indent_.resize(indent_.size() - 2);
    text_ += indent_ + "}";
  }

  const Function& function_;
  std::string text_;
  std::string indent_;
  std::map<const Value*, std::string> names_;
  std::map<std::string, int> uses_of_name_;
};

std::string describe(const Value* value, int depth);

std::string describe_atom(const Value* atom, int depth) {
  if (!atom->name.empty()) return atom->name;
  if (atom->op == nullptr || atom->op->kind != OpKind::primitive || depth == 0) return "...";
  static const std::map<Primitive, std::string_view> kSymbols = {{Primitive::add, "+"},
                                                                 {Primitive::sub, "-"},
                                                                 {Primitive::mul, "*"},
                                                                 {Primitive::div, "/"},
                                                                 {Primitive::mod, "%"}};
  const auto symbol = kSymbols.find(atom->op->primitive);
  std::vector<std::string> operands;
  for (const Value* operand : atom->op->operands) {
    const std::string text = describe(operand, depth - 1);
    const bool needs_brackets = symbol != kSymbols.end() && text.find(' ') != std::string::npos;
    operands.push_back(needs_brackets ? "(" + text + ")" : text);
  }
  if (symbol != kSymbols.end())
    return fmt::format("{} {} {}", operands[0], symbol->second, operands[1]);
  return fmt::format("{}({})", name_of(atom->op->primitive), fmt::join(operands, ", "));
}

std::string describe(const Value* value, int depth) {
  std::string text;
  const auto append = [&](Wide number, const std::string& atom) {
    const auto size = static_cast<std::uint64_t>(number < 0 ? -number : number);
    if (!text.empty()) text += number < 0 ? " - " : " + ";
    if (text.empty() && number < 0) text += "-";
    if (atom.empty() || size != 1) text += std::to_string(size) + (atom.empty() ? "" : " * ");
    text += atom;
  };
  for (const auto& [atom, coefficient] : value->form.terms)
    append(coefficient, describe_atom(atom, depth));
  if (value->form.constant != 0 || text.empty()) append(value->form.constant, "");
  return text;
}

}  // namespace

std::string to_string(const Function& function) { return Printer(function).run(); }

std::string to_string(DType type, Scalar value) {
  if (type == DType::boolean) return value.integer != 0 ? "true" : "false";
  if (type == DType::u64) return std::to_string(static_cast<std::uint64_t>(value.integer));
  if (!is_float(type)) return std::to_string(value.integer);
  const std::string text = type == DType::f64 ? fmt::format("{}", value.real)
                                              : fmt::format("{}", static_cast<float>(value.real));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string describe(const Value* value) {
  constexpr int kDeepest = 4;
  return describe(value, kDeepest);
}

}  // namespace heddle::ir
