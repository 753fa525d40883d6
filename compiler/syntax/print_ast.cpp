// Prints the tree with one statement a line and every operation in parentheses.

#include <fmt/format.h>

#include "syntax/ast.hpp"

namespace heddle::syntax {
namespace {

class Printer {
 public:
  std::string show(const File& file) {
    std::string text;
    for (const Import& import : file.imports) text += fmt::format("import \"{}\"\n", import.path);
    for (const Constant& constant : file.constants) {
      text += fmt::format("const {} = {}\n", constant.name.text, show(constant.value));
    }
    for (const Function& function : file.functions) text += show(function) + "\n";
    for (const Schedule& schedule : file.schedules) {
      text += fmt::format("schedule {}\n", schedule.function.text);
      for (const Directive& line : schedule.directives) {
        text += fmt::format("  {} {} {}\n", line.verb.text, line.subject.text, list(line.options));
      }
    }
    return text;
  }

 private:
  template <class T>
  std::string list(const std::vector<T>& items) {
    std::string text;
    for (const T& item : items) text += (text.empty() ? "" : ", ") + show(item);
    return text;
  }

  template <class T>
  std::string bracketed(const std::vector<T>& items) {
    return items.empty() ? "" : "[" + list(items) + "]";
  }

  template <class... T>
  std::string show(const std::variant<T...>& choice) {
    return std::visit([this](const auto& node) { return this->show(node); }, choice);
  }

  std::string show(const ExprPtr& expr) { return show(expr->node); }
  static std::string show(const Identifier& name) { return name.text; }
  static std::string show(const IntegerLiteral& literal) { return std::to_string(literal.value); }
  static std::string show(const RealLiteral& literal) { return fmt::format("{:#}", literal.value); }
  static std::string show(const BoolLiteral& literal) { return literal.value ? "true" : "false"; }
  static std::string show(const StringLiteral& literal) { return '"' + literal.text + '"'; }
  static std::string show(const Name& name) { return name.text; }
  static std::string show(const Break& /*unused*/) { return "break"; }

  std::string show(const Unary& e) { return fmt::format("({}{})", e.op, show(e.operand)); }
  std::string show(const Binary& e) {
    return fmt::format("({} {} {})", show(e.left), e.op, show(e.right));
  }
  std::string show(const Conditional& e) {
    return fmt::format("({} ? {} : {})", show(e.condition), show(e.if_true), show(e.if_false));
  }
  std::string show(const Cast& e) {
    return fmt::format("{}({})", name_of(e.type), show(e.operand));
  }
  std::string show(const Call& e) {
    return fmt::format("{}({}{})", e.callee.text, list(e.arguments),
                       e.clauses ? show(*e.clauses) : "");
  }
  std::string show(const Bordered& e) { return show(e.array) + "." + e.mode.text; }
  std::string show(const Subscript& e) { return show(e.array) + bracketed(e.indices); }
  std::string show(const Tuple& e) { return "(" + list(e.items) + ")"; }
  std::string show(const ArrayLiteral& e) { return bracketed(e.items); }
  std::string show(const Filter& e) { return "[" + show(e.value) + show(e.clauses) + "]"; }
  std::string show(const BlockExpr& e) { return block(e.statements, e.value); }

  std::string show(const Range& range) {
    return fmt::format("{} in {}{}{}", range.index.text, range.start ? show(range.start) : "0",
                       range.includes_end ? "..=" : "..", show(range.end));
  }
  std::string show(const Clauses& clauses) {
    return " for " + list(clauses.ranges) +
           (clauses.condition ? " if " + show(clauses.condition) : "");
  }
  std::string show(const TypeName& type) {
    const std::string element(type.is_size ? "size" : name_of(type.element));
    return element + (type.is_filtered ? "[?]" : bracketed(type.shape));
  }
  std::string annotation(const TypeNames& types) {
    if (types.empty()) return "";
    return types.size() == 1 ? ": " + list(types) : ": (" + list(types) + ")";
  }

  std::string show(const Let& s) {
    return fmt::format("{} {}{}{} = {}", s.is_variable ? "var" : "let", list(s.names),
                       bracketed(s.indices), annotation(s.types), show(s.value));
  }
  std::string show(const Assignment& s) {
    return fmt::format("{}{}{} {}= {}{}", list(s.targets), s.border ? "." + s.border->text : "",
                       bracketed(s.subscripts), s.op, show(s.value),
                       s.scatter ? show(*s.scatter) : "");
  }
  std::string show(const For& s) { return "for " + show(s.range) + " " + block(s.body); }
  std::string show(const While& s) { return "while " + show(s.condition) + " " + block(s.body); }
  std::string show(const If& s) {
    return fmt::format("if {} {}{}", show(s.condition), block(s.if_true),
                       s.if_false.empty() ? "" : " else " + block(s.if_false));
  }
  std::string show(const Assert& s) { return "assert " + show(s.condition); }

  std::string block(const Statements& statements, const ExprPtr& value = nullptr) {
    const std::string outer = indent_;
    indent_ += "  ";
    std::string text = "{\n";
    for (const Statement& statement : statements) text += indent_ + show(statement.node) + "\n";
    if (value) text += indent_ + show(value) + "\n";
    indent_ = outer;
    return text + indent_ + "}";
  }

  std::string show(const Parameter& p) {
    return p.name.text + annotation(p.types) +
           (p.default_value ? " = " + show(p.default_value) : "");
  }
  std::string show(const Function& f) {
    const std::string head = fmt::format("fn {}({})", f.name.text, list(f.parameters));
    if (f.value) return head + " = " + show(f.value);
    return fmt::format("{} -> ({}) {}", head, list(f.results), block(f.body));
  }
  std::string show(const ScheduleOption::Argument& argument) {
    return (argument.label ? argument.label->text + ": " : "") + show(argument.value);
  }
  std::string show(const ScheduleOption& option) {
    return option.name.text + (option.arguments.empty() ? "" : "(" + list(option.arguments) + ")");
  }

  std::string indent_;
};

}  // namespace

std::string to_string(const File& file) { return Printer().show(file); }

}  // namespace heddle::syntax
