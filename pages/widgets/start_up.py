"""What the server does once, so that its first visitors do not all wait for it."""

import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from leaklab.plug_ins.loading import load_all
from leaklab.study.settings import Study
from leaklab.utils.errors import InputError
from pages.widgets import frame
from pages.widgets.dial import view as dial


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    for problem in load_all():
        logging.getLogger(__name__).warning(problem)
    threading.Thread(target=_prepare, daemon=True).start()
    yield


def _prepare() -> None:
    with suppress(InputError):  # The page will say what is wrong.
        dial.prepare()
        frame.store().estimate(Study())
