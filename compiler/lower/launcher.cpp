// The host steps as the body of a C++ function, for the generated file.

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <span>
#include <utility>

#include "lower/element_code.hpp"
#include "lower/lowered.hpp"
#include "support/diagnostics.hpp"

namespace heddle::lower {
namespace {

using ir::Op;
using ir::OpKind;
using ir::Value;

Variable object(std::string hint, std::string class_name, DType type = DType::i32) {
  return {.hint = std::move(hint),
          .kind = Variable::Kind::object,
          .type = type,
          .class_name = std::move(class_name)};
}

/// Without the folder, so that the generated file is the same from wherever it is made.
std::string short_place(const Location& location) {
  return std::filesystem::path(to_string(location)).filename().string();
}

/// A site's message, whose numbers go between the strings.
Exprs message_of(const ir::Site& site, const Exprs& numbers = {}) {
  Exprs parts;
  for (std::size_t at = 0; at < site.parts.size(); ++at) {
    if (at > 0 && !numbers.empty()) parts.push_back(numbers.at(at - 1));
    parts.push_back(
        string((at == 0 ? short_place(site.location) + ": error: " : "") + site.parts[at]));
  }
  return parts;
}

bool is_buffer(const Expr& expr) {
  return expr->variable && expr->variable->kind == Variable::Kind::object;
}

/// The first step at which the host waits for the device, at any depth.
const Fetch* first_fetch(const Steps& steps) {
  for (const Step& step : steps) {
    const Fetch* found = std::get_if<Fetch>(&step.action);
    if (const auto* loop = std::get_if<Loop>(&step.action)) found = first_fetch(loop->body);
    if (const auto* branch = std::get_if<Branch>(&step.action)) {
      found = first_fetch(branch->if_true);
      if (found == nullptr) found = first_fetch(branch->if_false);
    }
    if (found != nullptr) return found;
  }
  return nullptr;
}

using StepSpan = std::span<const Step>;

template <class Action>
bool is(const Step& step) {
  return std::holds_alternative<Action>(step.action);
}

/// Whether the first steps release the array, before anything could write to its buffer.
bool starts_by_releasing(StepSpan steps, const Value* array) {
  for (const Step& step : steps) {
    if (is<Release>(step)) {
      if (std::get<Release>(step.action).array == array) return true;
    } else if (!is<Declare>(step) && !is<Assign>(step) && !is<Allocate>(step)) {
      break;
    }
  }
  return false;
}

/// The second step, if it gives the values that the first declares their first contents.
const Assign* initialization_at(StepSpan steps) {
  if (steps.size() < 2 || !is<Declare>(steps[0]) || !is<Assign>(steps[1])) return nullptr;
  const Assign& assign = std::get<Assign>(steps[1].action);
  return assign.to == std::get<Declare>(steps[0].action).values ? &assign : nullptr;
}

/// The function's end releases everything anyway.
StepSpan without_last_releases(StepSpan steps) {
  while (!steps.empty() && is<Release>(steps.back())) steps = steps.first(steps.size() - 1);
  return steps;
}

class LauncherWriter {
 public:
  explicit LauncherWriter(const Lowered& lowered)
      : lowered_(lowered), function_(lowered.plan->function) {}

  Launcher run(bool checks_alignment) {
    declare_parameters();
    if (checks_alignment) check_alignment();
    if (const Fetch* fetch = first_fetch(lowered_.steps)) refuse_capture(*fetch);
    const auto workspace = std::make_shared<Variable>(object("workspace", "heddle::CudaWorkspace"));
    workspace_ = use(workspace);
    Statements body = code_.nested([&] {
      if (!lowered_.fault_numbers.empty()) declare_faults();
      write(without_last_releases(lowered_.steps));
      deliver_results();
      if (faults_) code_.evaluate(method(faults_, "check"));
    });
    if (variables_in(body).contains(workspace.get()))
      code_.add({.kind = Statement::Kind::declare, .variable = workspace, .exprs = {stream_}});
    for (Statement& statement : body) code_.add(std::move(statement));
    launcher_.body = code_.finish();
    return std::move(launcher_);
  }

 private:
  Expr add_parameter(Variable variable) {
    return use(launcher_.parameters.emplace_back(std::make_shared<Variable>(std::move(variable))));
  }

