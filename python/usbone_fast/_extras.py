"""The optional packages."""

from importlib import import_module


def require(module: str, *, extra: str, purpose: str) -> None:
    """Say how to install a module that is missing. Call it before a long job that ends with one."""
    try:
        import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{purpose} needs the package {module}: install the '{extra}' extra, "
            f'with pip install ".[{extra}]" in the source folder',
            name=module,
        ) from error
