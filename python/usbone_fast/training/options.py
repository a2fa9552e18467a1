"""Training options as one flat set of names, whatever group of parameters each belongs to."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeVar

Options = TypeVar("Options", bound=tuple[Any, ...])


def _fields(options: Any) -> dict[str, Any]:
    return dict(options._asdict())


def _is_group(value: object) -> bool:
    return hasattr(value, "_asdict")


def flatten(options: tuple[Any, ...]) -> dict[str, Any]:
    flat = {}
    for name, value in _fields(options).items():
        flat.update(_fields(value) if _is_group(value) else {name: value})
    return flat


def _convert(name: str, value: Any, like: Any) -> Any:
    """`value` in the type of `like`. Text, as from the command line, is parsed."""
    if isinstance(like, tuple):
        items = value.split(",") if isinstance(value, str) else value
        items = [items] if isinstance(items, Real) else items
        return tuple(_convert(name, item, like[0]) for item in items)
    kind = type(like)
    try:
        if isinstance(value, str):
            text = value.strip()
            return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
        if isinstance(value, {bool: bool, int: Integral, float: Real, str: str}[kind]):
            return kind(value)
    except (KeyError, ValueError):
        pass
    expected = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    raise ValueError(f"{name} must be {expected[kind]}, got {value!r}")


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
                values[name] = _convert(name, changes[name], value)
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
