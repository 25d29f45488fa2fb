"""Type aliases for arrays, task outputs and progress callbacks."""

from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

Output = dict[str, Array]
"""What a task returns: named arrays of numbers or strings. No objects, so no pickle on disk."""

Progress = Callable[[float, str], object]
"""Reports the fraction of a task that is done, and a few words such as "epoch 3 of 20"."""
