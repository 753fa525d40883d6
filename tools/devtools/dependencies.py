"""What each command needs, and how to get the parts that are missing."""

import os
import shutil
from pathlib import Path

from devtools.packages import apt_install, apt_offers, conda_install
from devtools.process import DevError, output_of

LLVM_VERSION = 22
OLDEST_FILECHECK = 14
OLDEST_GCC = 12

PROGRAMS = {"g++": "g++", "cmake": "cmake", "ninja": "ninja-build", "ccache": "ccache"}
LIBRARIES = [
    "ca-certificates",
    "libboost-context-dev",
    "libcli11-dev",
    "libfmt-dev",
    "libgmock-dev",
    "libgtest-dev",
    "libpng-dev",
    "nlohmann-json3-dev",
]
CUDA_FROM_APT = ["cuda-nvcc-13-0", "cuda-nvrtc-dev-13-0", "cuda-cudart-dev-13-0"]
# Unlike cuda-nvcc, cuda-nvcc-impl does not bring a second host compiler.
CUDA_FROM_CONDA = ["cuda-version=13.0", "cuda-nvcc-impl", "cuda-nvrtc-dev", "cuda-cudart-dev"]
DISASSEMBLERS = ["cuobjdump", "nvdisasm"]


def install_build_tools(deps: Path) -> None:
    programs = [package for program, package in PROGRAMS.items() if not shutil.which(program)]
    apt_install([*programs, *LIBRARIES])
    if "CXX" not in os.environ and int(output_of("g++", "-dumpversion").split(".")[0]) < OLDEST_GCC:
        apt_install([f"g++-{OLDEST_GCC}"])
        os.environ["CXX"] = f"g++-{OLDEST_GCC}"
    if not find_cuda(deps):
        if all(map(apt_offers, CUDA_FROM_APT)):
            apt_install(CUDA_FROM_APT)
        else:
            conda_install(deps, "cuda", CUDA_FROM_CONDA)


def install_clang_libraries() -> None:
    """Only the header importer needs them, and CMake leaves it out where there are none."""
    packages = [f"libclang-{LLVM_VERSION}-dev", f"llvm-{LLVM_VERSION}-dev"]
    archives = Path(f"/usr/lib/llvm-{LLVM_VERSION}/lib")
    if all((archives / name).exists() for name in ("libclangTooling.a", "libLLVMSupport.a")):
        return
    if all(map(apt_offers, packages)):
        apt_install(packages)


def find_cuda(deps: Path) -> Path | None:
    """The root of a CUDA 13 toolkit that has both nvcc and NVRTC."""
    roots = [Path(os.environ[name]) for name in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(name)]
    if nvcc := shutil.which("nvcc"):
        roots.append(Path(nvcc).resolve().parents[1])
    roots += [Path("/usr/local/cuda"), Path("/usr/local/cuda-13.0"), deps / "cuda"]
    for root in roots:
        has_nvrtc = any(root.glob("lib*/libnvrtc.so.13"))
        if has_nvrtc and "release 13." in output_of(root / "bin" / "nvcc", "--version"):
            return root
    return None


def use_cuda(deps: Path) -> None:
    """Points CMake, Heddle and the tests at the toolkit."""
    root = find_cuda(deps)
    if not root:
        raise DevError("no CUDA 13 toolkit with nvcc and NVRTC was found; set CUDA_HOME")
    os.environ["CUDA_HOME"] = os.environ["CUDAToolkit_ROOT"] = str(root)  # noqa: SIM112
    os.environ["PATH"] = f"{root / 'bin'}{os.pathsep}{os.environ['PATH']}"


def use_disassemblers(deps: Path) -> None:
    """The tests of machine code need them, and a minimal toolkit has neither."""
    if all(map(shutil.which, DISASSEMBLERS)):
        return
    folder = deps / "disassemblers" / "bin"
    if not all((folder / program).exists() for program in DISASSEMBLERS):
        packages = [f"cuda-{program}" for program in DISASSEMBLERS]
        conda_install(deps, "disassemblers", ["cuda-version=13.0", *packages])
    os.environ["PATH"] = f"{os.environ['PATH']}{os.pathsep}{folder}"


def install_filecheck() -> None:
    """Any recent LLVM's FileCheck will do, so this takes the newest that the distribution has."""
    if shutil.which("FileCheck") or any(Path("/usr/lib").glob("llvm-*/bin/FileCheck")):
        return
    for version in range(LLVM_VERSION, OLDEST_FILECHECK - 1, -1):
        if apt_offers(package := f"llvm-{version}-tools"):
            apt_install([package])
            return
    raise DevError("the distribution has no FileCheck; put one on the PATH")


def clang_tool(deps: Path, name: str) -> str:
    """Returns clang-format or clang-tidy. Their verdicts change with each version of LLVM."""
    program = f"{name}-{LLVM_VERSION}"
    folders = f"{os.environ['PATH']}{os.pathsep}{deps / 'clang' / 'bin'}"
    if not shutil.which(program, path=folders):
        if apt_offers(program):
            apt_install([program])
        else:
            # The second package holds headers such as stddef.h, without which nothing parses.
            packages = [f"clang-tools={LLVM_VERSION}", f"clang-{LLVM_VERSION}"]
            conda_install(deps, "clang", packages)
    if found := shutil.which(program, path=folders):
        return found
    raise DevError(f"{program} could not be installed")
