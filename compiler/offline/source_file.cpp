// nvcc compiles the one file once for each architecture, and each time keeps only the bodies of the
// kernels that were planned for it. At run time, the image that the device loaded picks the plans.

#include "offline/source_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "emit/device_headers.hpp"
#include "heddle/error.hpp"

namespace heddle::offline {
namespace {

using Kind = Argument::Kind;

/// A file has room for only one plan's constant memory, so the variants share their symbols.
class SharedConstants {
 public:
  explicit SharedConstants(std::int64_t room) : room_(room) {}

  /// False, with nothing changed, if they do not fit beside those that are there.
  bool try_to_add(const std::vector<lower::Variable>& constants) {
    std::map<std::string, lower::Variable> merged = symbols_;
    for (const lower::Variable& constant : constants) {
      lower::Variable& symbol = merged.try_emplace(constant.hint, constant).first->second;
      if (symbol.type != constant.type) return false;
      symbol.extents[0] = std::max(symbol.extents[0], constant.extents[0]);
    }
    std::int64_t bytes = 0;
    for (const auto& [name, symbol] : merged) bytes += symbol.extents[0] * size_of(symbol.type);
    if (bytes > room_) return false;
    symbols_ = std::move(merged);
    return true;
  }

  std::string declarations() const {
    std::string text;
    for (const auto& [name, symbol] : symbols_)
      text +=
          fmt::format("__constant__ {} {}[{}];\n", cuda_type(symbol.type), name, symbol.extents[0]);
    return text.empty() ? "" : text + "heddle::ConstantBank constant_bank;\n\n";
  }

 private:
  std::int64_t room_;
  std::map<std::string, lower::Variable> symbols_;
};

/// A variant that is in the file.
struct Placed {
  int capability = 0;
  const Variant* variant = nullptr;
  emit::Section section;

  std::string name() const { return fmt::format("sm_{}_{}", capability, variant->name); }
  const plan::Plan& plan() const { return variant->compiled.plan(); }
};

class SourceWriter {
 public:
  SourceWriter(const Interface& interface, const std::vector<Architecture>& architectures,
               bool has_line_info)
      : interface_(interface),
        architectures_(architectures),
        constants_(architectures.front().variants.front().compiled.plan().constant_room()) {
    // From the last, so that the general variants are the first to get constant memory.
    for (std::size_t at = 0; at < architectures.size(); ++at) {
      const std::vector<Variant>& variants = architectures[at].variants;
      for (auto variant = variants.rbegin(); variant != variants.rend(); ++variant) {
        emit::Section section =
            emit::emit_section(variant->compiled.lowered(), device_condition(at), has_line_info);
        if (constants_.try_to_add(section.constants)) {
          placed_.push_back({architectures[at].capability, &*variant, std::move(section)});
        } else if (variant == variants.rbegin()) {
          throw Error(Error::Kind::usage,
                      "these architectures' plans need too much constant memory together; "
                      "build for each on its own");
        }
      }
    }
    std::ranges::reverse(placed_);
  }

  std::string run(const ir::Function& function) {
    print_extent_function(function, printer_);
    print_dispatch();
    std::string text = includes() + "\nusing namespace heddle::types;\n\n" +
                       function.imported_source + "namespace {\n\n" + constants_.declarations();
    for (const Placed& placed : placed_) {
      text += fmt::format("namespace {0} {{\n\n{1}\n}}  // namespace {0}\n\n", placed.name(),
                          placed.section.text);
    }
    return text + "namespace generated {\n\n" + printer_.take() +
           "\n}  // namespace generated\n}  // namespace\n\n";
  }

 private:
  std::string device_condition(std::size_t at) const {
    std::vector<std::string> bounds;
    if (at > 0)
      bounds.push_back(fmt::format("__CUDA_ARCH__ >= {}0", architectures_[at].capability));
    if (at + 1 < architectures_.size())
      bounds.push_back(fmt::format("__CUDA_ARCH__ < {}0", architectures_[at + 1].capability));
    return fmt::to_string(fmt::join(bounds, " && "));
  }

  std::string includes() const {
    std::vector<std::string> lines;
    const auto add = [&](const std::string& line) {
      if (std::ranges::count(lines, line) == 0) lines.push_back(line);
    };
    for (const std::string_view header : emit::device_headers(printer_.calls(), false))
      add(fmt::format("#include \"heddle/device/{}.cuh\"", header));
    for (const Placed& placed : placed_) std::ranges::for_each(placed.section.includes, add);
    add("#include \"heddle/launcher_entry.hpp\"");
    return fmt::format("{}\n", fmt::join(lines, "\n"));
  }