  /// The function's own parameters, then the sizes in their shapes, then its results.
  void declare_parameters() {
    std::map<std::pair<int, int>, const Value*> in_order;
    for (const Op* op : function_.body().ops) {
      if (op->kind == OpKind::parameter) in_order[{0, op->number}] = op->result();
      if (op->kind != OpKind::size) continue;
      const auto own =
          std::ranges::find(function_.parameters, std::optional(op->number), &ir::Parameter::size);
      in_order[own != function_.parameters.end()
                   ? std::pair(0, static_cast<int>(own - function_.parameters.begin()))
                   : std::pair(1, op->number)] = op->result();
    }
    for (const auto& [position, value] : in_order) {
      const Expr parameter = add_parameter(
          {value->name, value->is_array ? Variable::Kind::input : Variable::Kind::value,
           value->type});
      if (value->op->kind == OpKind::size)
        code_.evaluate(
            call("heddle::check_size", DType::boolean, {string(value->name), parameter}));
      code_.bind(value, parameter);
    }
    for (const ir::Result& result : function_.results) {
      results_.push_back(add_parameter(
          {result.name, Variable::Kind::output, function_.body().yields[results_.size()]->type}));
      if (result.is_filtered)
        results_.push_back(
            add_parameter({result.name + "_count", Variable::Kind::output, DType::i64}));
    }
    stream_ = add_parameter(object("stream", "cudaStream_t"));
  }

  /// Only a plan that counts on it.
  void check_alignment() {
    Exprs arrays;
    for (const VariablePtr& parameter : launcher_.parameters) {
      if (parameter->kind == Variable::Kind::input || parameter->kind == Variable::Kind::output)
        arrays.push_back(use(parameter));
    }
    if (!lowered_.plan->specialization.is_aligned || arrays.empty()) return;
    require(call("heddle::are_aligned", DType::boolean, arrays, {number(plan::kWidestAccess)}),
            {function_.location, {"this code is for arrays that start on 16 bytes"}}, {});
  }

  /// Before any work is enqueued, so that the caller's capture stays as it was.
  void refuse_capture(const Fetch& fetch) {
    const ir::Site site{fetch.op->location,
                        {"the host must wait for this value, so a graph cannot capture the call"}};
    code_.evaluate(
        call("heddle::refuse_capture_of_wait", DType::boolean, {stream_, message_of(site)[0]}));
  }

  void declare_faults() {
    Exprs messages(lowered_.fault_numbers.size());
    for (const auto& [site, number] : lowered_.fault_numbers)
      messages[number - 1] = list(message_of(function_.sites[site - 1]));
    faults_ = code_.declare(object("faults", "heddle::Faults"), {workspace_, list(messages)});
  }

  void deliver_results() {
    Exprs deliveries;
    for (std::size_t at = 0; at < results_.size(); ++at) {
      const Value* result = function_.body().yields[at];
      if (code_[result]->variable != results_[at]->variable)
        deliveries.push_back(list({buffer_of(result), results_[at]}));
    }
    if (!deliveries.empty()) code_.evaluate(method(workspace_, "deliver", {list(deliveries)}));
  }

  Expr pointer_to(const Value* array) const {
    return is_buffer(code_[array]) ? method(code_[array], "data") : code_[array];
  }

  Expr buffer_of(const Value* array) const {
    return is_buffer(code_[array])
               ? code_[array]
               : method(workspace_, "borrow", {code_[array], list(code_[array->shape])});
  }

  Exprs arguments_for(const Whereabouts& where) const {
    Exprs arguments = {where.home ? results_[*where.home] : builtin("nullptr")};
    if (where.is_managed) arguments.push_back(builtin("heddle::kManaged"));
    if (!where.home && !where.is_managed) arguments.clear();
    return arguments;
  }

  void write(StepSpan steps) {
    std::set<const Value*> moved;  // Arrays whose variable has gone on to hold another.
    for (; !steps.empty(); steps = steps.subspan(1)) {
      if (const Assign* assign = initialization_at(steps)) {
        steps = steps.subspan(1);
        for (std::size_t at = 0; at < assign->to.size(); ++at)
          initialize(assign->to[at], assign->from[at], steps, moved);
        continue;
      }
      const auto* release = std::get_if<Release>(&steps[0].action);
      if (release != nullptr &&
          (moved.contains(release->array) || starts_by_overwriting(steps, release->array)))
        continue;
      std::visit([&](const auto& action) { write(action); }, steps[0].action);
    }
  }

