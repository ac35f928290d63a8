import importlib.metadata
import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import sheaf


def python(code, **environment):
    """Runs it outside the MPI job."""
    launcher = ("OMPI_", "PMI", "HYDRA")
    clean = {name: value for name, value in os.environ.items() if not name.startswith(launcher)}
    clean["OMPI_MCA_ess_singleton_isolated"] = "1"  # or Open MPI 4 needs ssh
    return subprocess.run(
        [sys.executable, "-c", code], env=clean | environment, capture_output=True, text=True
    )


def test_the_library_is_at_least_as_new_as_the_package():
    def numbers(version):
        return [int(part) for part in version.split(".")]

    assert numbers(sheaf.__version__) >= numbers(importlib.metadata.version("sheaf"))


def test_every_public_name_has_a_docstring():
    for name in sheaf.__all__:
        value = getattr(sheaf, name)
        assert value.__doc__, name
        for member, method in inspect.getmembers(value, inspect.isfunction):
            assert member.startswith("_") or method.__doc__, (name, member)


def test_it_imports_no_optional_package():
    code = """import sys, sheaf
sheaf.pack(b"abc")
print({"mpi4py", "cupy", "torch"} & set(sys.modules))"""
    assert python(code).stdout == "set()\n"


def test_a_bad_setting_is_named():
    said = python("import sheaf; sheaf.pack(b'abc')", SHEAF_LOG="loud").stderr
    assert "ValueError" in said
    assert "SHEAF_LOG" in said


def test_an_mpi4py_on_another_mpi_is_refused(mpi, tmp_path):
    """mpi4py's wheel takes the MPI that it finds, so it is shown Debian's MPICH."""
    mpich = next(Path("/usr/lib").glob("*/libmpich.so.12"), None)
    if not mpich or "Open MPI" not in sheaf._core.mpi or "openmpi" not in Path(mpi.__file__).name:
        pytest.skip("it needs Open MPI, Debian's MPICH, and mpi4py's wheel")
    (tmp_path / "libmpi.so.12").symlink_to(mpich)
    code = "from mpi4py import MPI; import sheaf; sheaf.send(MPI.COMM_SELF, b'a', 0)"
    said = python(code, MPI4PY_MPIABI="mpich", LD_LIBRARY_PATH=str(tmp_path)).stderr
    assert "sheaf.Error: mpi4py runs on another MPI (MPICH" in said


def test_a_timeout_is_a_timeout_error(mpi):
    code = """from mpi4py import MPI
import sheaf
sheaf.irecv(MPI.COMM_SELF, bytearray(1), 0, 5).wait()"""
    said = python(code, SHEAF_TIMEOUT="100ms").stderr
    assert "TimeoutError" in said
    assert "tag 5" in said


def test_a_build_without_mpi_says_so():
    if sheaf._core.mpi:
        pytest.skip("this build has MPI")
    with pytest.raises(sheaf.Error, match="built without MPI"):
        sheaf.Halo(None, [])
