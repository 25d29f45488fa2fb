"""Set up `.venv` if need be, and run a LeakLab command in it: by default, the dashboard.

    python scripts/start.py                 the dashboard
    python scripts/start.py run --n 500     any other command
    python scripts/start.py setup [--dev]   only install

It needs no library, and its syntax suits Pythons too old for LeakLab, so that it can say so.
"""

import hashlib
import platform
import signal
import subprocess
import sys
from pathlib import Path

OLDEST, NEWEST = (3, 11), (3, 14)
ROOT = Path(__file__).resolve().parents[1]
_ASK_VERSION = "import sys; print(*sys.version_info[:2], sep='.')"


def main(arguments: "list[str]") -> int:
    python = set_up(ROOT, dev=arguments == ["setup", "--dev"])
    if arguments[:1] == ["setup"]:
        return 0
    if not arguments or arguments[0].startswith("-"):
        arguments = ["app", *arguments]
    command = subprocess.Popen([str(python), "-m", "leaklab", *arguments])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends Ctrl+C to the command too.
    signal.signal(signal.SIGTERM, lambda *_: command.terminate())
    return command.wait()


def set_up(root: Path, dev: bool = False) -> Path:
    """The Python of a `.venv` that has what the requirements ask for."""
    venv = root / ".venv"
    python = venv / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if (venv / "pyvenv.cfg").exists():
        check_venv(venv, python)
    else:
        check_python(sys.version_info[:2])
        make_venv(venv)
    names = ["requirements.txt", "requirements-dev.txt"] if dev else ["requirements.txt"]
    stamps = {venv / f"{name}.installed": _stamp(root, name) for name in names}
    if any(not done.exists() or done.read_text() != stamp for done, stamp in stamps.items()):
        print(f"Installing {names[-1]} into .venv. The first time takes a few minutes.", flush=True)
        install(python, root, names[-1])
        for done, stamp in stamps.items():
            done.write_text(stamp)
    return python


def check_python(version: "tuple[int, ...]") -> None:
    if not OLDEST <= version <= NEWEST:
        why = "too old" if version < OLDEST else "too new for SDV, which LeakLab uses"
        sys.exit(f"Python {_dotted(version)} is {why}. {_how_to_choose()}")


def make_venv(venv: Path) -> None:
    if subprocess.call([sys.executable, "-m", "venv", str(venv)]):
        if (venv / "pyvenv.cfg").exists():
            (venv / "pyvenv.cfg").unlink()  # So that the next start tries again.
        sys.exit("Python could not make .venv. On Debian and Ubuntu, install python3-venv first.")


def check_venv(venv: Path, python: Path) -> None:
    """A `.venv` that works is used whichever Python started this script."""
    made_by, runs = _recorded_version(venv), _version_of(python)
    remedy = f"Delete the folder {venv} and start again. Your results and tables are not in it."
    if runs != made_by:
        sys.exit(
            f".venv was made by another Python ({_dotted(made_by)}), which has been replaced or "
            f"is on another machine. {remedy}"
        )
    if not OLDEST <= made_by <= NEWEST:
        sys.exit(f".venv was made by Python {_dotted(made_by)}. {remedy} {_how_to_choose()}")
    if made_by != sys.version_info[:2]:
        print(
            f".venv was made by Python {_dotted(made_by)}, so LeakLab runs on that and not on "
            f"{_dotted(sys.version_info[:2])}. To change that, delete the folder {venv}."
        )


def install(python: Path, root: Path, requirements: str) -> None:
    """torch goes first, because it is the one library that some machines cannot have."""
    flags = ["--quiet", "--disable-pip-version-check", "--no-compile"]
    pip = [str(python), "-m", "pip", "install", *flags]
    lines = (root / "requirements.txt").read_text(encoding="utf-8").splitlines()
    for torch in (line for line in lines if line.startswith("torch==")):
        command = [*pip, "--no-deps", "--only-binary=:all:", torch]
        attempt = subprocess.run(command, stderr=subprocess.PIPE)
        if attempt.returncode:
            sys.exit(_why_no_torch(torch, attempt.stderr.decode(errors="replace")))
    if subprocess.call([*pip, "-r", requirements, "-e", "."], cwd=str(root)):
        sys.exit("The installation failed, for the reason above. Starting again resumes it.")
    # pip would compile on one core, with the libraries' own tests and without LeakLab.
    compile_all = [str(python), "-m", "compileall", "-qq", "-j0", "-x", r"[/\\]tests[/\\]"]
    subprocess.call(
        [*compile_all, ".venv", "core", "pages"], cwd=str(root), stderr=subprocess.DEVNULL
    )
    subprocess.call([str(python), "-m", "leaklab.models.forest.preload"])


def _stamp(root: Path, requirements: str) -> str:
    wanted = [(root / file).read_bytes() for file in (requirements, "pyproject.toml")]
    return hashlib.sha256(b"".join([*wanted, bytes(root)])).hexdigest()


def _why_no_torch(torch: str, complaint: str) -> str:
    if "No matching distribution" not in complaint or "Retrying" in complaint:
        return f"{complaint}\nThe installation failed. Check the network, and start again."
    return (
        f"{complaint}\npip found no build of {torch} for this machine ({platform.system()} on "
        f"{platform.machine()}), and LeakLab needs it. Builds exist for 64-bit Linux and Windows, "
        "and for Macs with Apple silicon."
    )


def _recorded_version(venv: Path) -> "tuple[int, ...]":
    for line in (venv / "pyvenv.cfg").read_text(encoding="utf-8").splitlines():
        key, _, value = line.partition("=")
        if key.strip() in ("version", "version_info"):
            return _parsed(value)
    return ()


def _version_of(python: Path) -> "tuple[int, ...] | None":
    try:
        return _parsed(subprocess.check_output([str(python), "-c", _ASK_VERSION]).decode())
    except (OSError, subprocess.CalledProcessError):
        return None


def _parsed(version: str) -> "tuple[int, ...]":
    return tuple(int(part) for part in version.split(".")[:2])


def _dotted(version: "tuple[int, ...]") -> str:
    return ".".join(map(str, version))


def _how_to_choose() -> str:
    how = "py -3.12 scripts/start.py" if sys.platform == "win32" else "make run PYTHON=python3.12"
    return f"LeakLab needs Python {_dotted(OLDEST)} to {_dotted(NEWEST)}. Name one, as in: {how}"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