  /// To share a buffer and release the old share is to leave it where it is: `make_writable` finds
  /// the same count either way.
  void initialize(const Value* value, const Value* from, StepSpan next,
                  std::set<const Value*>& moved) {
    const bool ends_a_loop = from->op == nullptr && value->op != nullptr &&
                             from->block != nullptr && from->block->parent == value->op;
    if (!value->is_array)
      return code_.bind(value, ends_a_loop ? code_[from] : code_.declare_state(value, code_[from]));
    const bool keeps_its_name = value->name.empty() || value->name == from->name;
    const bool can_move = ends_a_loop || (keeps_its_name && starts_by_releasing(next, from));
    if (can_move && is_buffer(code_[from]) && moved.insert(from).second)
      return code_.bind(value, code_[from]);
    code_.bind(value,
               code_.declare(object(hint_for(value), "auto", value->type), {buffer_of(from)}));
  }

  /// Whether only releases come before an assignment to the array's variable, which releases it.
  bool starts_by_overwriting(StepSpan steps, const Value* array) const {
    const auto next = std::ranges::find_if_not(steps, is<Release>);
    if (next == steps.end() || !is<Assign>(*next)) return false;
    return std::ranges::any_of(std::get<Assign>(next->action).to, [&](const Value* target) {
      return code_[target]->variable == code_[array]->variable;
    });
  }

  void require(const Expr& holds, const ir::Site& site, const Exprs& numbers) {
    code_.branch(negate(holds), [&] {
      if (is_queueing_) code_.evaluate(method(workspace_, "flush"));
      if (faults_) code_.evaluate(method(faults_, "check"));
      code_.evaluate(call("heddle::fail", DType::boolean, message_of(site, numbers)));
    });
  }

  void write(const Compute& step) {
    const Op& op = *step.op;
    if (op.kind == OpKind::size || op.kind == OpKind::parameter) return;
    if (op.kind == OpKind::assertion)
      return require(code_[op.operands[0]], function_.sites[op.site - 1], code_[op.subscripts()]);
    if (op.site == 0) return code_.define(op.result(), lower_scalar(op, code_));
    require(lower_scalar(op, code_), function_.sites[op.site - 1], code_[op.operands]);
    code_.bind(op.result(), truth(true));
  }

  void write(const Fetch& step) {
    const Value* scalar = step.op->result();
    const Expr value = method(faults_ ? faults_ : workspace_, "fetch",
                              {pointer_to(step.op->operands[0])}, {type_argument(scalar->type)});
    code_.bind(scalar, code_.name(hint_for(scalar), value));
  }

  void write(const Allocate& step) {
    const Value* array = step.array;
    const std::optional<int> home = step.where.home;
    if (home && function_.body().yields[*home] == array) return code_.bind(array, results_[*home]);
    Exprs arguments = arguments_for(step.where);
    arguments.insert(arguments.begin(), list(code_[array->shape]));
    const Expr buffer = method(workspace_, "allocate", arguments, {type_argument(array->type)});
    code_.bind(array, code_.declare(object(hint_for(array), "auto", array->type), {buffer}));
  }

  void write(const MakeWritable& step) {
    Exprs arguments = arguments_for(step.where);
    arguments.insert(arguments.begin(), code_[step.array]);
    code_.evaluate(method(workspace_, "make_writable", arguments));
  }

  void write(const Declare& step) {
    for (const Value* value : step.values) {
      code_.bind(value, value->is_array ? code_.declare(object(hint_for(value), "heddle::Buffer<>",
                                                               value->type))
                                        : code_.declare_state(value));
    }
  }

