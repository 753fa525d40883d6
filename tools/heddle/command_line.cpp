// The only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>
#include <cmath>
#include <map>

#include "commands.hpp"
#include "files/scalar_text.hpp"
#include "heddle/error.hpp"

namespace heddle::cli {
namespace {

constexpr const char* kOverview = R"(Examples:
  heddle run blur.hd img=photo.png taps=taps.csv -o out=soft.png
  heddle run vector_add.hd x=10 y=20 --size n=1048576 --verify
  heddle emit convolve.hd -o convolve.cu
  heddle build heat2d.hd -o heat
  heddle explain convolve.hd --place weights=constant --arch sm_90

Exit status: 0 success; 1 a fault in the program or its input; 2 wrong usage;
3 a device or internal failure.)";

constexpr const char* kValueForms = R"(A VALUE is one of:
  a file       .npy, .csv, .tsv, .png, .pgm or .ppm
  a number     or true or false; it fills an array
  a list       such as '[[1, 2], [3, 4]]'
  random       floats in [0, 1), integers in [0, 256))";

/// An option that may repeat, and takes one word each time so that it cannot swallow a NAME=VALUE.
template <class Value>
void add_repeatable(CLI::App& command, const std::string& name, std::vector<Value>& values,
                    const std::string& form, const std::string& help) {
  command.add_option(name, values, help)->allow_extra_args(false)->type_name(form);
}

void add_schedule_options(CLI::App& command, Options& options) {
  const auto add_placements = [&options](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) {
      const std::size_t equals = text.find('=');
      const bool is_one_line = text.find_first_of(";{}/\"\n") == std::string::npos;
      if (equals == std::string::npos || !is_one_line)
        throw CLI::ValidationError("--place", text + " is not NAME=SPACE");
      options.source.placements.emplace_back(text.substr(0, equals), text.substr(equals + 1));
    }
  };
  command
      .add_option_function<std::vector<std::string>>("--place", add_placements,
                                                     "Place an array, whatever the schedule says")
      ->allow_extra_args(false)
      ->type_name("NAME=SPACE");
  add_repeatable(command, "--schedule", options.source.schedules, "FILE",
                 "Add a file's schedules, which win over the program's");
}

void add_source_options(CLI::App& command, Options& options) {
  command.add_option("FILE", options.file, "The .hd file")->required()->type_name("");
  command.add_option("--entry", options.source.entry, "The function, if the file has several")
      ->type_name("NAME");
  add_repeatable(command, "-I", options.source.import_folders, "DIR",
                 "Also look for imports in this folder");
  add_repeatable(command, "-D", options.source.definitions, "NAME[=VALUE]",
                 "Define a macro for imported headers");
  add_schedule_options(command, options);
}

void add_size_option(CLI::App& command, Options& options) {
  add_repeatable(command, "--size", options.arguments.sizes, "NAME=N", "Fix a size");
}

void add_architecture_option(CLI::App& command, Options& options) {
  command
      .add_option("--arch", options.architecture, "The target (default: the GPU here, else sm_75)")
      ->type_name("sm_NN");
}

void add_seed_option(CLI::App& command, Options& options) {
  // CLI11 would wrap a negative seed, and read a leading zero as octal.
  const auto set_seed = [&options](const std::string& text) {
    const std::optional<Scalar> seed = parse_scalar(DType::u64, text);
    if (!seed)
      throw CLI::ValidationError("--seed", text + " is not a " + describe_range(DType::u64));
    options.arguments.seed = seed->integer;
  };
  command.add_option_function<std::string>("--seed", set_seed, "The seed of random (default: 0)")
      ->type_name("N");
}

void add_aligned_option(CLI::App& command, Options& options) {
  command.add_flag("--aligned", options.aligned,
                   "Plan for arrays that start on 16 bytes, as 'run' does");
}

void add_line_info_option(CLI::App& command, Options& options) {
  command.add_flag("--line-info", options.resident.line_info,
                   "Let profilers and compute-sanitizer name the lines of the .hd file");
}

void add_call_options(CLI::App& command, Options& options, const std::string& device_help) {
  add_source_options(command, options);
  command.add_option("VALUES", options.arguments.values, "A value for each parameter")
      ->type_name("NAME=VALUE");
  add_repeatable(command, "-o,--output", options.result_files, "NAME=PATH",
                 "Write a result to a file; PATH alone will do for an only result");
  add_size_option(command, options);
  add_seed_option(command, options);
  command.add_option("--device", options.device, device_help)->type_name("DEVICE");
  command.add_flag_callback(
      "--symbolic", [&options] { options.resident.size_policy = SizePolicy::symbolic; },
      "Run the kernels that serve all sizes, as emit writes them");
  add_line_info_option(command, options);
  command.add_flag("--verify", options.verify, "Compare the results with the interpreter's");
  command.add_flag("--json", options.json, "Print one JSON object");
  command.footer(kValueForms);
}

void add_profile_options(CLI::App& command, Options& options) {
  add_call_options(command, options, "gpu (the default), gpu:N or sim (the simulator)");
  command.add_option("--trace", options.trace_file, "Write a timeline for Perfetto or Chrome")
      ->type_name("PATH");
}

