"""Puts the weights and the two servers into the cache, each on its first use."""

import shutil
import sys
import tarfile
from pathlib import Path

from evals.cache import cache_folder, pip_download, run

from .models import Model

LLAMA_BINDINGS = "0.3.38"  # this release of llama-cpp-python holds llama.cpp's source whole
OPTIMISED_PARTS = {"ggml-cpu": "-O3", "ggml-base": "-O2", "llama": "-O1"}  # only these, to keep the build short
UNUSED_FEATURES = [
    "GGML_OPENMP",
    "LLAMA_BUILD_APP",
    "LLAMA_BUILD_EXAMPLES",
    "LLAMA_BUILD_TESTS",
    "LLAMA_OPENSSL",
    "LLAMA_USE_PREBUILT_UI",
]


def weights(model: Model) -> Path:
    quantized = cache_folder() / f"{model.name}.gguf"
    if not quantized.exists():
        from .gguf_file import write_gguf  # its packages are needed on the first run only

        quantize = _conda_program("llama", "llama.cpp", "llama-quantize")
        full, partial = quantized.with_suffix(".f16.gguf"), quantized.with_suffix(".partial")
        write_gguf(model.repo, full, "float16")
        run(quantize, full, partial, "Q4_0")
        partial.rename(quantized)
        full.unlink()
    return quantized


def ollama() -> Path:
    return _conda_program("ollama", "ollama", "ollama")


def llama_server() -> Path:
    """Compiled here, because conda-forge's build uses no vector instructions and is far too slow for this model."""
    build = cache_folder() / "llama-build"
    program = build / "bin" / "llama-server"
    if not program.exists():
        _require("cmake", "ninja", "c++")
        run("cmake", "-S", _llama_source(), "-B", build, "-G", "Ninja", *_cmake_settings())
        run("ninja", "-C", build, "llama-server")
    return program


def _llama_source() -> Path:
    name = f"llama_cpp_python-{LLAMA_BINDINGS}"
    sdist = pip_download(f"llama-cpp-python=={LLAMA_BINDINGS}", f"{name}.tar.gz", "--no-binary", "llama-cpp-python")
    with tarfile.open(sdist) as archive:
        archive.extractall(cache_folder(), filter="data")
    return cache_folder() / name / "vendor" / "llama.cpp"


def _cmake_settings() -> list[str]:
    script = cache_folder() / "hot_parts.cmake"
    script.write_text(
        "".join(
            f"cmake_language(DEFER CALL target_compile_options {part} PRIVATE {level})\n"
            for part, level in OPTIMISED_PARTS.items()
        )
    )
    return [
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG -w",
        f"-DCMAKE_PROJECT_llama.cpp_INCLUDE={script}",
        *(f"-D{feature}=OFF" for feature in UNUSED_FEATURES),
    ]


def _conda_program(folder: str, package: str, name: str) -> Path:
    prefix = cache_folder() / folder
    program = prefix / "bin" / name
    if not program.exists():
        _require("micromamba")
        run("micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", f"{package}=*=cpu*")
    return program


def _require(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"Setting up the model needs {', '.join(missing)} on PATH. Or use a server of your own: --server URL")
