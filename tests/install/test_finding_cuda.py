"""Choosing, finding and loading the parts of CUDA, on made-up machines and with no network."""

import os
import runpy
import shutil
import subprocess
import sys
import tempfile
import unittest
import venv
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
sys.path.insert(0, str(SOURCE / "scripts"))
FETCH = runpy.run_path(str(SOURCE / "scripts/fetch_cuda.py"))


def write(file: Path, text: str = "") -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    file.chmod(0o755)


def compile_library(file: Path, code: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    command = [os.environ["CC"], "-shared", "-fPIC", f"-Wl,-soname,{file.name}", "-o", str(file)]
    subprocess.run([*command, "-x", "c", "-"], input=code, text=True, check=True)


def put_nvcc(root: Path, release: str, under: str = "") -> None:
    major = release.split(".")[0]
    write(root / "bin/nvcc", f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V'\n")
    write(root / under / "include/cuda_runtime_api.h", f"#define CUDART_VERSION  {major}000\n")
    write(root / under / "lib/libcudart_static.a")


def put_cublas(root: Path, major: int) -> None:
    write(root / "include/cublasLt.h")
    write(root / "include/cublas_api.h", f"#define CUBLAS_VER_MAJOR {major}\n")
    write(root / f"lib/libcublasLt.so.{major}")


class Choice(unittest.TestCase):
    def test_the_release_suits_driver_cards_compiler_and_pytorch(self) -> None:
        for driver, cards, gcc, cublas, expected in [
            ((13, 0), [(9, 0)], 12, [], (13, 0)),
            ((13, 2), [], 15, [], (13, 0)),
            ((14, 0), [], 0, [], (13, 0)),
            ((12, 8), [(10, 0)], 13, [], (12, 8)),
            ((12, 5), [], 11, [], (12, 4)),
            ((12, 0), [], 11, [], (12, 2)),
            ((12, 2), [], 13, [], (12, 4)),
            ((13, 0), [(7, 5)], 12, [], (13, 0)),
            ((13, 0), [(8, 0), (7, 0)], 12, [13], (12, 9)),
            ((13, 0), [], 12, [12], (12, 9)),
            ((13, 0), [], 12, [12, 13], (13, 0)),
            ((13, 0), [], 15, [12], (13, 0)),
            ((12, 6), [], 12, [11, 13], (12, 6)),
        ]:
            with self.subTest(driver=driver, cards=cards, gcc=gcc, cublas=cublas):
                self.assertEqual(FETCH["choose"](driver, cards, gcc, cublas), expected)

    def test_no_release_suits(self) -> None:
        with self.assertRaisesRegex(FETCH["Refusal"], "only CUDA 11.8. Update it to 525"):
            FETCH["choose"]((11, 8), [], 12, [])
        with self.assertRaisesRegex(FETCH["Refusal"], r"not accept GCC 15.*CXX=g\+\+-14"):
            FETCH["choose"]((12, 8), [], 15, [])


class Machine(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="it's a ")).resolve()
        self.addCleanup(shutil.rmtree, self.root)
        self.python = self.root / "venv/bin/python3"
        self.wheels = self.root / "venv" / SITE / "nvidia"
        venv.create(self.root / "venv", symlinks=True)


PROJECT = f"""
cmake_minimum_required(VERSION 3.22)
project(search NONE)
set(CMAKE_SYSTEM_PREFIX_PATH "")
set(CMAKE_FIND_ROOT_PATH "${{PROJECT_SOURCE_DIR}}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
include("{SOURCE}/cmake/CudaToolkit.cmake")
if(cuda_problem)
  message("not built: ${{cuda_problem}}")
else()
  message("built: ${{ASSAY_NVCC}} ${{ASSAY_CUBLASLT}} ${{ASSAY_NVML_INCLUDE}} end")
endif()
"""

# They copy a package from the folder offered/, where it lies under the words that ask for it.
PIP = """
import shutil, sys
shutil.copytree("offered/" + sys.argv[-1], sys.argv[-2])
"""
RATTLER = """
import shutil
Gateway = dict
class VirtualPackage:
    detect = list
async def solve(channels, specs, **options):
    return "/".join(["offered", *channels, specs[0]])
async def install(records, folder, **options):
    shutil.copytree(records, folder)
"""


class Toolkit(Machine):
    def setUp(self) -> None:
        super().setUp()
        write(self.root / "CMakeLists.txt", PROJECT)
        write(self.wheels.parent / "pip/__main__.py", PIP)
        write(self.root / "tools/nvidia-smi", "#!/bin/sh\necho 9.0\n")
        write(self.root / "tools/uname", "#!/bin/sh\necho Linux\n")
        self.offered = offered = self.root / "offered"
        put_nvcc(offered / "cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]==13.0.*/nvidia/cu13", "13.0")
        put_cublas(offered / "cuda-toolkit[cublas]==13.0.*/nvidia/cu13", 13)
        write(offered / "nvidia-nvml-dev==13.0.*/nvidia/cu13/include/nvml.h")
        write(offered / "py-rattler>=0.22,<0.31/rattler.py", RATTLER)
        for name in "12.4", "12.9":
            put_nvcc(offered / f"conda-forge/cuda-nvcc-impl {name}.*", name, "targets/linux")
            put_cublas(offered / f"cuda-toolkit[cublas]=={name}.*/nvidia/cublas", 12)

    def driver(self, version: int) -> None:
        code = f"int cuDriverGetVersion(int* v) {{ *v = {version}; return 0; }}"
        compile_library(self.root / "driver/libcuda.so.1", code)

    def configure(self, gpu: bool = False, fetch: bool = False, **variables: str) -> str:
        done = subprocess.run(
            [os.environ["CMAKE"], "-S.", "-Bbuild/one", "-GNinja", "--no-warn-unused-cli"]
            + [f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"]
            + [f"-DPython_EXECUTABLE={self.python}"]
            + [f"-DASSAY_NVIDIA_GPU={gpu}", f"-DASSAY_FETCH_CUDA={fetch}"],
            cwd=self.root,
            env={
                "PATH": f"{self.root}/tools:{self.root}/cuda/bin",
                "HOME": str(self.root),
                "LD_LIBRARY_PATH": f"{self.root}/driver",
                **variables,
            },
            capture_output=True,
            text=True,
        )
        said = " ".join(done.stderr.split()).replace(f"{self.root}/", "")
        return f"stopped: {said}" if done.returncode else said

    def test_a_whole_toolkit_is_used_as_it_is(self) -> None:
        put_nvcc(self.root / "cuda", "12.6")
        put_cublas(self.root / "cuda", 12)
        put_cublas(self.wheels / "cublas", 12)
        write(self.root / "cuda/include/nvml.h")
        self.assertEqual(
            self.configure(gpu=True, fetch=True),
            "built: cuda/bin/nvcc cuda/lib/libcublasLt.so.12 cuda/include end",
        )

    def test_a_missing_part_stops_the_build_until_it_is_installed(self) -> None:
        put_nvcc(self.root / "cuda", "13.0")
        put_cublas(self.wheels / "cublas", 12)
        self.assertRegex(
            self.configure(), "^stopped: .*cuBLASLt 13 .*pip install 'nvidia-cublas==13"
        )
        put_cublas(self.wheels / "cu13", 13)
        self.assertRegex(self.configure(gpu=True), "^stopped: .*pip install nvidia-nvml-dev")
        self.assertRegex(self.configure(), "^CMake Warning.*not built: there is no nvml.h")
        write(self.wheels / "nvml_dev/include/nvml.h")
        self.assertRegex(self.configure(), "^built: .*/cu13/lib/libcublasLt.so.13 .*/nvml_dev/")
        shutil.rmtree(self.wheels)
        self.assertRegex(self.configure(), "^stopped: .*cuBLASLt 13")
        self.assertEqual(self.configure(ASSAY_CUDA="none"), "not built: ASSAY_CUDA is none")

    def test_parts_are_found_in_conda(self) -> None:
        put_nvcc(self.root / "cuda", "12.6")
        put_cublas(self.root / "conda/targets/linux", 12)
        write(self.root / "conda/targets/linux/include/nvml.h")
        self.assertRegex(
            self.configure(CONDA_PREFIX=f"{self.root}/conda"),
            "^built: cuda/bin/nvcc conda/targets/linux/lib/libcublasLt.so.12 conda/",
        )

    def test_no_compiler_is_fetched_without_a_gpu_or_without_leave(self) -> None:
        self.assertRegex(self.configure(fetch=True), "^not built: there is no nvcc")
        self.assertRegex(self.configure(gpu=True), "^not built: there is no nvcc")

    def test_a_new_driver_gets_wheels_once(self) -> None:
        self.driver(13000)
        put_nvcc(self.root / "cuda", "11.5")
        built = (
            "built: build/cuda/nvcc-13.0/nvidia/cu13/bin/nvcc "
            "build/cuda/cublas-13.0/nvidia/cu13/lib/libcublasLt.so.13 build/cuda/include end"
        )
        self.assertIn(built, self.configure(gpu=True, fetch=True))
        shutil.rmtree(self.offered)
        shutil.rmtree(self.root / "build/one")
        self.assertEqual(self.configure(gpu=True, fetch=True), built)

    def test_an_older_driver_gets_conda_forge(self) -> None:
        self.driver(12040)
        self.assertIn(
            "built: build/cuda/nvcc-12.4/bin/nvcc build/cuda/cublas-12.4/nvidia/cublas/lib/",
            self.configure(gpu=True, fetch=True),
        )

    def test_the_cublas_of_pytorch_is_preferred(self) -> None:
        self.driver(13000)
        put_cublas(self.wheels / "cublas", 12)
        self.assertIn(
            f"built: build/cuda/nvcc-12.9/bin/nvcc venv/{SITE}/nvidia/cublas/lib/",
            self.configure(gpu=True, fetch=True),
        )

    def test_a_v100_gets_cuda_12(self) -> None:
        self.driver(13000)
        write(self.root / "tools/nvidia-smi", "#!/bin/sh\necho '[N/A]'; echo 7.0; exit 15\n")
        self.assertIn("built: build/cuda/nvcc-12.9/", self.configure(gpu=True, fetch=True))

    def test_a_named_release_overrules_the_toolkit(self) -> None:
        put_nvcc(self.root / "cuda", "13.0")
        self.assertIn("built: build/cuda/nvcc-12.4/", self.configure(ASSAY_CUDA="12.4"))
        self.assertRegex(self.configure(ASSAY_CUDA="12"), "^stopped: ASSAY_CUDA takes a release")

    def test_a_broken_driver_stops_the_build(self) -> None:
        write(self.root / "driver/libcuda.so.1")
        self.assertRegex(self.configure(gpu=True, fetch=True), "^stopped: .*Install the driver")

    def test_a_failed_fetch_stops_the_build_and_is_tried_again(self) -> None:
        self.driver(12040)
        (self.offered / "conda-forge").rename(self.root / "away")
        self.assertRegex(self.configure(gpu=True, fetch=True), "^stopped: .*your own conda")
        (self.root / "away").rename(self.offered / "conda-forge")
        shutil.rmtree(self.offered / "cuda-toolkit[cublas]==12.4.*")
        self.assertRegex(
            self.configure(gpu=True, fetch=True), r"^stopped: .*pip could not fetch \S+cublas"
        )


class Loading(Machine):
    NAME = "libmade-up.so.1"

    def setUp(self) -> None:
        super().setUp()
        self.program = Path(os.environ["LOAD_LIBRARY"])

    def put(self, folder: str | Path) -> str:
        compile_library(self.root / folder / self.NAME, "")
        return str(self.root / folder / self.NAME)

    def load(self, folder: str = "/nonexistent", **variables: str) -> str:
        command = [str(self.program), self.NAME, folder]
        done = subprocess.run(command, cwd=self.root, env=variables, capture_output=True, text=True)
        return done.stdout

    def test_each_place_is_searched(self) -> None:
        for variable, value, folder in [
            ("LD_LIBRARY_PATH", "a", "a"),
            ("VIRTUAL_ENV", "b", f"b/{SITE}/nvidia/cu13/lib"),
            ("VIRTUAL_ENV", "c", f"c/{SITE}/nvidia/cublas/lib"),
            ("CONDA_PREFIX", "d", f"d/{SITE}/nvidia/nccl/lib"),
            ("CONDA_PREFIX", "e", "e/lib"),
            ("CONDA_PREFIX", "f", "f/targets/x86_64-linux/lib"),
            ("HOME", "g", f"g/.local/{SITE}/nvidia/cu13/lib"),
            ("PYTHONUSERBASE", "h", f"h/{SITE}/nvidia/cu13/lib"),
            ("PYTHONPATH", "i", "i/nvidia/cu13/lib"),
            ("PATH", "venv/bin", f"venv/{SITE}/nvidia/cublas/lib"),
        ]:
            with self.subTest(variable=variable, folder=folder):
                file = self.put(folder)
                self.assertEqual(self.load(**{variable: str(self.root / value)}), file)
                if variable != "LD_LIBRARY_PATH":
                    self.assertIn("cannot be loaded", self.load(**{variable: value}))

    def test_python_may_be_a_script(self) -> None:
        write(self.root / "shims/python3", f'#!/bin/sh\nexec "{self.python}" "$@"\n')
        file = self.put(self.wheels / "nccl/lib")
        self.assertEqual(self.load(PATH=f"/nonexistent:{self.root}/shims"), file)

    def test_its_own_environment_need_not_be_active(self) -> None:
        for home, folder in [
            (f"a/{SITE}/assay/lib/assay", f"a/{SITE}/nvidia/cu13/lib"),
            (f"b/{SITE}/assay/lib/assay/link", "b/lib"),
            ("c/lib/assay", f"c/{SITE}/nvidia/cublas/lib"),
        ]:
            with self.subTest(home=home):
                (self.root / home).mkdir(parents=True)
                self.program = Path(shutil.copy(self.program, self.root / home))
                file = self.put(folder)
                self.assertEqual(self.load(), file)

    def test_the_folder_of_the_build_comes_before_an_environment(self) -> None:
        file = self.put("toolkit")
        self.put("conda/lib")
        self.assertEqual(self.load(f"{self.root}/toolkit", CONDA_PREFIX=f"{self.root}/conda"), file)

    def test_a_library_of_the_driver_is_left_to_the_loader(self) -> None:
        file = self.put("conda/lib")
        self.assertIn("cannot be loaded", self.load("", CONDA_PREFIX=f"{self.root}/conda"))
        self.assertEqual(self.load("", LD_LIBRARY_PATH=f"{self.root}/conda/lib"), file)

    def test_the_current_directory_is_never_searched(self) -> None:
        for folder in ".", "lib", "nvidia/cu13/lib", f".local/{SITE}/nvidia/cu13/lib":
            self.put(folder)
        said = self.load(".", PATH=f":{self.python.parent}", PYTHONPATH=":.", CONDA_PREFIX="")
        self.assertRegex(said, r"^libmade-up.so.1 cannot be loaded \(.*\)\. Install it\.$")

    def test_a_broken_copy_is_named_or_passed_over(self) -> None:
        write(self.root / "toolkit" / self.NAME)
        self.assertIn(f"({self.root}/toolkit/{self.NAME}: ", self.load(f"{self.root}/toolkit"))
        file = self.put("conda/lib")
        self.assertEqual(self.load(f"{self.root}/toolkit", CONDA_PREFIX=f"{self.root}/conda"), file)


if __name__ == "__main__":
    unittest.main()
