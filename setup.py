"""Builds the C kernels. Without a working compiler the package installs and runs on numpy alone.

Every file in csrc/ is compiled once for each instruction set, and its kernels get that set's name as a
suffix. bkmref/kernels/native/bridge.py picks a set at run time.
"""

import re
import shutil
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from cffi import FFI
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

MODULE = "bkmref.kernels.native._kernels"
CSRC = Path("csrc")
# Fused multiply-adds round differently from numpy's separate steps. Python's own flags make signed
# overflow wrap, which slows loops.
FLAGS = [
    "-O3",
    "-g0",
    "-std=c11",
    "-Wall",
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-wrapv",
    "-fvisibility=hidden",
]
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, *(f"-mavx512{part}" for part in ("f", "bw", "dq", "vl", "cd", "vnni", "vbmi", "vbmi2"))]


def instruction_sets() -> dict[str, list[str]]:
    platform = sysconfig.get_platform()
    if platform.endswith("x86_64"):
        return {"plain": [], "avx2": AVX2, "avx512": AVX512}
    if platform.endswith(("aarch64", "arm64")):
        return {"plain": [], "neon": []}
    return {"plain": []}


def declarations() -> str:
    """Every kernels.h without its preprocessor lines, and with each prototype repeated for each set."""

    def for_each_set(prototype: re.Match[str]) -> str:
        result, name, parameters = prototype.groups()
        return "\n".join(f"{result}{name}_{isa}{parameters}" for isa in instruction_sets())

    text = "\n".join(path.read_text() for path in sorted(CSRC.glob("*/kernels.h")))
    text = re.sub(r"^#.*|//.*", "", text, flags=re.MULTILINE)
    text = re.sub(r"^(\w[\w ]* )KERNEL\((\w+)\)([^;]*;)", for_each_set, text, flags=re.MULTILINE)
    return text + "\nint processor_has(const char *isa);"


class BuildKernels(build_ext):
    def build_extension(self, extension: Extension) -> None:
        glue = Path(self.build_temp, "_kernels.c")
        glue.parent.mkdir(parents=True, exist_ok=True)
        ffi = FFI()
        ffi.cdef(declarations())
        ffi.set_source(MODULE, "#include <stdint.h>\n" + declarations())
        ffi.emit_c_code(str(glue))
        extension.sources.append(str(glue))
        extension.extra_compile_args = ["-O1", "-g0"]

        def compile_for(isa: str) -> list[str]:
            return self.compiler.compile(
                [str(path) for path in sorted(CSRC.glob("*/*.c"))],
                output_dir=str(glue.parent / isa),
                macros=[("ISA", isa), (f"ISA_{isa.upper()}", "1")],
                include_dirs=[str(CSRC)],
                extra_postargs=FLAGS + instruction_sets()[isa],
            )

        with ThreadPoolExecutor() as pool:
            extension.extra_objects = list(chain(*pool.map(compile_for, instruction_sets())))
        self.force = True
        super().build_extension(extension)


class BuildWithSources(build_py):
    """Puts the C sources in the wheel, beside the module that was built from them."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            shutil.copytree(CSRC, Path(self.build_lib, "bkmref", "csrc"), dirs_exist_ok=True)


setup(
    ext_modules=[Extension(MODULE, ["csrc/processor.c"], optional=True, py_limited_api=True)],
    cmdclass={"build_ext": BuildKernels, "build_py": BuildWithSources},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
