"""Install the programs that the tests call: Chromium, and where apt can, LaTeX and Poppler too.

`make test` runs this. Without apt, Playwright downloads a Chromium of its own, and the few tests
that need LaTeX or Poppler are skipped.
"""

import os
import shutil
import subprocess
import sys

PACKAGES = {
    "chromium": ["chromium", "fonts-dejavu-core"],
    "pdflatex": ["lmodern", "texlive-latex-base", "texlive-latex-recommended"],
    "pdffonts": ["poppler-utils"],
}


def install_with_apt() -> None:
    missing = [name for tool, names in PACKAGES.items() if not shutil.which(tool) for name in names]
    if not missing or not shutil.which("apt-get"):
        return
    print(f"Installing {', '.join(missing)} with apt, for the tests.", flush=True)
    apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt = apt if os.geteuid() == 0 else ["sudo", *apt]
    subprocess.call([*apt, "update"])
    install = [*apt, "install", "--yes", "--no-install-recommends", *missing]
    subprocess.call(install, stdout=subprocess.DEVNULL)


def download_chromium() -> None:
    if not shutil.which("chromium"):
        subprocess.check_call([sys.executable, "-m", "playwright", "install", "chromium"])


if __name__ == "__main__":
    {"apt": install_with_apt, "playwright": download_chromium}[sys.argv[1]]()
