#include "explain/schedule_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "explain/parts.hpp"
#include "plan/requests.hpp"

namespace heddle::explain {
namespace {

using Step = plan::Mapping::Step;

Line* find_line(Lines& lines, const Line& like) {
  const auto found = std::ranges::find_if(lines, [&](const Line& line) {
    return line.function == like.function && line.verb == like.verb && line.subject == like.subject;
  });
  return found == lines.end() ? nullptr : &*found;
}

/// What a line can say only once: a launch option's name, or a whole memory space.
std::string key_of(const Line& line, const std::string& option) {
  return line.verb == "launch" ? option.substr(0, option.find('(')) : option;
}

std::string spell(const syntax::ScheduleOption& option) {
  std::vector<std::string> arguments;
  for (const auto& [label, value] : option.arguments)
    arguments.push_back(
        fmt::format("{}{}", label ? label->text + ": " : "", value->location.text()));
  if (arguments.empty()) return option.name.text;
  return fmt::format("{}({})", option.name.text, fmt::join(arguments, ", "));
}

std::vector<std::string> launch_options(const plan::Kernel& kernel, const plan::Plan& plan) {
  const std::string text = describe_scheduled_launch(kernel, plan);
  std::vector<std::string> options;
  for (std::size_t start = 0; start < text.size(); start += options.back().size() + 1)
    options.push_back(text.substr(start, text.find(')', start) + 1 - start));
  const ir::Values& indices = kernel.op->body->indices;
  if (indices.size() == 1 && indices[0]->name == "element") options.emplace_back("flat");
  return options;
}

void add_launch_lines(const plan::Plan& plan, Lines& lines) {
  for (const plan::Kernel& kernel : plan.kernels) {
    if (kernel.mapping.step == Step::parts) continue;
    // A line on an earlier result would keep the later ones, which may read it, out of its kernel.
    const ir::Values& results = kernel.op->results;
    const auto named = std::find_if(results.rbegin(), results.rend(),
                                    [](const ir::Value* result) { return !result->label.empty(); });
    if (named == results.rend()) continue;
    lines.push_back({plan.function.name, "launch", (*named)->label, launch_options(kernel, plan)});
  }
}

void add_place_lines(const plan::Plan& plan, Lines& lines) {
  const auto add = [&](const std::string& label, const std::set<ir::Space>& spaces) {
    Line line{plan.function.name, "place", label};
    for (const ir::Space space : spaces) line.options.emplace_back(ir::name_of(space));
    if (!label.empty()) merge(lines, line);
  };
  // A `place` line replaces a weaker one whole, so it must repeat what that one says.
  const auto add_space = [&](const ir::Value* array, ir::Space space) {
    add(array->label, {space});
    add(array->label, plan::placement_of(array).spaces);
  };
  std::set<std::string> held = stored_labels(plan);
  for (const plan::Kernel& kernel : plan.kernels) {
    for (const plan::Stage& stage : kernel.stages) {
      add_space(stage.array, stage.space);
      held.insert(stage.array->label);
    }
    if (kernel.bins) add_space(kernel.op->result(), ir::Space::shared);
  }
  for (const plan::ConstantArray& constant : plan.constants)
    add_space(constant.array, ir::Space::constant);
  for (const auto& [label, fate] : plan.fates) {
    if (!held.contains(label) && fate.starts_with("never stored")) add(label, {ir::Space::inlined});
  }
}

std::string block_of(const Lines& lines, const std::string& function) {
  std::string text = fmt::format("schedule {} {{\n", function);
  for (const Line& line : lines) {
    if (line.function != function) continue;
    text += fmt::format("  {} {}{};\n", line.verb, line.subject.empty() ? "" : line.subject + " ",
                        fmt::join(line.options, line.verb == "launch" ? " " : ", "));
  }
  return text + "}\n";
}

}  // namespace

void merge(Lines& lines, const Line& line) {
  Line* earlier = find_line(lines, line);
  if (earlier == nullptr) return lines.push_back(line);
  for (const std::string& option : line.options) {
    const auto is_same = [&](const std::string& other) {
      return key_of(line, other) == key_of(line, option);
    };
    if (std::ranges::none_of(earlier->options, is_same)) earlier->options.push_back(option);
  }
}

void merge_weaker(Lines& lines, const Lines& weaker) {
  for (const Line& line : weaker) {
    if (line.verb != "place" || find_line(lines, line) == nullptr) merge(lines, line);
  }
}

Lines lines_of(const syntax::File& file) {
  Lines lines;
  for (const syntax::Schedule& schedule : file.schedules) {
    for (const syntax::Directive& directive : schedule.directives) {
      Line line{schedule.function.text, directive.verb.text, directive.subject.text};
      std::ranges::transform(directive.options, std::back_inserter(line.options), spell);
      merge(lines, line);
    }
  }
  return lines;
}

Lines lines_of(const plan::Plan& plan) {
  Lines lines;
  add_launch_lines(plan, lines);
  add_place_lines(plan, lines);
  return lines;
}

std::string to_text(const Lines& lines, const std::string& entry) {
  std::string text;
  std::set<std::string> done = {entry};
  for (const Line& line : lines) {
    if (done.insert(line.function).second) text += block_of(lines, line.function);
  }
  return text + block_of(lines, entry);
}

}  // namespace heddle::explain
