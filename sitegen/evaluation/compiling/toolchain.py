"""A machine's compilers and libraries, and the commands that build with them."""

from dataclasses import dataclass, field
from pathlib import Path

from sitegen.evaluation.compiling import discovery
from sitegen.evaluation.compiling.discovery import Toolkit, search
from sitegen.evaluation.compiling.flags import for_this_machine
from sitegen.evaluation.machine.torch_files import installed_torch, search_file, torch_version
from sitegen.model import BuildOptions, Language

TORCH_CUDA_DEFINES = (
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
)
# Lists undefined symbols without failing: Python's own are always among them.
LIST_UNDEFINED = "-Wl,-z,defs,--warn-unresolved-symbols"
_TORCH_LIBRARIES = ("c10", "torch_cpu", "torch", "torch_python", "c10_cuda", "torch_cuda")


@dataclass(frozen=True)
class Toolchain:
    """Whatever is missing is left empty, and `missing` says what that prevents."""

    device_kind: str
    capability: str = ""
    torch_version: str = ""
    torch_has_cuda: bool = False
    standard: str = "c++17"
    defines: tuple[str, ...] = ()
    cxx: str = ""
    cxx_version: str = ""
    nvcc: str = ""
    nvcc_version: str = ""
    cuda_home: str = ""
    python_include: str = ""
    torch_includes: tuple[str, ...] = ()
    library_includes: tuple[str, ...] = ()  # cuBLAS, cuDNN and the rest, from torch's pip packages
    libraries: tuple[str, ...] = ()
    torch_cuda: str = ""  # the version of CUDA that torch was built for
    options: BuildOptions = field(default_factory=BuildOptions)  # of the kernels at hand, located

    @classmethod
    def detect(cls, device_kind: str, capability: str = "") -> "Toolchain":
        if (torch := installed_torch()) is None:
            return cls(device_kind, capability)
        has_cuda = (torch / "lib/libtorch_cuda.so").exists()
        torch_cuda = search_file(torch / "version.py", r"^cuda\b.* = '([\d.]+)")
        toolkit, packages = Toolkit(), []
        libraries = [torch / "lib" / f"lib{name}.so" for name in _TORCH_LIBRARIES]
        if device_kind == "cuda":
            toolkit = discovery.find_toolkit(torch_cuda.partition(".")[0])
            packages = discovery.cuda_packages(torch, torch_cuda.partition(".")[0])
            libraries += discovery.cuda_libraries(packages, toolkit)
        cxx = discovery.find_cxx(toolkit)
        standard = search_file(torch / "utils/cpp_extension.py", r"'-std=(c\+\+\d+)'") or "c++17"
        abi = search_file(torch / "share/cmake/Torch/TorchConfig.cmake", r"_GLIBCXX_USE_CXX11_ABI=(\d)")
        return cls(
            device_kind=device_kind,
            capability=capability,
            torch_version=torch_version(torch),
            torch_has_cuda=has_cuda,
            standard="c++17" if toolkit.version.startswith("11.") else standard,  # C++20 came with CUDA 12
            defines=(
                "-DTORCH_API_INCLUDE_EXTENSION_H",
                *([f"-D_GLIBCXX_USE_CXX11_ABI={abi}"] if abi else []),
                *([] if has_cuda else ["-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE"]),
            ),
            cxx=cxx,
            cxx_version=f"{Path(cxx).name} {discovery.version_of(cxx)}",
            nvcc=toolkit.nvcc,
            nvcc_version=f"nvcc {toolkit.version}",
            cuda_home=toolkit.home,
            python_include=discovery.python_include(),
            torch_includes=(str(torch / "include"), str(torch / "include/torch/csrc/api/include")),
            library_includes=discovery.library_includes(packages, toolkit),
            libraries=tuple(str(library) for library in libraries if library.exists()),
            torch_cuda=torch_cuda,
        )

    def missing(self, language: Language) -> str | None:
        """Why this machine can't build kernels in that language, and what to do, as a sentence."""
        if not self.torch_version:
            return "torch is not installed; install sitegen's `eval` extra."
        if language is Language.PYTHON:
            return None
        if language is Language.CUDA and self.device_kind != "cuda":
            return "A CUDA kernel needs a GPU, and the device is the CPU."
        if language is Language.CUDA and not self.nvcc:
            return f"nvcc was not found; {self.how_to_get_nvcc}."
        if language is Language.CUDA and self.torch_cuda.partition(".")[0] not in ("", str(self._nvcc_major)):
            mismatch = f"This machine has {self.nvcc_version}, and torch was built for CUDA {self.torch_cuda}"
            return f"{mismatch}; {self.how_to_get_nvcc}."
        if not self.cxx:
            return "No C++ compiler was found; install one (`apt install g++`), or set CXX to one."
        if not self.python_include:
            return "Python.h was not found; install Python's development headers (`apt install python3-dev`)."
        return None

    @property
    def how_to_get_nvcc(self) -> str:
        version = f"={self.torch_cuda}" if self.torch_cuda else ""
        toolkit = f"CUDA {self.torch_cuda}" if self.torch_cuda else "CUDA"
        return (
            f"set CUDA_HOME to a {toolkit} toolkit, or run `conda install -c conda-forge cuda-nvcc{version}`"
        )

    def fingerprint(self, language: Language) -> str:
        """The flags that affect a run, the same on any machine. Python kernels choose their own."""
        return "" if language is Language.PYTHON else " ".join(self.code_flags(language))

    def code_flags(self, language: Language) -> tuple[str, ...]:
        if language is Language.CUDA:
            fast_math = ["--use_fast_math"] * self.options.fast_math
            return ("-O3", *fast_math, self.target_flag, *self.chosen_flags(language))
        return ("-O3", "-fopenmp", *self.chosen_flags(language))

    def chosen_flags(self, language: Language) -> list[str]:
        """Those of the kernel and its site."""
        flags = self.options.cuda_flags if language is Language.CUDA else self.options.cxx_flags
        return for_this_machine(flags, self.standard)

    @property
    def target(self) -> str:
        """The card, as `9.0a`: from Hopper on, a card's own instructions need CUDA 12's `a`."""
        has_its_own = int(self.capability.partition(".")[0] or 0) >= 9 and self._nvcc_major != 11
        return self.capability + "a" * has_its_own

    @property
    def target_flag(self) -> str:
        number = self.target.replace(".", "")
        return f"-gencode=arch=compute_{number},code=sm_{number}"

    @property
    def _nvcc_major(self) -> int:
        return int(search(r"(\d+)", self.nvcc_version) or 0)

    def compiler(self, language: Language) -> str:
        return self.nvcc_version if language is Language.CUDA else self.cxx_version

    @property
    def compilers(self) -> dict[Language, str]:
        """Those that this machine has, with their versions."""
        return {each: self.compiler(each) for each in (Language.CUDA, Language.CPP) if not self.missing(each)}

    @property
    def header_folders(self) -> list[str]:
        toolkit = [f"{self.cuda_home}/include"] if self.cuda_home else []
        return [*self.torch_includes, self.python_include, *toolkit, *self.library_includes]

    @property
    def header_flags(self) -> list[str]:
        includes = [part for folder in self.header_folders for part in ("-isystem", folder)]
        chosen = [f"-I{folder}" for folder in self.options.include_dirs]
        return [f"-std={self.standard}", *self.defines, *chosen, *includes]

    def compile_command(self, language: Language) -> list[str]:
        code = self.code_flags(language)
        # nvcc objects to an option that is given twice.
        own_standard = any(flag.startswith("-std=") for flag in code)
        common = [*self.header_flags[own_standard:], *code]
        if language is Language.CPP:
            return [self.cxx, *common, "-fPIC", "-fvisibility=hidden"]
        host = ["-ccbin", self.cxx, "-Xcompiler", "-fPIC,-fvisibility=hidden"]
        reports = ["-lineinfo", "-Xptxas", "-v", "-Xcudafe", "--error_limit=100000"]
        return [self.nvcc, *common, *TORCH_CUDA_DEFINES, "--expt-relaxed-constexpr", *host, *reports]

    @property
    def library_flags(self) -> list[str]:
        """Links those libraries that are used, so that they are found again on loading."""
        chosen = self.options.link_flags
        folders = [flag[2:] for flag in chosen if flag.startswith("-L")]
        folders += [str(Path(path).parent) for path in (*chosen, *self.libraries) if path.startswith("/")]
        paths = [f"-Wl,-rpath,{folder}" for folder in dict.fromkeys(folders)]
        return ["-Wl,--as-needed", *chosen, *self.libraries, *paths]

    def link_command(self, language: Language, objects: str, library: str) -> list[str]:
        return [
            *(self.cxx, "-shared", *objects.split(), "-o", library),
            *(["-fopenmp"] if language is Language.CPP else []),
            f"{LIST_UNDEFINED},--warn-once",
            *self.library_flags,
        ]
