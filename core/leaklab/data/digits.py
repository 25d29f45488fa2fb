"""Handwritten digits: the shipped 5,000, or the full MNIST from OpenML or from IDX files."""

import gzip
import hashlib
import io
import math
import os
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import requests

from leaklab.utils.arrays import Array, Output, Progress
from leaklab.utils.messages import InputError, collecting, raise_if_errors

SHIPPED_FILE = Path(__file__).parent / "images" / "digits.npz"
SIDE = 28
OPENML_ID = 554
IDX_FILES = (
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
)
_MAX_IMAGES = 300_000
_LARGEST_DOWNLOAD = 500_000_000


@dataclass(frozen=True, eq=False)
class Digits:
    """Images as rows of 784 bytes. The first `training` rows train, and the rest are held out."""

    pixels: Array
    labels: Array
    training: int

    @cached_property
    def fingerprint(self) -> str:
        content = hashlib.sha256(self.pixels.tobytes())
        content.update(self.labels.tobytes() + str(self.training).encode())
        return content.hexdigest()[:32]


def as_arrays(*, digits: Digits, progress: Progress) -> Output:
    """Return the digits as a task's output arrays, so that training tasks can depend on them."""
    return {"pixels": digits.pixels, "labels": digits.labels, "training": np.array(digits.training)}


@cache
def shipped_digits() -> Digits:
    with np.load(SHIPPED_FILE) as file:
        return Digits(file["pixels"], file["labels"], int(file["training"]))


def read_idx_folder(folder: Path) -> Digits:
    """Read the four MNIST IDX files in `folder`, plain or gzipped."""
    if not folder.is_dir():
        raise InputError(
            f"digits: '{folder}' is not a folder. Give 'shipped', 'openml', or a folder that "
            f"holds {', '.join(IDX_FILES)}."
        )
    arrays = []
    problems: list[str] = []
    for name in IDX_FILES:
        with collecting(problems):
            arrays.append(_read_idx(folder, name))
    raise_if_errors(problems)
    for name, images, labels in zip(("train", "t10k"), arrays[::2], arrays[1::2], strict=True):
        if len(images) != len(labels):
            problems.append(
                f"The {name} files hold {len(images):,} images but {len(labels):,} labels."
            )
        if np.unique(labels).tolist() != list(range(10)):
            problems.append(f"The {name} labels must be the digits 0 to 9, each at least once.")
    raise_if_errors(problems)
    pixels = np.concatenate(arrays[::2]).reshape(-1, SIDE**2)
    return Digits(pixels, np.concatenate(arrays[1::2]), len(arrays[0]))


def _read_idx(folder: Path, name: str) -> Array:
    spellings = [stem + end for stem in (name, name.replace("-idx", ".idx")) for end in ("", ".gz")]
    path = next((folder / each for each in spellings if (folder / each).is_file()), None)
    if path is None:
        raise InputError(f"'{folder}' has no {name} or {name}.gz.")
    item = (SIDE, SIDE) if "images" in name else ()
    try:
        with path.open("rb") as raw:
            # Browsers often unpack a download and keep its name, so go by the content.
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            if file.read(4) != bytes([0, 0, 8, 1 + len(item)]):
                raise InputError(f"{path.name} is not an IDX file of the kind that its name says.")
            shape = tuple(int.from_bytes(file.read(4)) for _ in range(1 + len(item)))
            if shape[1:] != item or shape[0] > _MAX_IMAGES:
                raise InputError(
                    f"{path.name} declares {' x '.join(map(str, shape))} values. The limit is "
                    f"{_MAX_IMAGES:,} images, each {SIDE} x {SIDE} pixels."
                )
            content = file.read(math.prod(shape) + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path.name} is damaged or cannot be read.") from None
    if len(content) != math.prod(shape):
        raise InputError(f"{path.name} is not as long as its header says. Download it again.")
    return np.frombuffer(content, np.uint8).reshape(shape)


def openml_address() -> str:
    return os.environ.get("LEAKLAB_OPENML_URL", "https://www.openml.org").rstrip("/")


def fetch_openml(*, address: str, progress: Progress) -> Output:
    """Download OpenML's mnist_784 as a task's output arrays. Its last seventh is the test set.

    scikit-learn's `fetch_openml` is not used: its address is fixed, so it cannot use a mirror.
    """
    try:
        answer = requests.get(f"{address}/api/v1/json/data/{OPENML_ID}", timeout=30)
        answer.raise_for_status()
        description = answer.json()["data_set_description"]
        content = _download(description["url"], progress)
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != description["md5_checksum"]:
            raise ValueError("checksum")
        progress(0.9, "reading the images")
        rows = io.BytesIO(content)
        next(line for line in rows if line.strip().lower() == b"@data")
        table = pd.read_csv(rows, header=None, comment="%", dtype=np.uint8).to_numpy()
        if table.shape[1] != SIDE**2 + 1 or table[:, -1].max() != 9:
            raise ValueError("shape")
    except (requests.RequestException, ValueError, KeyError, TypeError, StopIteration) as error:
        unreachable = isinstance(error, requests.ConnectionError | requests.Timeout)
        reason = "could not be reached" if unreachable else "did not send the complete MNIST"
        raise InputError(
            f"OpenML ({address}) {reason}. Use the shipped digits, or put {', '.join(IDX_FILES)} "
            "in a folder and give that folder as the digits."
        ) from None
    digits = Digits(table[:, :-1], table[:, -1], len(table) * 6 // 7)
    return as_arrays(digits=digits, progress=progress)


def _download(url: str, progress: Progress) -> bytes:
    content = io.BytesIO()
    with requests.get(url, stream=True, timeout=30) as answer:
        answer.raise_for_status()
        for chunk in answer.iter_content(1 << 20):
            content.write(chunk)
            if content.tell() > _LARGEST_DOWNLOAD:
                raise ValueError("size")
            megabytes = content.tell() / 1e6
            progress(0.9 * min(1, megabytes / 130), f"{megabytes:.0f} MB downloaded")
    return content.getvalue()
