"""Widgets that show and edit named choices in the page's state (see `state`).

Each function draws one widget. It takes its options as {id: label}, and returns ids. `default` is
the value while the visitor has chosen none, or has chosen one that is not on offer. `kwargs` are
passed on to Streamlit. A `Form` chooses among these functions for the fields of a settings model.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

import streamlit as st

from leaklab.study.arms import as_word
from leaklab.utils.settings import Entry, Settings, swept
from pages.widgets import state, text
from pages.widgets.state import as_string, as_strings

Id = TypeVar("Id")
Number = TypeVar("Number", int, float)
_AUTOMATIC = "Automatic"
_WITH_THOUSANDS = re.compile(r"\d{1,3}([, ]\d{3})+(\.\d+)?")


def pick(
    label: str,
    name: str,
    options: Mapping[Id, str],
    default: Id | None = None,
    *,
    kind: Literal["menu", "buttons", "slider"] = "menu",
    on_change: Callable[[], None] | None = None,
    **kwargs: Any,
) -> Id:
    """Draw a menu, buttons or a slider for picking one of `options`, and return its id."""
    ids, labels = _by_string(options, markdown=kind == "buttons")
    initial = as_string(default) if default in options else next(iter(ids))
    chosen = state.current().get(name, initial)
    chosen = chosen if chosen in ids else initial
    kwargs |= _bind(name, chosen, initial, labels, on_change) | {"format_func": labels.__getitem__}
    if kind == "menu":
        st.selectbox(label, labels, index=list(labels).index(chosen), **kwargs)
    elif kind == "buttons":
        st.segmented_control(label, labels, default=chosen, required=True, **kwargs)
    elif len(ids) > 1:
        st.select_slider(label, labels, value=chosen, **kwargs)
    return ids[chosen]


def several(
    label: str,
    name: str,
    options: Mapping[Id, str],
    default: Iterable[Id] = (),
    *,
    kind: Literal["menu", "buttons"] = "menu",
    **kwargs: Any,
) -> list[Id]:
    """Draw a menu or buttons for picking any number of `options`, and return their ids."""
    ids, labels = _by_string(options, markdown=kind == "buttons")
    initial = [one for one in map(as_string, default) if one in ids]
    chosen = [one for one in dict.fromkeys(state.current().get_all(name, initial)) if one in ids]
    kwargs |= _bind(name, chosen, initial, labels) | {"format_func": labels.__getitem__}
    if kind == "buttons":
        st.pills(label, labels, default=chosen, selection_mode="multi", wrap=True, **kwargs)
    else:
        kwargs.setdefault("placeholder", "None")
        st.multiselect(label, labels, chosen, select_all=False, wrap=True, **kwargs)
    return [ids[one] for one in chosen]


def strings(
    label: str, name: str, default: Iterable[str], offered: Sequence[str] = (), **kwargs: Any
) -> None:
    """Draw an input for a list of strings, which are typed or picked from `offered`."""
    initial = list(default)
    chosen = state.current().get_all(name, initial)
    _chips(label, offered, chosen, **kwargs, **_bind(name, chosen, initial, offered))


def numbers(label: str, name: str, default: Any, **kwargs: Any) -> None:
    """Draw an input for a list of numbers.

    It suggests no values, because Enter would pick the first suggestion that matches.
    """
    initial = list(filter(None, as_strings(default)))
    chosen = dict.fromkeys(state.current().get_all(name, initial))
    shown = [f"{int(one):,}" if one.isdecimal() and len(one) < 20 else one for one in chosen]
    kwargs |= _bind(name, shown, initial, parse=_split_numbers)
    _chips(label, [], shown, placeholder="Type a number, then Enter", **kwargs)


def number(label: str, name: str, default: float | None, *, whole: bool, **kwargs: Any) -> None:
    """Draw an input for one number. It has no limits, because the settings check the value."""
    value = _parse_number(state.current().get(name, as_string(default)))
    kwargs = ({"step": 1} if whole else {"step": 0.01, "format": "%g"}) | kwargs
    shown = int(value) if whole and value is not None else value
    start: Any = None if default is None else shown  # Only a box that starts empty can be emptied.
    st.number_input(label, value=start, **kwargs, **_bind(name, shown, default))


def slider(
    label: str, name: str, low: Number, high: Number, default: Number, **kwargs: Any
) -> Number:
    """Draw a slider, and return its value, which has the same type as `default`."""
    kind: Any = type(default)
    value = _parse_number(state.current().get(name))
    shown = default if value is None else min(max(kind(value), low), high)
    kwargs |= _bind(name, shown, default, (low, high))
    st.slider(label, kind(low), kind(high), shown, **kwargs)
    return shown


def toggle(label: str, name: str, default: bool = False, **kwargs: Any) -> bool:
    value = state.current().get(name, as_string(default)).lower() in ("true", "1", "yes", "on")
    st.toggle(label, value, **kwargs, **_bind(name, value, default))
    return value


def text_input(label: str, name: str, default: str = "", **kwargs: Any) -> str:
    value = state.current().get(name, default)
    st.text_input(label, value, **kwargs, **_bind(name, value, default))
    return value


def tabs(views: Sequence[str]) -> str:
    """Draw a row of empty tabs, and return the open one's name. The caller draws its content."""
    page = state.current()
    view = page.get("view") if page.get("view") in views else views[0]
    page.fill_empty_url(view=view)
    st.container(key="tabs-view").tabs(views, **_bind("view", view, None, views))
    return view


