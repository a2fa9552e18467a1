"""Running parts on a Dask cluster."""

import logging
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from .._extras import require
from .part import Options, run_part
from .saved import Part

_TIMEOUT_SECONDS = 10


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs one for each try at a lost connection."""
    logger = logging.getLogger("distributed")
    loggers = [logger, logger.getChild("client")]
    levels = [each.level for each in loggers]
    for each in loggers:
        each.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for each, level in zip(loggers, levels, strict=True):
            each.setLevel(level)


def run_on_cluster(
    parts: list[Part], options: Options, scheduler: str, advance: Callable[[float], None]
) -> Generator[Part, None, None]:
    """Yield each part when it is done."""
    require("distributed", extra="cluster", purpose="a scheduler")
    from distributed import Client, KilledWorker, as_completed
    from distributed.client import ClosedClientError
    from distributed.comm.core import CommClosedError

    with _without_tracebacks():
        try:
            client = Client(scheduler, timeout=_TIMEOUT_SECONDS, set_as_default=False)
        except OSError as error:
            raise ConnectionError(
                f"no Dask scheduler answers at {scheduler}; start it, or leave out --scheduler"
            ) from error
        try:
            with client:
                futures = {
                    client.submit(run_part, *part, options, pure=False): part for part in parts
                }
                for future in as_completed(futures, loop=client.loop):
                    future.result()
                    advance(len(futures[future].sources))
                    yield futures[future]
        except KilledWorker as error:
            name = futures[future].sources[0].name
            raise RuntimeError(f"workers keep dying on {name}") from error
        except FileNotFoundError as error:
            raise OSError(
                "the workers must share the input and output folders with this machine"
            ) from error
        except (CancelledError, ClosedClientError, CommClosedError) as error:
            raise ConnectionError(
                f"the Dask scheduler at {scheduler} was lost. What was done is saved: "
                "repeat the command once it is back, or without --scheduler"
            ) from error
