"""What the server does once, so that its first visitors do not all wait for it."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from leaklab.base.errors import InputError
from leaklab.study import Study
from pages.widgets import frame
from pages.widgets.dial import view as dial


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    threading.Thread(target=_prepare, daemon=True).start()
    yield


def _prepare() -> None:
    with suppress(InputError):  # The page will say what is wrong.
        dial.prepare()
        frame.store().estimate(Study())
