"""The surface that grows over a live scan, and its registration to the CT."""

import time
from threading import Event, Lock, Thread

from ..io.placement import UNNAMED_SPACE, Placement
from ..io.transforms import Matrices
from ..mesh import Mesh
from ..registration import Registrar
from ..surface import Surface
from ..sweep import Sweep
from . import igtl
from .clients import Clients
from .feeds import Log

_REST_SECONDS = 0.5  # Between updates, at least. It is never shorter than an update itself.
_POLL_SECONDS = 0.2
_NOTHING_SEEN = "not trusted: no bone has been seen yet"


class Scan:
    """Gathers the posed frames. A thread of its own meshes and registers them, so none waits."""

    def __init__(self, clients: Clients, registrar: Registrar | None, log: Log) -> None:
        self._clients, self._registrar, self._log = clients, registrar, log
        self._sweep = Sweep()
        self._space: object = None
        self._grown = Event()
        self._sending = Lock()  # So that no update of a cleared sweep follows its clearing.
        self._trusted: Matrices | None = None  # The last fit, from which the next one starts.
        self._send_state(_NOTHING_SEEN)

    def start(self, stop: Event) -> None:
        self._clients.on_command = self._obey
        Thread(target=self._run, args=(stop,), daemon=True).start()

    def add(self, surface: Surface, place: Placement, connection: int) -> None:
        """A scan outlasts a lost connection only if its space has a name to know it again by."""
        space = place.space, connection if place.space == UNNAMED_SPACE else None
        if self._space not in (None, space):
            self.clear(f"the frames are now in another coordinate frame, {place.space}")
        self._space = space
        try:
            self._sweep.add(surface, place.matrix)
        except ValueError as error:
            self._log(f"a frame is left out of the scan: {error}")
        if len(surface.points):
            self._grown.set()

    def clear(self, cause: str) -> None:
        with self._sending:
            self._sweep, self._trusted = Sweep(), None
            self._send_mesh(self._sweep.mesh())
            self._send_state(_NOTHING_SEEN)
        self._log(f"the scan is cleared, as {cause}")

    def _obey(self, command: str) -> None:
        if command.strip().casefold() == "clear":
            self.clear("a client asked")

    def _send_mesh(self, mesh: Mesh) -> None:
        body = igtl.mesh_body(mesh.vertices, mesh.faces)
        self._clients.send("sweep", igtl.pack("POLYDATA", "BoneSweep", igtl.stamp_now(), body))

    def _send_state(self, state: str) -> None:
        if self._registrar is None:
            return
        messages = [("STRING", "Registration", igtl.string_body(state))]
        if self._trusted is not None:
            messages.insert(0, ("TRANSFORM", "SweepToCT", igtl.transform_body(self._trusted)))
        stamp = igtl.stamp_now()
        packed = (igtl.pack(kind, device, stamp, body) for kind, device, body in messages)
        self._clients.send("registration", b"".join(packed))

    def _register(self, registrar: Registrar, sweep: Sweep) -> tuple[Matrices | None, str]:
        """The transform if it is trusted, and the state in words."""
        try:
            fit = registrar(sweep, start=self._trusted)
        except ValueError as error:  # As when there are too few points yet.
            return None, f"not trusted: {error}"
        if not fit.trusted:
            return None, f"not trusted: {fit.reason}"
        return fit.matrix, f"trusted: within {fit.mean_error_mm:.1f} mm"

    def _update(self) -> None:
        sweep = self._sweep
        try:
            mesh = sweep.mesh()
        except ValueError as error:  # The scan has passed a mesh's limits.
            self._log(f"the scan's surface is not shown: {error}")
            mesh = Mesh([], [])
        with self._sending:
            if sweep is self._sweep:
                self._send_mesh(mesh)
        if self._registrar is None:
            return
        transform, state = self._register(self._registrar, sweep)
        with self._sending:
            if sweep is self._sweep:
                if (transform is None) != (self._trusted is None):
                    self._log(f"the registration is {state}")
                self._trusted = transform
                self._send_state(state)

    def _run(self, stop: Event) -> None:
        while not stop.is_set():
            if self._grown.wait(_POLL_SECONDS):
                self._grown.clear()
                start = time.monotonic()
                self._update()
                stop.wait(max(_REST_SECONDS, time.monotonic() - start))