  void write(const Assign& step) {
    Exprs sources;
    for (std::size_t at = 0; at < step.to.size(); ++at) {
      const Value* from = step.from[at];
      sources.push_back(from->is_array ? buffer_of(from) : code_[from]);
      const auto is_overwritten = [&](const Value* target) {
        return code_[target]->variable == sources.back()->variable;
      };
      if (std::none_of(step.to.begin(), step.to.begin() + static_cast<std::ptrdiff_t>(at),
                       is_overwritten))
        continue;
      const std::string hint = "old_" + hint_for(from);
      sources.back() = from->is_array
                           ? code_.declare(object(hint, "auto", from->type), {sources.back()})
                           : code_.name(hint, sources.back());
    }
    for (std::size_t at = 0; at < step.to.size(); ++at) {
      const Expr target = code_[step.to[at]];
      if (target->variable == sources[at]->variable) continue;
      code_.add({.kind = Statement::Kind::assign,
                 .exprs = {target,
                           is_buffer(target) ? sources[at] : convert(sources[at], target->type)}});
    }
  }

  void write(const Release& step) {
    if (is_buffer(code_[step.array])) code_.evaluate(method(code_[step.array], "release"));
  }

  void write(const Branch& step) {
    code_.branch(
        code_[step.condition], [&] { write(step.if_true); }, [&] { write(step.if_false); });
  }

  /// Whether a graph can stand for the steps: they only launch, on plain memory, and never wait.
  bool can_replay(const Steps& steps) const {
    return std::ranges::all_of(steps, [&](const Step& step) {
      if (const auto* loop = std::get_if<Loop>(&step.action)) return can_replay(loop->body);
      if (const auto* branch = std::get_if<Branch>(&step.action))
        return can_replay(branch->if_true) && can_replay(branch->if_false);
      if (const auto* launch = std::get_if<Launch>(&step.action)) {
        const Kernel& kernel = lowered_.kernels[launch->kernel];
        return kernel.constants.empty() && !reads_textures(kernel);
      }
      return !is<Fetch>(step);
    });
  }

  static bool reads_textures(const Kernel& kernel) {
    return std::ranges::count(kernel.arguments, Argument::Kind::texture, &Argument::kind) > 0;
  }

  void write(const Loop& step) {
    constexpr ir::Wide kFewestTurnsToReplay = 24;
    const bool is_long =
        step.index == nullptr || plan::longest(step.index->range) >= kFewestTurnsToReplay;
    if (!is_long || !can_replay(step.body)) return repeat(step.index, [&] { write(step.body); });

    code_.evaluate(method(workspace_, "enter_loop"));
    const bool was_queueing = std::exchange(is_queueing_, true);
    repeat(step.index, [&] {
      write(step.body);
      code_.evaluate(method(workspace_, "end_iteration"));
    });
    is_queueing_ = was_queueing;
    code_.evaluate(method(workspace_, "leave_loop"));
  }

  void repeat(const Value* index, const Code::Action& body) {
    if (index == nullptr)
      return code_.add(
          {.kind = Statement::Kind::repeat, .exprs = {truth(true)}, .body = code_.nested(body)});
    code_.count(hint_for(index), code_[index->range.start], code_[index->range.end], number(1), 0,
                [&](const Expr& at) {
                  code_.bind(index, at);
                  body();
                });
  }

  void write(const Exit& /*step*/) { code_.add({.kind = Statement::Kind::exit}); }

  void write(const Launch& step) {
    const Kernel& kernel = lowered_.kernels[step.kernel];
    Expr has_work = truth(true);
    for (const GridDimension& dimension : kernel.grid) {
      if (dimension.is_folded) continue;
      has_work = both(has_work, apply(ir::Primitive::greater, DType::i64,
                                      {code_[dimension.range.end], code_[dimension.range.start]}));
    }
    const bool needs_scope = !kernel.constants.empty();
    code_.branch(has_work, [&] {
      for (const plan::Requirement& requirement : kernel.plan->requirements) {
        const Expr amount = product_of(requirement.factors);
        // It cites the function, so that the file is the same wherever its schedule is written.
        const ir::Site site{function_.location, requirement.site.parts};
        require(less_equal(amount, number(requirement.most)), site, {amount});
      }
      if (!needs_scope) return launch(kernel);
      code_.add({.kind = Statement::Kind::scope, .body = code_.nested([&] { launch(kernel); })});
    });
  }

  Expr product_of(const ir::Values& factors) const {
    Expr product = number(1);
    for (const Value* factor : factors) product = mul(product, code_[factor]);
    return product;
  }

