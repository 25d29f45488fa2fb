"""Fetching a state's file from the Census Bureau.

folktables' own download has no time limit and keeps an error page as if it were the data.
"""

import os
import zipfile
from pathlib import Path
from typing import BinaryIO

from leaklab.base.arrays import Progress
from leaklab.base.errors import InputError
from leaklab.base.files import atomic_file
from leaklab.base.home import Home
from leaklab.data.census.survey import Survey
from leaklab.data.limits import MAX_CENSUS_BYTES, check_bytes
from leaklab.data.reading.containers import DAMAGE

DEFAULT_ADDRESS = "https://www2.census.gov/programs-surveys/acs/data/pums"
TIMEOUT = 20.0
"""Seconds of silence after which a download is given up."""


class _Failed(Exception):
    """Why a download is of no use, as the end of a sentence."""


def address(survey: Survey) -> str:
    base = os.environ.get("LEAKLAB_CENSUS_URL") or DEFAULT_ADDRESS
    return f"{base.rstrip('/')}/{survey.folder}/{survey.zip_name}"


def local_file(survey: Survey, home: Home) -> Path | None:
    """The survey's zip or CSV, downloaded or put there by hand."""
    paths = (home.downloads / survey.folder / name for name in (survey.zip_name, survey.csv_name))
    return next((path for path in paths if path.is_file()), None)


def by_hand(survey: Survey, home: Home) -> str:
    return (
        f"Get {address(survey)} and save it as {home.downloads / survey.folder / survey.zip_name}. "
        "Or use the shipped table acs-ma-2018 (employment in Massachusetts), which needs no "
        "network."
    )


def download(survey: Survey, home: Home, progress: Progress | None = None) -> Path:
    """Fetch the survey's zip. Nothing is left behind unless it arrives whole."""
    import requests

    path = home.downloads / survey.folder / survey.zip_name
    try:
        with atomic_file(path) as file:
            _receive(survey, file, progress or (lambda *_: None))
            file.flush()
            _check(Path(file.name))
    except _Failed as failure:
        reason = str(failure)
    except requests.Timeout:
        reason = f"the server did not answer within {TIMEOUT:.0f} seconds"
    except requests.RequestException:
        reason = "the server cannot be reached"
    except OSError as error:
        reason = f"it cannot be saved ({error.strerror})"
    else:
        return path
    raise InputError(f"{survey.title} was not downloaded: {reason}. {by_hand(survey, home)}")


def _receive(survey: Survey, file: BinaryIO, progress: Progress) -> None:
    import requests

    progress(0.0, f"Asking for {survey.zip_name}")
    with requests.get(address(survey), stream=True, timeout=TIMEOUT) as response:
        if response.status_code != 200:
            hint = ", so that year may not be published yet" if response.status_code == 404 else ""
            raise _Failed(f"the server answered with status {response.status_code}{hint}")
        length = response.headers.get("Content-Length", "")
        total = int(length) if length.isdecimal() else 0
        try:
            for chunk in response.iter_content(1 << 18):
                done = file.tell() + len(chunk)
                check_bytes(max(done, total), survey.zip_name, MAX_CENSUS_BYTES)
                file.write(chunk)
                size = f"{done / 1e6:.1f}" + (f" of {total / 1e6:.1f}" if total else "")
                progress(min(done / total, 1) if total else 0.0, f"Downloading: {size} MB")
        except requests.RequestException:
            raise _Failed("the connection stalled or was cut before the end") from None


def _check(path: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            check_bytes(size, "the download", MAX_CENSUS_BYTES)
            has_table = any(name.lower().endswith(".csv") for name in archive.namelist())
            if has_table and archive.testzip() is None:
                return
    except DAMAGE:
        pass
    raise _Failed("the server sent an error page or a damaged zip")
