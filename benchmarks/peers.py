"""The same work in the best general libraries, each used as well as we know how."""

from functools import cache

import cv2
import dijkstra3d
import numba
import numpy as np

BORDER = cv2.BORDER_REFLECT


def blur(image, sigma, reach=4):
    side = 2 * int(reach * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (side, side), sigma, borderType=BORDER)


def preprocess(frame, spacing):
    radius = int(3 / spacing + 0.5)
    envelope = 0.7**0.5 * cv2.getGaussianKernel(2 * radius + 1, 1 / spacing).ravel()
    phase = np.pi / 2**0.5 * spacing * np.arange(-radius, radius + 1)
    smooth = blur(frame, 0.3 / spacing)
    even, odd = (
        cv2.sepFilter2D(smooth, -1, taps, taps, borderType=BORDER)
        for taps in np.float32([envelope * np.cos(phase), envelope * np.sin(phase)])
    )
    rising, falling = (
        cv2.threshold(r, 2, 0, cv2.THRESH_TOZERO)[1] for r in (even + odd, even - odd)
    )
    return cv2.scaleAdd(blur(rising + falling, 0.3 / spacing), 10, smooth)


def distance_from_column(weight, column):
    """dijkstra3d charges a step only its end's weight, which is less work than ours."""
    sources = [(column, row) for row in range(len(weight))]
    return dijkstra3d.distance_field(weight.T, sources, connectivity=8).T


def by_peak(image):
    return image * (1 / max(float(image.max()), 1e-30))


