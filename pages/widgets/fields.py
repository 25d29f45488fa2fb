"""Builds widgets from the fields of a settings model. The page's state holds what was changed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from leaklab.study.arms import as_word
from leaklab.utils.registry import Entry
from leaklab.utils.settings import Settings, swept
from pages.widgets import controls, state, text

_AUTOMATIC = "Automatic"
_FLAGS = {True: "On", False: "Off"}


class _Shape(NamedTuple):
    """A setting's type: that of one `item`, whether it holds `many`, and whether it may be None."""

    item: Any
    many: bool = False
    optional: bool = False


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

    def first(self, name: str) -> Any:
        default = self.model.model_fields[name].get_default(call_default_factory=True)
        return self.start.get(name, default)

    def value(self, name: str) -> Any:
        return self.changes([name]).get(name, self.first(name))

    def changes(self, names: Iterable[str] | None = None) -> dict[str, Any]:
        """The fields that the visitor changed, unvalidated. Their widgets need not be on screen."""
        page, names = state.current(), self.model.model_fields if names is None else names
        return {
            name: self._read(name, page.get_all(self.prefix + name))
            for name in names
            if self.prefix + name in page
        }

    def set(self, **values: Any) -> None:
        for name, value in values.items():
            state.current().set(self.prefix + name, value)

    def forget(self, *names: str) -> None:
        state.current().forget(*(self.prefix + name for name in names))

    def ask(self, *names: str) -> None:
        """Draw the widget that suits each named field's type."""
        for name in names:
            shape, first, about = self._shape(name), self.first(name), self.about(name)
            listed = self._listed(shape)
            if self.lists:
                self._ask_list(name, shape)
            elif shape.many and listed:
                controls.several(options=listed, default=first, kind="buttons", **about)
            elif shape.many and shape.item in (int, float):
                controls.numbers(
                    default=first if isinstance(first, tuple | list) else [first], **about
                )
            elif shape.many:
                controls.typed(default=first, **about)
            elif shape.item is bool and not shape.optional:
                controls.toggle(default=first, **about)
            elif listed:
                self.pick(name, {None: _AUTOMATIC} | listed if shape.optional else listed)
            elif shape.item in (int, float):
                hint = _AUTOMATIC if shape.optional else None
                controls.number(default=first, whole=shape.item is int, placeholder=hint, **about)
            else:
                controls.line(default=first or "", **about)

    def pick(self, name: str, options: Mapping[Any, str], **looks: Any) -> Any:
        return controls.pick(options=options, default=self.first(name), **self.about(name) | looks)

    def several(self, name: str, options: Mapping[Any, str], **looks: Any) -> list[Any]:
        return controls.several(
            options=options, default=self.first(name), **self.about(name) | looks
        )

    def entries(self, name: str, entries: Iterable[Entry]) -> None:
        """Draw a menu of registry entries by title, with their names and explanations as help."""
        offered, shape = list(entries), self._shape(name)
        about = f"{self.about(name)['help']}\n\n{meanings(offered)}"
        titles: dict[str | None, str] = {entry.name: entry.title for entry in offered}
        if shape.many:
            self.several(name, titles, help=about)
        else:
            self.pick(name, {None: _AUTOMATIC} | titles if shape.optional else titles, help=about)

    def about(self, name: str) -> dict[str, Any]:
        declared = self.model.model_fields[name]
        label = declared.title or name.replace("_", " ").capitalize()
        return {"label": label, "name": self.prefix + name, "help": declared.description}

    def _ask_list(self, name: str, shape: _Shape) -> None:
        first, about = self.first(name), self.about(name)
        default = swept(self.model, {name: first}).get(name, [] if first is None else [first])
        about["help"] = f"{about['help'] or ''} Each value you give is run (`{about['name']}`)."
        if shape.many:
            hint = "Such as 256x256, then Enter"
            controls.typed(default=map(as_word, default), placeholder=hint, **about)
        elif listed := self._listed(shape):
            controls.several(options=listed, default=default, kind="buttons", **about)
        elif shape.item in (int, float):
            controls.numbers(default=default, **about)
        else:
            controls.typed(default=map(str, default), **about)

    def _read(self, name: str, words: list[str]) -> Any:
        shape = self._shape(name)
        known = {state.words(value)[0]: value for value in self._listed(shape)}
        values = [known.get(word, word) for word in words]
        if self.lists and shape.many:
            return [word.replace("x", " ").replace(",", " ").split() for word in words]
        if shape.many or (self.lists and (values or not shape.optional)):
            return values
        return values[-1] if values else None

    def _shape(self, name: str) -> _Shape:
        return _shape_of(self.model.model_fields[name].annotation)

    @staticmethod
    def _listed(shape: _Shape) -> dict[Any, str]:
        """{value: label} for a bool or `Literal` setting. It is empty for any other type."""
        if shape.item is bool:
            return dict(_FLAGS)
        literal = get_origin(shape.item) is Literal
        return {value: str(value) for value in get_args(shape.item)} if literal else {}


def meanings(entries: Iterable[Entry]) -> str:
    """Markdown for a widget's help: each entry's title, code name and explanation."""
    lines = (f"**{text.literal(one.title)}** (`{one.name}`): {one.explanation}" for one in entries)
    return "\n\n".join(lines)


def _shape_of(kind: Any) -> _Shape:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _shape_of(inner[0])
    if origin in (tuple, list):
        return _Shape(_shape_of(inner[0]).item, many=True)
    if origin in (Union, UnionType):
        shapes = [_shape_of(one) for one in inner if one is not NoneType]
        return _Shape(shapes[0].item, any(one.many for one in shapes), NoneType in inner)
    return _Shape(kind)
