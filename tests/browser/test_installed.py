import site
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.browser.dashboard import panel, serve, shows, visit


def test_a_wheel_gives_a_working_run_and_app_outside_the_checkout(page, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def run(*command):
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout

    run(
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "-o",
        tmp_path,
        Path(__file__).parents[2],
    )
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    python, [wheel] = tmp_path / "env" / "bin" / "python", tmp_path.glob("*.whl")
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # It borrows this environment's libraries, but not its link to the checkout.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(site.getsitepackages()[0])
    assert str(packages) in run(python, "-c", "import leaklab; print(leaklab.__file__)")
    flags = ["--data=adult", "--n=50", "--m=50", "--generators=identity", "--attacks=mia"]
    assert "Utility" in run(tmp_path / "env" / "bin" / "leaklab", "run", *flags)
    with serve(tmp_path, python=python) as address:
        # A deep link as a server's first request must not skip app.py.
        visit(page, f"{address}/learn")
        shows(page, "PPAN and wiretap")
        visit(page, address)
        expect(panel(page, "Membership inference")).to_contain_text("p < 0.001")