def features(frame, spacing):
    intensity = preprocess(frame.astype(np.float32), spacing)
    log = by_peak(cv2.Laplacian(blur(intensity, 0.3 / spacing), -1, scale=-1, borderType=BORDER))
    rows, columns = frame.shape
    offset, shadow = round(1 / spacing), np.zeros_like(intensity)
    np.cumsum(intensity[: offset - 1 : -1], axis=0, out=shadow[-offset - 1 :: -1])
    weight = 1 / (np.maximum(log, 0) + 0.01)
    left, centre, right = (distance_from_column(weight, x) for x in (0, columns // 2, columns - 1))
    depth = np.broadcast_to(
        np.arange(rows, dtype=np.float32)[:, None] * (spacing / 30), frame.shape
    )
    return [by_peak(intensity), log, by_peak(shadow), depth, by_peak(left + right), by_peak(centre)]


@cache
def tracer(no_bone_cost=0.6, switch_cost=1.0, step_cost=0.1, max_step=3):
    """A function from a probability map to each column's row, compiled for these costs."""
    pixel, change, far = np.float32(1 - no_bone_cost), np.float32(switch_cost), np.float32(1e9)
    steps = np.float32(step_cost * np.arange(-max_step, max_step + 1) ** 2)
    window = 2 * max_step + 1

    @numba.njit(fastmath=True)
    def along(columns):
        width, height = columns.shape
        cost = np.full((width, height + 2 * max_step), far, np.float32)
        no_bone, cheapest = np.zeros(width, np.float32), np.zeros(width, np.float32)
        lows = np.empty(32, np.float32)
        for x in range(width):
            here, before = cost[x, max_step:], cost[x - 1]
            enter = no_bone[x - 1] + change if x else np.float32(0)
            for y in range(height):
                best = enter
                for k in range(window):
                    best = min(best, before[y + k] + steps[k])
                here[y] = best + pixel - columns[x, y]
            lows[:] = far  # A row of minima, since Numba does not vectorise a plain one.
            for top in range(0, height, 32):
                block = here[top : top + 32]
                for y in range(len(block)):
                    lows[y] = min(lows[y], block[y])
            cheapest[x] = lows.min()
            no_bone[x] = min(no_bone[x - 1], cheapest[x - 1] + change) if x else 0
        path, row = np.empty(width, np.int32), -1
        for x in range(width - 1, -1, -1):
            if row >= 0:
                first, best, row = row, no_bone[x] + change, -1
                for k in range(window):
                    if cost[x, first + k] + steps[k] < best:
                        best, row = cost[x, first + k] + steps[k], first + k - max_step
            elif cheapest[x] + change * (x < width - 1) < no_bone[x]:
                row = np.argmin(cost[x]) - max_step
            path[x] = row
        return path

    return lambda probability: along(cv2.transpose(probability))


trace = tracer()


class Scanlines:
    """From a frame to the grid of a known field, in bytes, padded to whole `block`s.

    OpenCV is slow to average areas of any size but 2 x 2, so the field is halved while it is at
    least twice too large, and then interpolated.
    """

    def __init__(self, grid, block):
        self.area = np.s_[grid.top : grid.top + grid.height, grid.left : grid.left + grid.width]
        shrink = min(grid.height / grid.rows, grid.width / grid.columns)
        self.halvings = max(int(np.log2(shrink)), 0)
        padded = [-(-side // block) * block for side in (grid.rows, grid.columns)]
        self.image = np.zeros(padded, np.uint8)
        self.inner = self.image[: grid.rows, : grid.columns]
        down, across = (np.indices(self.inner.shape) + 0.5) / [[[grid.rows]], [[grid.columns]]]
        field, self.maps = grid.geometry, None
        if hasattr(field, "apex"):
            radius = np.interp(down, (0, 1), field.radii_mm)
            angle = np.radians(np.interp(across, (0, 1), field.angles_deg))
            rows = field.apex[0] + radius * np.cos(angle) / grid.spacing[0]
            columns = field.apex[1] + radius * np.sin(angle) / grid.spacing[1]
            x, y = (
                np.float32((at - first + 0.5) / 2**self.halvings - 0.5)
                for at, first in ((columns, grid.left), (rows, grid.top))
            )
            self.maps = cv2.convertMaps(x, y, cv2.CV_16SC2)
        else:
            rows = grid.top + down * grid.height - 0.5
            columns = grid.left + across * grid.width - 0.5
        self.positions = np.dstack([rows, columns])

    def __call__(self, frame):
        area = frame[self.area]
        for _ in range(self.halvings):
            area = area[: len(area) & ~1, : area.shape[1] & ~1]
            area = cv2.resize(area, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        if self.maps:
            self.inner[:] = cv2.remap(area, *self.maps, cv2.INTER_LINEAR, borderMode=BORDER)
        else:
            self.inner[:] = cv2.resize(area, self.inner.shape[::-1])
        return self.image

    def points(self, path):
        """In the frame, at whole pixels of the grid, which is less work than our refinement."""
        columns = np.flatnonzero(path[: self.inner.shape[1]] >= 0)
        return self.positions[np.minimum(path[columns], len(self.inner) - 1), columns]


def logistic(frame, spacing, regression):
    channels = features(frame, spacing)
    count, regions = cv2.connectedComponents((channels[1] > 0.03).view(np.uint8))
    strong = np.zeros(count, bool)
    strong[regions[channels[1] > 0.2]] = True
    survivors = strong[regions]
    probability = np.zeros(frame.shape, np.float32)
    samples = np.column_stack([channel[survivors] for channel in channels])
    probability[survivors] = regression.predict_proba(samples)[:, 1]
    return trace(probability)


def foroughi(frame):
    g = by_peak(blur(frame.astype(np.float32), 5, reach=3))
    ridge = cv2.max(cv2.Laplacian(g, -1, scale=-200, borderType=BORDER), 0)
    bell = np.exp(-(np.arange(25, dtype=np.float32) ** 2) / 72)[:, None]
    near = cv2.filter2D(g, -1, bell, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    left = np.arange(len(g), 0, -1)
    total = np.maximum(left - np.cumsum(bell)[np.minimum(left, 25) - 1], 1e-3).astype(np.float32)
    keep = g >= 0.4
    keep[:60] = False
    shadow = (np.cumsum(g[::-1], axis=0)[::-1] - near) / total[:, None] * keep
    reflection = (cv2.pow(g, 3) + ridge) * keep
    return trace(by_peak(reflection * cv2.pow(1 - by_peak(shadow), 5)))


class PhaseSymmetry:
    """OpenCV's DFT, with the filters made beforehand."""

    def __init__(self, shape, scales, orientations=6):
        v, u = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
        radius, angle = np.maximum(np.hypot(u, v), 1e-30), np.arctan2(-v, u)
        self.filters = []
        for turn in np.arange(orientations) * np.pi / orientations:
            away = np.abs(np.angle(np.exp(1j * (angle - turn))))
            spread = (1 + np.cos(np.minimum(np.pi, away * orientations / 2))) / 2
            spread /= (1 + (radius / 0.4) ** 20) * radius.size
            bands = [np.log(radius * 3 * 2.1**scale) / np.log(0.55) for scale in range(scales)]
            gains = [np.where(b**2 < 50, np.exp(-(b**2) / 2) * spread, 0) for b in bands]
            self.filters.append([np.dstack([gain, gain]).astype(np.float32) for gain in gains])
        tau = sum(2.1**-scale for scale in range(scales)) / np.log(4) ** 0.5
        self.noise = float(tau * ((np.pi / 2) ** 0.5 + 2 * ((4 - np.pi) / 2) ** 0.5))

    def __call__(self, frame):
        spectrum = cv2.dft(frame, flags=cv2.DFT_COMPLEX_OUTPUT)
        response = np.empty_like(spectrum)
        energy, total, even, odd, amplitude = np.zeros((5, *frame.shape), np.float32)
        threshold = 0.0
        for filters in self.filters:
            for scale, gain in enumerate(filters):
                cv2.idft(cv2.multiply(spectrum, gain, dst=response), dst=response)
                cv2.split(response, [even, odd])
                total += cv2.magnitude(even, odd, amplitude)
                energy += even
                energy -= np.abs(odd, out=odd)
                if scale == 0:
                    values = amplitude.ravel()
                    values.partition(len(values) // 2)
                    threshold += self.noise * float(values[len(values) // 2])
        return np.maximum(energy - threshold, 0) / (total + 1e-4)


class LocalPhase:
    """OpenCV's DFT, in its real form wherever the result is real, with filters made beforehand."""

    def __init__(self, shape, spacing):
        margins = [min(round(6 / spacing), side // 2) for side in shape]
        size = [cv2.getOptimalDFTSize(side + 2 * m) for side, m in zip(shape, margins, strict=True)]
        (top, left), (rows, columns) = margins, shape
        self.pads = top, size[0] - rows - top, left, size[1] - columns - left
        self.inner = np.s_[top : top + rows, left : left + columns]
        v, u = np.meshgrid(*map(np.fft.fftfreq, size), indexing="ij")
        radius = np.maximum(np.hypot(u, v), 1e-30)
        offsets = [np.log(radius * mm / spacing) / np.log(0.55) for mm in (2, 4)]
        low_pass = (1 + (radius / 0.4) ** 20) * radius.size
        fine, coarse = (np.where(o**2 < 50, np.exp(-(o**2) / 2) / low_pass, 0) for o in offsets)
        riesz = (1j * u - v) / radius
        kernel = np.fft.ifft2(fine + coarse).real.astype(np.float32)
        self.band = cv2.dft(kernel)
        # Two real results share one complex transform.
        self.filters = [
            np.dstack([f.real, f.imag]).astype(np.float32)
            for f in (fine + 1j * coarse, fine * riesz, coarse * riesz)
        ]
        self.ramp = np.linspace(0, 1, rows, dtype=np.float32)[:, None]

    def __call__(self, frame):
        spectrum = cv2.dft(cv2.copyMakeBorder(frame * self.ramp, *self.pads, BORDER))
        band = cv2.idft(cv2.mulSpectrums(spectrum, self.band, 0))[self.inner]
        yy, xx, xy = (
            cv2.Sobel(band, -1, dx, dy, ksize=size, scale=gain, borderType=BORDER)
            for dx, dy, size, gain in ((0, 2, 1, 1), (2, 0, 1, 1), (1, 1, 3, 2**0.5 / 4))
        )
        tensor = cv2.magnitude(cv2.magnitude(xx, yy), xy) * (xx + yy < 0)
        spectrum = cv2.dft(
            cv2.copyMakeBorder(tensor, *self.pads, BORDER), flags=cv2.DFT_COMPLEX_OUTPUT
        )
        even, fine, coarse = (
            cv2.split(cv2.idft(cv2.mulSpectrums(spectrum, f, 0))[self.inner]) for f in self.filters
        )
        energy = np.abs(even[0]) + np.abs(even[1]) - cv2.magnitude(*fine) - cv2.magnitude(*coarse)
        odd = cv2.magnitude(fine[0] + coarse[0], fine[1] + coarse[1])
        angle = cv2.phase(odd, cv2.max(even[0] + even[1], 0))
        return by_peak(tensor * cv2.max(energy, 0) * angle)


def resized(frame, spacing, pitch, step=1):
    """On a grid of about `pitch`, whose sides are multiples of `step`."""
    rows, columns = (max(round(side * spacing / pitch / step), 1) * step for side in frame.shape)
    return cv2.resize(frame, (columns, rows), interpolation=cv2.INTER_AREA)
