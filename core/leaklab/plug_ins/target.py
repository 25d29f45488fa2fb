"""The user's own target model: a scikit-learn estimator, or a function that returns one."""

import ast
import inspect
from contextlib import suppress
from inspect import Parameter
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator

from leaklab.data.schema import MISSING, Column
from leaklab.models.targets import TARGETS, Examples, Target
from leaklab.plug_ins import (
    SEEDS,
    UserCode,
    caller_origin,
    check_name,
    parameters_of,
    refresh_versions,
    required,
    seed_libraries,
    settings_of,
)
from leaklab.utils.arrays import Array
from leaklab.utils.messages import InputError, listing

_NOT_SETTINGS = ("random_state", "n_jobs", "verbose")
_FRAME_TRANSFORMERS = ("FunctionTransformer", "OneHotEncoder", "OrdinalEncoder", "TargetEncoder")
"""A pipeline that starts with one of these is given a data frame."""


def _python_scalar(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _from_text(value: Any) -> Any:
    """Parse command-line text: "3" becomes 3 and "true" True. Other text, like "sqrt", is kept."""
    if isinstance(value, str):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(value.capitalize())
    return _python_scalar(value)


_ANY_VALUE = Annotated[str | int | float | bool | None, BeforeValidator(_from_text)]
"""The type of an estimator's settings: scikit-learn declares none, and many accept several."""


def register_target(
    name: str, estimator: Any, *, version: int | str = 1, frame: bool | None = None
) -> None:
    """Offer your own model as a target, to studies and audits run from this process.

    The model is cloned and seeded for each fold, and for each reference model. Its parameters can
    be set in `options`, where a list of values is a sweep. If you edit its code, its cached outputs
    are computed again.

    Args:
        name: the name to use for it in `targets` and `options`.
        estimator: a scikit-learn estimator or pipeline, or a function that returns one. It needs
            `predict_proba` for a label with classes, and must be a regressor for a numeric label.
        version: increase this when a data file that the model reads changes, so that its cached
            outputs are not reused.
        frame: True passes the model a data frame with the table's column names and values. False
            passes a numeric array, with categories one-hot and the rest standardised. By default
            a pipeline gets a frame if it has a `ColumnTransformer`, or starts with an encoder, a
            `FunctionTransformer` or a transformer of your own.

    Example:
        leaklab.register_target("tree", DecisionTreeClassifier())
        leaklab.run(leaklab.Study(targets=["tree"], options={"tree": {"max_depth": [2, 30]}}))
    """
    check_name(name, TARGETS)
    predict = UserTarget(name, estimator, version, frame)
    example = predict.build(0, {})
    if not _is_estimator(example):
        raise InputError(
            f"The target '{name}' must be a scikit-learn estimator, with fit and predict, or a "
            "function that returns one."
        )
    parameters = [
        Parameter(key, Parameter.KEYWORD_ONLY, default=_python_scalar(value))
        for key, value in _parameters(example).items()
        if key.isidentifier() and key.rpartition("__")[2] not in _NOT_SETTINGS
    ]
    steps = [type(step).__name__ for _, step in getattr(example, "steps", [("", example)])]
    summary = predict.summary if inspect.isfunction(estimator) else ""
    TARGETS[name] = Target(
        name=name,
        title=name,
        explanation=summary or f"Your own {listing(steps)}.",
        phrase=f"the model '{name}' ({', '.join(steps)})",
        predict=predict,
        seconds=lambda rows, total: 0.2 + 2e-5 * total,
        reads_vectors=True,
        settings=settings_of([*parameters, *predict.parameters], _ANY_VALUE),
        origin=caller_origin(),
    )
    refresh_versions([name])


class UserTarget(UserCode):
    """The user's model, callable as a `Target.predict`.

    `parameters` are those of the function that returns the estimator, if there is one.
    """

    def __init__(self, name: str, estimator: Any, version: int | str, frame: bool | None) -> None:
        is_function = callable(estimator) and not _is_estimator(estimator)
        # Keep a clone, so that fitting or changing the user's estimator later has no effect.
        wrapped = estimator if is_function else _clone(estimator)
        super().__init__(wrapped, version if frame is None else f"{version}/{frame}")
        self.name, self.frame, self.is_function = name, frame, is_function
        self.parameters = parameters_of(estimator) if is_function else []
        if unfilled := required(self.parameters):
            raise InputError(f"The target '{name}' needs a default for {listing(unfilled)}.")

    def build(self, seed: int, chosen: dict[str, Any]) -> Any:
        """A new, seeded estimator. Settings go to the user's function, or else to `set_params`."""
        own = {one.name for one in self.parameters}
        values = chosen | dict.fromkeys(SEEDS, seed)
        arguments = {key: value for key, value in values.items() if key in own}
        model = _clone(self.wrapped(**arguments) if self.is_function else self.wrapped)
        changes = {key: seed for key in _parameters(model) if key.endswith("random_state")}
        changes |= {key: value for key, value in chosen.items() if key not in own}
        if changes:
            model.set_params(**changes)
        return model

    def __call__(self, examples: Examples, queries: Array, seed: int, /, **chosen: Any) -> Array:
        seed_libraries(seed)
        model = self.build(seed, chosen)
        self._check_suits_label(model, examples)
        rows, labels = examples.repeated(examples.inputs)
        order = np.random.default_rng(seed).permutation(len(rows))
        as_frame = _wants_frame(model) if self.frame is None else self.frame

        def prepared(coded: Array) -> Any:
            if not as_frame:
                return examples.scaling.vectors(coded)
            columns = zip(examples.columns, coded.T, strict=True)
            return pd.DataFrame({column.name: _values(column, cells) for column, cells in columns})

        labels = labels.astype(int if examples.has_classes else float)
        model.fit(prepared(rows[order]), labels[order])
        prediction = examples.prediction(model, prepared(queries))
        self.check_unedited()
        if not np.isfinite(prediction).all():
            raise ValueError(f"the target '{self.name}' predicted values that are not numbers")
        return prediction

    def _check_suits_label(self, model: Any, examples: Examples) -> None:
        from sklearn.base import BaseEstimator, is_classifier, is_regressor

        known, label = isinstance(model, BaseEstimator), examples.label_column.name
        if examples.has_classes and known and is_regressor(model):
            problem = f"is a regressor, but the label '{label}' has classes. Use a classifier"
        elif examples.has_classes and not hasattr(model, "predict_proba"):
            problem = (
                "gives no probabilities (it has no predict_proba), and the attacks need them. "
                "Wrap it in CalibratedClassifierCV"
            )
        elif not examples.has_classes and known and is_classifier(model):
            problem = f"is a classifier, but the label '{label}' is a number. Use a regressor"
        else:
            return
        raise ValueError(f"the target '{self.name}' {problem}")


def _is_estimator(value: Any) -> bool:
    return not inspect.isclass(value) and hasattr(value, "fit") and hasattr(value, "predict")


def _clone(estimator: Any) -> Any:
    from sklearn.base import clone

    return clone(estimator, safe=False)


def _parameters(estimator: Any) -> dict[str, Any]:
    return estimator.get_params(deep=True) if hasattr(estimator, "get_params") else {}


def _wants_frame(model: Any) -> bool:
    """Whether a pipeline was written for the source's columns, and not for a numeric matrix."""
    from sklearn.compose import ColumnTransformer

    if any(isinstance(part, ColumnTransformer) for part in _parameters(model).values()):
        return True
    first = model
    while hasattr(first, "steps"):
        first = first.steps[0][1]
    kind = type(first)
    custom = not kind.__module__.startswith("sklearn.") and hasattr(first, "transform")
    return first is not model and (custom or kind.__name__ in _FRAME_TRANSFORMERS)


def _values(column: Column, coded: Array) -> pd.Series:
    """A column's values in the types that scikit-learn knows, with NaN where one is missing."""
    values = column.decode(coded)
    if column.categorical:
        return values.where(values.notna() & (values != MISSING), np.nan)
    if values.dtype == "Int64":
        return values.astype(float if column.has_missing or values.hasnans else int)
    return values
