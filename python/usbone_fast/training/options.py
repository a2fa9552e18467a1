"""Training options as one flat set of names, whatever group of parameters each belongs to."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Real
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

Options = TypeVar("Options", bound=tuple[Any, ...])

_EXPECTED = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def _fields(options: Any) -> dict[str, Any]:
    return dict(options._asdict())


def _is_group(value: object) -> bool:
    return hasattr(value, "_asdict")


def flatten(options: tuple[Any, ...]) -> dict[str, Any]:
    flat = {}
    for name, value in _fields(options).items():
        flat.update(_fields(value) if _is_group(value) else {name: value})
    return flat


def _convert(name: str, value: Any, kind: Any) -> Any:
    """`value` as a `kind`. Text, as from the command line, is parsed; lists take commas."""
    from pydantic import TypeAdapter, ValidationError

    given = value
    if isinstance(value, str):
        parts = [part.strip() for part in value.split(",")]
        value = parts if get_origin(kind) is tuple else value.strip()
    elif get_origin(kind) is tuple and isinstance(value, Real):
        value = [value]
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        item = next(iter(get_args(kind)), kind)
        raise ValueError(f"{name} must be {_EXPECTED[item]}, got {given!r}") from error


def override(options: Options, changes: Mapping[str, Any]) -> Options:
    """`options` with some values changed."""
    known = flatten(options)
    for name in changes.keys() - known.keys():
        choices = get_close_matches(name, list(known), cutoff=0.7) or list(known)
        raise ValueError(f"there is no option {name!r}; try {', '.join(choices)}")

    def changed(group: Any) -> Any:
        values = _fields(group)
        for name, value in values.items():
            if _is_group(value):
                values[name] = changed(value)
            elif name in changes:
                values[name] = _convert(name, changes[name], get_type_hints(type(group))[name])
        return type(group)(**values)

    result: Options = changed(options)
    return result


def require_between(options: tuple[Any, ...], name: str, low: float, high: float) -> None:
    if not low <= (value := getattr(options, name)) <= high:
        raise ValueError(f"{name} must be between {low} and {high}, got {value}")


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """["trees=8"] gives {"trees": "8"}."""
    parsed = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise ValueError(f"expected NAME=VALUE, got {setting!r}")
        parsed[name.strip().replace("-", "_")] = value
    return parsed