def drawer(label: str, name: str, *, opened: bool = False) -> Any:
    """Draw and return an expander, which the caller need only fill while it is `open`.

    Choices made inside it are kept while it is closed.
    """
    key = f"{state.current().page}-drawer-{name}"
    return st.expander(label, opened, key=key, on_change="rerun")


def reveal(label: str, subject: str) -> bool:
    """Draw a switch for showing people's records, and return whether it is on.

    No link can turn it on, and turning it on for one `subject` leaves it off for the others.
    """
    page = state.current()
    return st.toggle(label, key=f"{page.page}-reveal-{page.revision}-{subject}")


def grid(name: str, count: int, across: int = 2) -> list[Any]:
    """Create `count` layout cells in rows of `across`, which wrap on a narrow screen."""
    with st.container(key=f"grid{across}-{name}"):
        return list(st.columns(count))


def entries_help(entries: Iterable[Entry]) -> str:
    """Markdown for a widget's help: each registry entry's title, code name and explanation."""
    lines = (f"**{text.literal(one.title)}** (`{one.name}`): {one.explanation}" for one in entries)
    return "\n\n".join(lines)


class _FieldType(NamedTuple):
    """A setting's type: that of one `item`, whether it holds `many`, and whether it may be None."""

    item: Any
    many: bool = False
    optional: bool = False

    @classmethod
    def of(cls, annotation: Any) -> "_FieldType":
        origin, inner = get_origin(annotation), get_args(annotation)
        if origin is Annotated:
            return cls.of(inner[0])
        if origin in (tuple, list):
            return cls(cls.of(inner[0]).item, many=True)
        if origin in (Union, UnionType):
            types = [cls.of(one) for one in inner if one is not NoneType]
            return cls(types[0].item, any(one.many for one in types), NoneType in inner)
        return cls(annotation)

    @property
    def options(self) -> dict[Any, str]:
        """{value: label} for a bool or `Literal` setting. It is empty for any other type."""
        if self.item is bool:
            return {True: "On", False: "Off"}
        literal = get_origin(self.item) is Literal
        return {value: str(value) for value in get_args(self.item)} if literal else {}


