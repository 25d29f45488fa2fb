"""What the server does once, so that its first visitors do not all wait for it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from leaklab.base.errors import InputError
from leaklab.generators import load_plug_ins
from leaklab.study import Study
from pages.widgets import audit_form, audit_view, frame, panels, study_form, study_view

_IMPORTED = (audit_form, audit_view, study_view)


@asynccontextmanager
async def lifespan(app: object) -> AsyncIterator[None]:
    load_plug_ins()
    with suppress(InputError):  # The page will say what is wrong.
        frame.store().estimate(Study())
        if result := frame.store().shared_result(study_form.FIRST_LOOK):
            panels.prepare(result)
    yield
