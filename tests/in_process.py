"""The command line without a new interpreter, which would take most of a small test's time."""

import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from unittest.mock import patch

import pytest

from usbone_fast.cli import main


def run(*arguments, status=0):
    """All that the command says."""
    with (
        patch.object(sys, "argv", ["usbone", *map(str, arguments)]),
        patch("gc.freeze"),
        redirect_stdout(StringIO()) as text,
        redirect_stderr(text),
        pytest.raises(SystemExit) as ending,
    ):
        main()
    assert ending.value.code == status, text.getvalue()
    return text.getvalue()
