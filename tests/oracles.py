"""Slow, obvious versions of the kernels, straight from docs/methods.md, in double precision."""

import itertools

import numpy as np
from scipy import ndimage, signal
from skimage.graph import MCP_Geometric

GABOR_GAIN = 0.7


def gaussian(sigma, reach=4):
    sigma = max(sigma, 0.2)
    radius = max(1, int(reach * sigma + 0.5))
    x = np.arange(-radius, radius + 1)
    weights = np.exp(-0.5 * (x / sigma) ** 2)
    return x, weights / weights.sum()


def correlate(image, kernel):
    margins = [(side // 2, side // 2) for side in kernel.shape]
    return signal.correlate(np.pad(image, margins, "symmetric"), kernel, "valid")


def blur(image, sigmas, reach=4):
    return correlate(image, np.outer(*(gaussian(sigma, reach)[1] for sigma in sigmas)))


def preprocess(frame, spacing, sigma_mm=0.3, wavelength=2, width=1, threshold=2, weight=10):
    spacing = np.broadcast_to(spacing, 2)
    smooth = blur(frame.astype(float), sigma_mm / spacing)
    (y, down), (x, across) = (gaussian(width / step, 3) for step in spacing)
    result = smooth.copy()
    for angle in (np.pi / 4, -np.pi / 4):
        along = x * spacing[1] * np.cos(angle) + y[:, None] * spacing[0] * np.sin(angle)
        kernel = GABOR_GAIN * np.outer(down, across) * np.cos(2 * np.pi * along / wavelength)
        response = correlate(smooth, kernel)
        result += weight * blur(np.where(response > threshold, response, 0), sigma_mm / spacing)
    return result


def laplacian_of_gaussian(image, spacing, sigma_mm=0.3):
    smooth, curved = [], []
    for step in spacing:
        x, weights = gaussian(sigma_mm / step)
        second = weights * (x**2 - weights @ x**2)
        smooth.append(weights)
        curved.append(second * 2 / (second @ (x * step) ** 2))
    return correlate(image, np.outer(curved[0], smooth[1]) + np.outer(smooth[0], curved[1]))


def weighted_distance(weight, seeds, spacing=1.0):
    graph = MCP_Geometric(weight.astype(float), sampling=tuple(np.broadcast_to(spacing, 2)))
    return graph.find_costs(np.argwhere(seeds))[0]


def by_peak(image):
    return image / image.max() if image.max() > 0 else np.zeros_like(image)


def features(intensity, spacing):
    """The features of an image that is already pre-processed."""
    spacing = np.broadcast_to(spacing, 2)
    rows, columns = intensity.shape
    log = by_peak(-laplacian_of_gaussian(intensity, spacing))
    offset = int(1 / spacing[0] + 0.5)
    shadow = np.array([intensity[y + offset :].sum(axis=0) for y in range(rows)])
    y, x = np.indices(intensity.shape)
    left, centre, right = (
        weighted_distance(1 / (np.maximum(log, 0) + 0.01), x == column, spacing)
        for column in (0, columns // 2, columns - 1)
    )
    depth = y * spacing[0] / 30
    return np.stack(
        [by_peak(intensity), log, by_peak(shadow), depth, by_peak(left + right), by_peak(centre)]
    )


def resize(image, shape):
    """The mean over each new pixel, or over one old pixel's width if that is more."""

    def matrix(old, new):
        width = max(1, old / new)
        low = np.clip((np.arange(new) + 0.5) * old / new - width / 2, 0, old - width)[:, None]
        pixel = np.arange(old)
        return np.clip(np.minimum(low + width, pixel + 1) - np.maximum(low, pixel), 0, None) / width

    return matrix(image.shape[0], shape[0]) @ image @ matrix(image.shape[1], shape[1]).T


def triangle(image, radius):
    weights = (radius + 1 - np.abs(np.arange(-radius, radius + 1))) / (radius + 1) ** 2
    return correlate(image, np.outer(weights, weights))


def patch_features(channels, scale):
    """(rows, columns, 3336): the features of the patch at each position."""
    shape = [max(1, int(side * scale / 2 + 0.5)) for side in channels.shape[1:]]

    def patches(radius):
        smooth = np.array([triangle(resize(channel, shape), radius) for channel in channels])
        padded = np.pad(np.floor(smooth * 4096 + 0.5) / 4096, [(0, 0), (8, 7), (8, 7)], "symmetric")
        windows = np.lib.stride_tricks.sliding_window_view(padded, (16, 16), axis=(1, 2))
        return windows.transpose(1, 2, 0, 3, 4)

    cells = patches(4)[..., [1, 4, 8, 11, 14], :][..., [1, 4, 8, 11, 14]].reshape(*shape, 6, 25)
    a, b = np.array(list(itertools.combinations(range(25), 2))).T
    pairs = cells[..., a] - cells[..., b]
    return np.concatenate([patches(1).reshape(*shape, -1), pairs.reshape(*shape, -1)], axis=2)


def forest(channels, tensors, scales):
    total = np.zeros(channels.shape[1:])
    for scale in scales:
        patches = patch_features(channels, scale)
        votes, voters = np.zeros((2, 2 * patches.shape[0] + 16, 2 * patches.shape[1] + 16))
        for y, x in np.ndindex(patches.shape[:2]):
            for node in tensors["root"]:
                while (feature := tensors["feature"][node]) >= 0:
                    right = patches[y, x, feature] >= tensors["threshold"][node]
                    node = tensors["child"][node] + right
                words = tensors["votes"][tensors["child"][node]]
                label = np.s_[2 * y : 2 * y + 16, 2 * x : 2 * x + 16]
                votes[label] += words[:, None] >> np.arange(16) & 1
                voters[label] += 1
        share = votes[8:-8, 8:-8] / voters[8:-8, 8:-8]
        total += resize(blur(triangle(share, 1), (1, 1)), total.shape)
    return total / len(scales)


def transition_costs(rows, switch_cost=1.0, step_cost=0.1, max_step=3, **_):
    """From state to state. The last state is "no bone"."""
    steps = np.subtract.outer(np.arange(rows), np.arange(rows))
    costs = np.full((rows + 1, rows + 1), float(switch_cost))
    costs[:-1, :-1] = np.where(np.abs(steps) <= max_step, step_cost * steps**2, np.inf)
    costs[-1, -1] = 0
    return costs


def state_costs(probability, no_bone_cost=0.6, **_):
    return np.vstack([1 - probability, np.full(probability.shape[1], no_bone_cost)])


def path_cost(probability, path, **parameters):
    states = state_costs(probability, **parameters)[path, np.arange(len(path))]
    return (
        states.sum() + transition_costs(len(probability), **parameters)[path[:-1], path[1:]].sum()
    )


def least_path_cost(probability, **parameters):
    moves = transition_costs(len(probability), **parameters)
    first, *rest = state_costs(probability, **parameters).T
    for column in rest:
        first = (first[:, None] + moves).min(axis=0) + column
    return first.min()


def hysteresis(log, low=0.03, high=0.2):
    regions = ndimage.label(log > low, np.ones((3, 3)))[0]
    return np.isin(regions, regions[log > high]) & (log > low)


def foroughi(image, pitch_mm, p):
    g = by_peak(blur(image.astype(float), [p["sigma_mm"] / pitch_mm] * 2, reach=3))
    ridge = np.zeros_like(g)
    ridge[1:-1, 1:-1] = np.maximum(-ndimage.laplace(g), 0)[1:-1, 1:-1]
    reflection = g**3 + ridge * p["ridge_gain_mm2"] / pitch_mm**2
    shadow = g.copy()
    for y in range(len(g) - 1):
        weights = 1 - np.exp(-0.5 * (np.arange(len(g) - y) * pitch_mm / p["shadow_sigma_mm"]) ** 2)
        shadow[y] = weights @ g[y:] / weights.sum()
    keep = g >= p["bone_threshold"]
    keep[: round(p["margin_mm"] / pitch_mm)] = False
    score = by_peak(reflection * keep) * (1 - by_peak(shadow * keep)) ** 5
    return score / max(score.max(), p["peak_floor"])


def monogenic_filters(shape, spacing, wavelengths):
    v, u = np.meshgrid(*map(np.fft.fftfreq, shape), indexing="ij")
    radius = np.hypot(v / spacing[0], u / spacing[1])
    radius[0, 0] = 1e-30
    low_pass = 1 / (1 + (np.hypot(u, v) / 0.4) ** 20)
    bands = [
        np.exp(-0.5 * (np.log(radius * w) / np.log(0.55)) ** 2) * low_pass for w in wavelengths
    ]
    return bands, (1j * u / spacing[1] - v / spacing[0]) / radius


def local_phase(frame, spacing, wavelengths=(2, 4)):
    """With each image continued by its mirror image for ever."""
    spacing = np.broadcast_to(spacing, 2)
    rows, columns = frame.shape
    bands, riesz = monogenic_filters((2 * rows, 2 * columns), spacing, wavelengths)

    def filtered(image, response):
        spectrum = np.fft.fft2(np.pad(image, [(0, rows), (0, columns)], "symmetric"))
        return np.fft.ifft2(spectrum * response)[:rows, :columns]

    band = filtered(frame * np.linspace(0, 1, rows)[:, None], sum(bands)).real
    second, first = np.array([[1.0, -2, 1]]), np.array([-0.5, 0, 0.5])
    yy = correlate(band, second.T) / spacing[0] ** 2
    xx = correlate(band, second) / spacing[1] ** 2
    xy = correlate(band, np.outer(first, first)) / spacing.prod()
    tensor = np.maximum(-np.sign(xx + yy) * np.sqrt(xx**2 + 2 * xy**2 + yy**2), 0)
    even = np.array([filtered(tensor, g).real for g in bands])
    odd = np.array([filtered(tensor, g * riesz) for g in bands])
    energy = np.maximum((np.abs(even) - np.abs(odd)).sum(axis=0), 0)
    angle = np.maximum(np.arctan2(even.sum(axis=0), np.abs(odd.sum(axis=0))), 0)
    return by_peak(tensor * energy * angle)


def network(layers, tensors, block, image, phase, steps=()):
    """In floats, on (channels, rows, columns) arrays. `steps` rounds some layers, by index."""
    rows, columns = image.shape
    values, sizes = [], [(-(-rows // block), -(-columns // block))]
    for _ in range(8):
        sizes.append(tuple(-(-side // 2) for side in sizes[-1]))

    def blocks(x, side):
        x = np.pad(x, [(0, 0), (0, -x.shape[1] % side), (0, -x.shape[2] % side)])
        return np.stack([x[:, dy::side, dx::side] for dy, dx in np.ndindex(side, side)])

    for index, layer in enumerate(layers):
        inputs = [values[i] for i in layer.get("inputs", [])]
        level, x = inputs[0] if inputs else (0, None)
        if layer["op"] == "input":
            x = blocks((image / 255 if layer["source"] == "image" else phase**0.5)[None], block)[
                :, 0
            ]
        elif layer["op"] == "conv":
            weight, bias = tensors[f"layer{index}.weight"], tensors[f"layer{index}.bias"]
            reach = layer["kernel"] // 2
            padded = np.pad(x.astype(float), [(0, 0), (reach, reach), (reach, reach)])
            windows = np.lib.stride_tricks.sliding_window_view(padded, weight.shape[2:], (1, 2))
            x = np.einsum("oikl,iyxkl->oyx", weight, windows, optimize=True) + bias[:, None, None]
            x = np.maximum(x, 0) if layer["relu"] else x
            if index in steps:
                step = tensors[f"layer{index}.range"][:, None, None] / steps[index]
                x = np.minimum(np.floor(x / step + 0.5), steps[index]) * step
        elif layer["op"] == "pool":
            level, x = level + 1, blocks(x, 2).max(axis=0)
        elif layer["op"] == "upsample":
            level -= 1
            x = x.repeat(2, axis=1).repeat(2, axis=2)[:, : sizes[level][0], : sizes[level][1]]
        elif layer["op"] == "concat":
            x = np.concatenate([part for _, part in inputs])
        values.append((level, x))
    y, x = np.indices((rows, columns))
    return 1 / (1 + np.exp(-values[-1][1][y % block * block + x % block, y // block, x // block]))
