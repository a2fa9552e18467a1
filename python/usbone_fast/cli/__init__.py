"""The `usbone` command. Each command imports what it needs when it runs, to start quickly."""

import sys

import typer

from . import demo, evaluate, models, segment, serve
from .common import complain

app = typer.Typer(
    help="Find the bone surface in ultrasound frames.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo,
    segment.segment,
    serve.serve,
    models.train,
    evaluate.evaluate,
    evaluate.cross_validate,
    models.export,
    models.info,
):
    app.command()(command)


def main() -> None:
    """Exits with 0 on success, 1 if some inputs were unreadable, and 2 if nothing was done."""
    try:
        app(prog_name="usbone")
    except (ValueError, OSError, RuntimeError, ModuleNotFoundError, MemoryError) as error:
        complain("there is not enough memory" if isinstance(error, MemoryError) else str(error))
        sys.exit(2)