void add_tune_options(CLI::App& command, Options& options) {
  const auto set_budget = [&options](const std::string& text) {
    const std::optional<Scalar> seconds = parse_scalar(DType::f64, text);
    if (!seconds || !std::isfinite(seconds->real) || seconds->real < 0)
      throw CLI::ValidationError("--budget", text + " is not a number of seconds");
    options.budget_seconds = seconds->real;
  };
  const auto set_candidates = [&options](const std::string& text) {
    const std::optional<Scalar> count = parse_scalar(DType::u16, text);
    if (!count)
      throw CLI::ValidationError("--candidates", text + " is not a " + describe_range(DType::u16));
    options.most_candidates = static_cast<int>(count->integer);
  };
  add_call_options(command, options, "gpu (the default), gpu:N or sim (the simulator)");
  command
      .add_option_function<std::string>("--budget", set_budget, "How long to search (default: 30)")
      ->type_name("SECONDS");
  command
      .add_option_function<std::string>("--candidates", set_candidates,
                                        "Stop after running so many")
      ->type_name("N");
}

void add_depfile_option(CLI::App& command, Options& options) {
  command
      .add_option("--depfile", options.depfile, "Write a Make rule with the files that were read")
      ->type_name("PATH");
}

void add_emit_options(CLI::App& command, Options& options) {
  static const std::map<std::string, Stage> kStages = {{"ast", Stage::ast},
                                                       {"ir", Stage::ir},
                                                       {"plan", Stage::plan},
                                                       {"cuda", Stage::cuda},
                                                       {"ptx", Stage::ptx}};
  const auto set_stage = [&options](const std::string& name) {
    if (!kStages.contains(name)) {
      throw CLI::ValidationError("--stage", name + " is not ast, ir, plan, cuda or ptx");
    }
    options.stage = kStages.at(name);
  };
  add_source_options(command, options);
  command.add_option("-o,--output", options.emitted_file, "Write here instead of standard output")
      ->type_name("PATH");
  add_size_option(command, options);
  command
      .add_option_function<std::string>("--stage", set_stage,
                                        "ast, ir, plan, cuda (the default) or ptx")
      ->type_name("STAGE");
  add_architecture_option(command, options);
  add_aligned_option(command, options);
  command.add_flag("--standalone", options.standalone,
                   "Paste in Heddle's headers, so that plain nvcc -c compiles the file");
  add_line_info_option(command, options);
  add_depfile_option(command, options);
}

void add_build_options(CLI::App& command, Options& options) {
  add_source_options(command, options);
  command.add_option("-o,--output", options.emitted_file, "The executable, or a library's folder")
      ->required()
      ->type_name("PATH");
  CLI::Option* library =
      command.add_flag("--library", options.library, "Write NAME.h, NAME.cu and libNAME.a");
  command.add_option("--name", options.library_name, "The name of a library's files and functions")
      ->needs(library)
      ->type_name("NAME");
  add_size_option(command, options);
  add_repeatable(command, "--arch", options.architectures, "sm_NN",
                 "A target; may repeat (default: the GPU here, else sm_75)");
  add_line_info_option(command, options);
  add_depfile_option(command, options);
  command.add_option("--nvcc", options.nvcc, "The CUDA compiler")->type_name("PATH");
}

void add_explain_options(CLI::App& command, Options& options) {
  add_source_options(command, options);
  add_size_option(command, options);
  add_architecture_option(command, options);
  add_aligned_option(command, options);
  command.add_flag("--json", options.json, "Print one JSON object");
}

void add_commands(CLI::App& app, Options& options, Command& chosen) {
  const auto add = [&](const char* name, Command command, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)->group("Commands")->callback([&chosen, command] {
      chosen = command;
    });
  };
  add_call_options(add("run", run, "Compile a program and run it"), options,
                   "auto (the default), gpu, gpu:N, cpu (the interpreter) or sim (the simulator)");
  add_emit_options(add("emit", emit, "Write a program's CUDA, or an earlier stage"), options);
  add_build_options(add("build", build, "Make an executable or a library, through nvcc"), options);
  add_explain_options(add("explain", explain, "Say what the compiler chose, and what it costs"),
                      options);
  add_source_options(add("check", check, "Report a file's errors and warnings"), options);
  add_call_options(add("bench", bench, "Time a program on the GPU, with its inputs resident"),
                   options, "gpu (the default) or gpu:N");
  add_profile_options(add("profile", profile, "Time each kernel, copy and driver call of a run"),
                      options);
  add_tune_options(add("tune", tune, "Search for a faster plan, and print it as a schedule"),
                   options);
  add("devices", devices, "List the GPUs and their limits")
      .add_flag("--json", options.json, "Print a JSON array");
}

[[noreturn]] void fail_usage(const CLI::App& app, std::string what) {
  std::string help = "heddle --help";
  if (const auto commands = app.get_subcommands(); !commands.empty()) {
    help = "heddle " + commands.front()->get_name() + " --help";
  } else if (const std::vector<std::string> words = app.remaining(); !words.empty()) {
    const std::string& word = words.front();
    what = "'" + word + (word.starts_with('-') ? "' is not an option" : "' is not a command");
  }
  throw Error(Error::Kind::usage, what + "; see '" + help + "'");
}

}  // namespace

Command parse_command_line(int argc, const char* const* argv, Options& options) {
  CLI::App app("Heddle compiles array programs to CUDA.", "heddle");
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  Command chosen = nullptr;
  add_commands(app, options, chosen);
  app.footer(kOverview);  // Last, or every command would inherit it.

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    fail_usage(app, error.what());
  }
  if (chosen == nullptr) fail_usage(app, "a command is required");
  return chosen;
}

}  // namespace heddle::cli