  void launch(const Kernel& kernel) {
    const Expr lease = kernel.constants.empty()
                           ? nullptr
                           : code_.declare(object("lease", "auto"),
                                           {method(builtin("constant_bank"), "lease", {stream_})});
    for (const auto& [array, symbol] : kernel.constants) {
      code_.evaluate(method(lease, "fill",
                            {use(symbol), pointer_to(array),
                             mul(product_of(array->shape), number(size_of(array->type)))}));
    }
    if (kernel.dynamic_shared_bytes > 0) {
      code_.evaluate(call("heddle::allow_shared_memory", DType::boolean,
                          {use(kernel.name), number(kernel.dynamic_shared_bytes)}));
    }
    Exprs block;
    for (const int threads : kernel.block) block.push_back(number(threads));
    Exprs exprs = {grid_of(kernel), dimensions(block), number(kernel.dynamic_shared_bytes)};
    exprs.insert(is_queueing_ ? exprs.begin() : exprs.end(),
                 is_queueing_ ? use(kernel.name) : stream_);
    for (const Argument& argument : kernel.arguments) exprs.push_back(pass(argument));
    if (is_queueing_) return code_.evaluate(method(workspace_, "launch", exprs));
    code_.add({.kind = Statement::Kind::launch, .variable = kernel.name, .exprs = exprs});
    code_.evaluate(call("heddle::check_launch", DType::boolean, {}));
    if (reads_textures(kernel))
      code_.evaluate(call("heddle::release_textures", DType::boolean, {stream_}));
  }

  Expr blocks_along(const GridDimension& dimension, bool is_x) const {
    if (dimension.fixed > 0) return number(dimension.fixed);
    Expr count = sub(code_[dimension.range.end], code_[dimension.range.start]);
    const ir::Wide most = (count->interval.most + dimension.tile - 1) / dimension.tile;
    if (most > 0 && most <= dimension.most) {
      if (count->interval.is_constant()) return number(static_cast<std::int64_t>(most));
      if (dimension.tile == 1 && count->type == DType::i32) return count;
    }
    return call(is_x ? "heddle::blocks_along_x" : "heddle::blocks_along_yz", DType::u32,
                {count, number(dimension.tile)});
  }

  /// One that takes several calls to work out gets a line of its own.
  Expr grid_of(const Kernel& kernel) {
    Exprs counts;
    for (const GridDimension& dimension : kernel.grid)
      counts.push_back(blocks_along(dimension, counts.empty()));
    Expr grid = dimensions(counts);
    const auto is_call = [](const Expr& count) { return count->kind == Node::Kind::call; };
    if (grid->text != "dim3" || std::ranges::none_of(counts, is_call)) return grid;
    return code_.declare(object("grid", "const dim3"), grid->operands);
  }

  static Expr dimensions(Exprs counts) {
    while (!counts.empty() && is_constant(counts.back(), 1)) counts.pop_back();
    if (counts.size() <= 1) return counts.empty() ? number(1) : counts[0];
    return call("dim3", DType::u32, counts);
  }

  Expr pass(const Argument& argument) {
    const Value* value = argument.value;
    switch (argument.kind) {
      case Argument::Kind::scalar: return convert(code_[value], argument.parameter->type);
      case Argument::Kind::array: return pointer_to(value);
      case Argument::Kind::fault_record: return method(faults_, "record");
      case Argument::Kind::texture: break;
    }
    const std::string_view type = value->type == DType::boolean ? "boolean" : name_of(value->type);
    const Expr request =
        list({pointer_to(value), builtin(fmt::format("heddle::DType::{}", type)),
              number(value->rank()), list(code_[value->shape]), code_[value->shape.back()],
              builtin(fmt::format("heddle::Filter::{}",
                                  kFilterNames[static_cast<std::size_t>(argument.filter)]))});
    return code_.declare(object(hint_for(value) + "_texture", "auto"),
                         {call("heddle::bind_texture", DType::u64, {request, stream_})});
  }

  const Lowered& lowered_;
  const ir::Function& function_;
  Launcher launcher_;
  Code code_;
  Exprs results_;
  Expr stream_;
  Expr workspace_;
  Expr faults_;
  bool is_queueing_ = false;
};

}  // namespace

Launcher lower_launcher(const Lowered& lowered, bool checks_alignment) {
  return LauncherWriter(lowered).run(checks_alignment);
}

}  // namespace heddle::lower
