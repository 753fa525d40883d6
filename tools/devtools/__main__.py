"""Installs what is missing on Debian or Ubuntu, then builds, tests or lints Heddle."""

import argparse
import sys
from pathlib import Path

from devtools.arm import run_arm_tests
from devtools.build import Build
from devtools.demo import run_demo
from devtools.dependencies import (
    install_build_tools,
    install_clang_libraries,
    install_filecheck,
    use_cuda,
    use_disassemblers,
)
from devtools.fuzzers import FUZZERS, run_fuzzers
from devtools.lint import Sources, lint, reformat
from devtools.packages import python_tools
from devtools.process import DevError
from devtools.suites import run_all_tests, run_gpu_tests


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tools/dev", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.add_argument("-B", dest="folder", type=Path, help="the build folder (build)")
        subparser.add_argument(
            "-D", dest="options", action="append", default=[], help="a CMake option, NAME=VALUE"
        )
        return subparser

    command("build", "build the heddle command")
    command("demo", "blur a photograph, and keep the picture and its CUDA")
    test = command("test", "run all tests")
    gpu_test = command("gpu-test", "run the tests on this machine's GPU, installing nothing")
    gpu_test.add_argument("words", nargs="*", help="run only programs with one in their name")
    command("arm-test", "test the front end and the interpreter on aarch64, under qemu")
    for subparser in (test, gpu_test):
        subparser.add_argument(
            "--timeout", type=float, default=300, help="seconds for each test program (300)"
        )
    fuzzers = command("fuzzers", "run libFuzzer on the front end and the file readers")
    fuzzers.add_argument("--only", choices=FUZZERS, help="run just this one")
    fuzzers.add_argument("--seconds", type=int, default=600, help="for each fuzzer (600)")
    for subparser in (command("lint", "check style and types"), command("format", "reformat")):
        subparser.add_argument("paths", nargs="*", type=Path, help="files or folders (all)")
    return parser.parse_args()


def prepare(build: Build) -> None:
    install_build_tools(build.deps)
    install_clang_libraries()
    use_cuda(build.deps)


def build_with_tests(build: Build) -> None:
    install_filecheck()
    use_disassemblers(build.deps)
    tools = python_tools(build.deps)
    build.configure(f"HEDDLE_LIT={tools / 'lit'}", f"HEDDLE_PYTHON={tools / 'python'}")
    build.compile()


def run_command(arguments: argparse.Namespace) -> bool:
    build = Build((arguments.folder or Build.folder).resolve(), arguments.options)
    match arguments.command:
        case "build":
            prepare(build)
            build.compile_heddle()
        case "demo":
            prepare(build)
            build.compile_heddle()
            run_demo(build)
        case "test":
            prepare(build)
            build_with_tests(build)
            return run_all_tests(build, arguments.timeout)
        case "gpu-test":
            build.configure()
            build.compile()
            return run_gpu_tests(build, arguments.words, arguments.timeout)
        case "fuzzers":
            prepare(build)
            names = [arguments.only] if arguments.only else FUZZERS
            return run_fuzzers(build, names, arguments.seconds)
        case "arm-test":
            install_build_tools(build.deps)
            use_cuda(build.deps)
            return run_arm_tests(build)
        case "lint":
            prepare(build)
            lint(build, Sources(arguments.paths))
        case "format":
            reformat(build, Sources(arguments.paths))
    return True


def main() -> None:
    try:
        sys.exit(0 if run_command(parse_arguments()) else 1)
    except (DevError, FileNotFoundError) as error:
        sys.exit(f"tools/dev: {error}")


if __name__ == "__main__":
    main()
