"""The `usbone` command. Each command imports what it needs when it runs, to start quickly."""

import gc
import sys
from importlib import import_module

import click

from .._core import enable_amx
from .common import complain

#: Each command's module.
_COMMANDS = {
    "demo": "demo",
    "segment": "segment",
    "register": "register",
    "serve": "serve",
    "suggest": "suggest",
    "train": "models",
    "evaluate": "evaluate",
    "cross-validate": "evaluate",
    "export": "models",
    "info": "models",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f".{_COMMANDS[cmd_name]}", __name__)
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(130)  # Click's own status, 1, would mean that some inputs failed.


app = _Commands(
    help="Find the bone surface in ultrasound frames.", context_settings={"show_default": True}
)


def main() -> None:
    """Exits with 0 on success, 1 if some inputs were unreadable, and 2 if nothing was done."""
    try:
        enable_amx()  # The library leaves this to whoever owns the process.
        app(prog_name="usbone")
    except (ValueError, OSError, RuntimeError, ModuleNotFoundError, MemoryError) as error:
        complain("there is not enough memory" if isinstance(error, MemoryError) else str(error))
        sys.exit(2)
    finally:
        gc.freeze()  # Spares the exit a search through all objects, which is slow after PyTorch.