  void print_dispatch() {
    printer_.line("\n__global__ void probe() {}\n");
    std::string parameters;
    for (const Argument& argument : interface_.passed()) {
      parameters +=
          fmt::format("{} {}, ", passed_as(argument, cuda_type(argument.type)), argument.name);
    }
    printer_.line("int loaded_architecture() {");
    printer_.line(fmt::format("  static heddle::LoadedImage image(probe, \"{}\");",
                              names_of(architectures_)));
    printer_.line("  return image.architecture();\n}\n");

    printer_.line(fmt::format("void dispatch({}cudaStream_t stream) {{", parameters));
    print_extents(interface_, printer_);
    print_array_checks();
    for (const Placed& placed : placed_) print_launch(placed);
    printer_.line("}");
  }

  void print_array_checks() {
    printer_.line("  heddle::CallArrays arrays(stream);");
    std::vector<std::string> arrays;
    for (const Argument& argument : interface_.arguments) {
      if (argument.rank() > 0) arrays.push_back(argument.name);
      if (argument.kind != Kind::result && argument.kind != Kind::count) continue;
      printer_.line(fmt::format("  arrays.result(\"{}\", {}, {});", argument.source_name(),
                                argument.name, axes_of(argument)));
    }
    for (const Argument& argument : interface_.arguments) {
      if (argument.kind != Kind::array) continue;
      printer_.line(fmt::format("  {0} = arrays.parameter(\"{1}\", {0}, {2});", argument.name,
                                argument.source_name(), axes_of(argument)));
    }
    printer_.line(
        fmt::format("  [[maybe_unused]] const bool is_aligned = heddle::start_on_16_bytes({{{}}});",
                    fmt::join(arrays, ", ")));
    printer_.line(architectures_.size() > 1
                      ? "  const int architecture = generated::loaded_architecture();"
                      : "  generated::loaded_architecture();  // Throws if no GPU can run this.");
  }

  std::vector<std::string> guard_of(const Placed& placed) const {
    std::vector<std::string> conditions;
    if (placed.capability != architectures_.front().capability)
      conditions.push_back(fmt::format("architecture >= {}", placed.capability));
    const plan::Specialization& specialization = placed.plan().specialization;
    if (specialization.is_aligned) conditions.emplace_back("is_aligned");
    for (int number = 0; const plan::SizeClass& served : specialization.sizes) {
      const Argument& size = interface_.size(number++);
      const ir::Interval& interval = served.interval;
      if (size.fixed) continue;
      if (interval.least > 0)
        conditions.push_back(fmt::format("{} >= {}", size.name, std::int64_t(interval.least)));
      if (interval.most < kLargestSize)
        conditions.push_back(fmt::format("{} <= {}", size.name, std::int64_t(interval.most)));
      if (interval.multiple > 1)
        conditions.push_back(fmt::format("{} % {} == 0", size.name, interval.multiple));
    }
    return conditions;
  }

  void print_launch(const Placed& placed) {
    std::string arguments;
    for (const Argument& argument : interface_.arguments) {
      // A launcher leaves out the sizes that its plan has made constants.
      if (argument.kind == Kind::size &&
          placed.plan().specialization.sizes[argument.number].interval.is_constant())
        continue;
      arguments += (argument.fixed ? std::to_string(*argument.fixed) : argument.name) + ", ";
    }
    const std::string call = fmt::format("return {}::launch({}stream);", placed.name(), arguments);
    const std::vector<std::string> guard = guard_of(placed);
    if (!guard.empty()) printer_.line(fmt::format("  if ({})", fmt::join(guard, " && ")));
    printer_.line((guard.empty() ? "  " : "    ") + call);
  }

  const Interface& interface_;
  const std::vector<Architecture>& architectures_;
  SharedConstants constants_;
  std::vector<Placed> placed_;  ///< In the order in which a call tries them.
  emit::Printer printer_;
};

}  // namespace

std::string common_source(const ir::Function& function, const Interface& interface,
                          const std::vector<Architecture>& architectures, bool has_line_info) {
  return SourceWriter(interface, architectures, has_line_info).run(function);
}

std::string names_of(const std::vector<Architecture>& architectures) {
  std::string names;
  for (const Architecture& architecture : architectures)
    names += fmt::format("{}sm_{}", names.empty() ? "" : ", ", architecture.capability);
  return names;
}

}  // namespace heddle::offline