@dataclass(frozen=True)
class Form:
    """Draws and reads widgets for the fields of `model`, with initial values from `start`.

    A field's query parameter is `prefix` + its name. With `lists`, every field takes several
    values, and each value is run.
    """

    model: type[Settings]
    start: Mapping[str, Any] = field(default_factory=dict)
    prefix: str = ""
    lists: bool = False

    def initial(self, name: str) -> Any:
        default = self.model.model_fields[name].get_default(call_default_factory=True)
        return self.start.get(name, default)

    def value(self, name: str) -> Any:
        return self.changes([name]).get(name, self.initial(name))

    def changes(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """The fields that the visitor changed, unvalidated. Their widgets need not be on screen."""
        page, names = state.current(), self.model.model_fields if names is None else names
        return {name: self._read(name) for name in names if self.prefix + name in page}

    def set(self, name: str, value: Any) -> None:
        state.current().set(self.prefix + name, value)

    def forget(self, *names: str) -> None:
        state.current().forget(*(self.prefix + name for name in names))

    def arguments(self, name: str, /, **overrides: Any) -> dict[str, Any]:
        """The label, name, help and default of a field's widget."""
        declared = self.model.model_fields[name]
        return {
            "label": declared.title or name.replace("_", " ").capitalize(),
            "name": self.prefix + name,
            "help": declared.description,
            "default": self.initial(name),
            **overrides,
        }

    def choose(self, name: str, options: Mapping[Any, str | Entry], **kwargs: Any) -> Any:
        """Draw a menu for a field, and return the id chosen, or a list if the field holds several.

        `options` maps ids to labels, or to registry entries, which the menu's help then explains.
        """
        kind, kwargs = self._type(name), self.arguments(name, **kwargs)
        labels = {id_: one if isinstance(one, str) else one.title for id_, one in options.items()}
        if entries := [one for one in options.values() if isinstance(one, Entry)]:
            kwargs["help"] = f"{kwargs['help']}\n\n{entries_help(entries)}"
            labels = {None: _AUTOMATIC} | labels if kind.optional else labels
        return several(options=labels, **kwargs) if kind.many else pick(options=labels, **kwargs)

    def ask(self, *names: str) -> None:
        """Draw the widget that suits each named field's type."""
        for name in names:
            if self.lists or self._type(name).many:
                self._ask_list(name)
            else:
                self._ask_one(name)

    def ask_in_drawer(
        self,
        label: str,
        key: str,
        names: Sequence[str],
        options: Mapping[str, Mapping[Any, str | Entry]] | None = None,
        *,
        across: int = 0,
        opened: bool = False,
    ) -> None:
        """Draw an expander with a widget for each named field, in one column or `across` to a row.

        A field that has `options` gets a menu of them.
        """
        if not (expander := drawer(label, key, opened=opened)).open:
            return
        with expander:
            cells = grid(key, len(names), across) if across else [expander] * len(names)
        for cell, name in zip(cells, names, strict=True):
            with cell:
                if options and name in options:
                    self.choose(name, options[name])
                else:
                    self.ask(name)

    def _ask_one(self, name: str) -> None:
        kind, kwargs = self._type(name), self.arguments(name)
        if kind.item is bool and not kind.optional:
            toggle(**kwargs)
        elif kind.options:
            self.choose(name, {None: _AUTOMATIC} | kind.options if kind.optional else kind.options)
        elif kind.item in (int, float):
            hint = _AUTOMATIC if kind.optional else None
            number(whole=kind.item is int, placeholder=hint, **kwargs)
        else:
            text_input(**kwargs | {"default": kwargs["default"] or ""})

    def _ask_list(self, name: str) -> None:
        kind, kwargs = self._type(name), self.arguments(name)
        default = kwargs.pop("default")
        if self.lists:
            alone = [] if default is None else [default]
            default = swept(self.model, {name: default}).get(name, alone)
            each = f"Each value you give is run (`{kwargs['name']}`)."
            kwargs["help"] = f"{kwargs['help'] or ''} {each}"
        if self.lists and kind.many:
            hint = "Such as 256x256, then Enter"
            strings(default=map(as_word, default), placeholder=hint, **kwargs)
        elif kind.options:
            several(options=kind.options, default=default, kind="buttons", **kwargs)
        elif kind.item in (int, float):
            numbers(default=default, **kwargs)
        else:
            strings(default=map(str, default), **kwargs)

    def _read(self, name: str) -> Any:
        kind, given = self._type(name), state.current().get_all(self.prefix + name)
        if self.lists and kind.many:
            return [one.replace("x", " ").replace(",", " ").split() for one in given]
        known = {as_string(value): value for value in kind.options}
        values = [known.get(one, one) for one in given]
        if kind.many or (self.lists and (values or not kind.optional)):
            return values
        return values[-1] if values else None

    def _type(self, name: str) -> _FieldType:
        return _FieldType.of(self.model.model_fields[name].annotation)


def _chips(label: str, offered: Sequence[str], shown: list[str], **kwargs: Any) -> None:
    known = list(dict.fromkeys([*offered, *shown]))
    st.multiselect(
        label, known, shown, accept_new_options=True, select_all=False, wrap=True, **kwargs
    )


def _by_string(options: Mapping[Id, str], markdown: bool) -> tuple[dict[str, Id], dict[str, str]]:
    """The options' ids and labels, each keyed by the id as a string.

    Streamlit tells options apart by label, so equal labels get their ids added.
    """
    ids, uses, labels = {as_string(one): one for one in options}, Counter(options.values()), {}
    for key, one in ids.items():
        label = options[one] if uses[options[one]] == 1 else f"{options[one]} ({key})"
        labels[key] = text.literal(label) if markdown else label
    return ids, labels


def _bind(
    name: str,
    shown: Any,
    default: Any,
    options: Any = "",
    on_change: Callable[[], None] | None = None,
    parse: Callable[[Any], Any] = lambda value: value,
) -> dict[str, Any]:
    """Set a widget's value to `shown`, and return the `key` and `on_change` that save its changes.

    Pass `shown` as the widget's default too: Streamlit sends the session's value only once, and a
    browser that has not yet loaded that kind of widget misses it.
    """
    page = state.current()
    key = f"{page.page}-{name}-{page.revision}-{hash(repr(options)):x}"
    if key not in st.session_state or st.session_state[key] != shown:
        st.session_state[key] = shown

    def save() -> None:
        value = parse(st.session_state[key])
        if default is not None and as_strings(value) == as_strings(default):
            page.forget(name)
        else:
            page.set(name, value)
        if on_change:
            on_change()

    return {"key": key, "on_change": save}


def _parse_number(typed: str) -> float | None:
    try:
        value = float(typed)
    except ValueError:
        return None
    return value if math.isfinite(value) and abs(value) < 2**53 else None


def _split_numbers(chips: Iterable[str]) -> list[str]:
    """Split typed text into numbers: "5,000" is one number, and "25, 100" is two."""
    found: list[str] = []
    for piece in (piece.strip() for chip in chips for piece in re.split(r",\s+|;", chip)):
        one_number = _WITH_THOUSANDS.fullmatch(piece)
        found += [re.sub("[, ]", "", piece)] if one_number else re.split(r"[,\s]+", piece)
    return list(dict.fromkeys(filter(None, found)))
