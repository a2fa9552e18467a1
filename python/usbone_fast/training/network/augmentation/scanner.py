"""What differs from one scanner, setting and operator to the next, applied to any picture."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from ...._arguments import Floats
from ....simulation.imaging import through_jpeg
from .picture import Canvas, Maybe, Picture, compose, ramp

_MOST_LOSS = 0.75  # Of its echo, past which a bone is no longer labelled.


def _ringing(canvas: Canvas) -> Floats:
    """What a probe shows in the air: its own lens, repeated."""
    lines = np.cos(canvas.y * (np.pi / canvas.between(0.8, 4))) ** (
        2 * int(canvas.random.integers(1, 6))
    )
    fade = canvas.between(0.15, 0.9) * np.exp(-canvas.y / canvas.factor(1.5, 14))
    return np.asarray(
        fade * (0.2 + 0.8 * lines) * (1 + 0.08 * canvas.wave(canvas.x, 15)), np.float32
    )


def in_the_air(canvas: Canvas) -> Picture:
    return canvas.picture(_ringing(canvas) + canvas.between(0, 0.03) * np.abs(canvas.noise(0, 0.2)))


def plain_speckle(canvas: Canvas) -> Picture:
    """Speckle or noise of any grain, as in a gel phantom."""
    axial = canvas.between(0, 0.5)
    grain = axial, axial * canvas.between(1, 3)
    speckle = 1 + canvas.between(0, 1) * (
        np.hypot(canvas.noise(*grain), canvas.noise(*grain)) / 1.25 - 1
    )
    fade = np.exp(-canvas.y * max(canvas.between(-0.05, 0.06), 0))
    return canvas.picture((speckle * fade * canvas.between(0.03, 0.6)).clip(0, 1))


def _stand_off(canvas: Canvas, picture: Picture) -> Picture:
    """Gel or water between the probe and the skin."""
    gap = canvas.between(1, min(14, canvas.depth / 3))
    gap = gap + canvas.between(0, 6) * (2 * canvas.x / canvas.width - canvas.between(0.5, 1.5)) ** 2
    shift = np.round(gap / canvas.pitch_mm).astype(int)
    rows = np.arange(canvas.shape[0])[:, None] - shift
    image = np.take_along_axis(picture.image, np.maximum(rows, 0), 0) * (rows >= 0)
    skin = np.exp(-(((canvas.y - gap) / canvas.between(0.3, 0.9)) ** 2))
    image = image + canvas.between(0.2, 0.7) * skin * (1 + 0.2 * canvas.noise(0.1, 0.5))
    return canvas.picture(image, picture.contour + shift)


def _lost_contact(canvas: Canvas, picture: Picture) -> Picture:
    """Part of the probe is off the skin: a shadow with no bone above it."""
    centre = canvas.width * (canvas.between(0, 1) if canvas.chance(0.3) else canvas.chance(0.5))
    outside = np.abs(canvas.x - centre) - canvas.width * canvas.between(0.04, 0.3)
    contact = ramp(outside / (1 + canvas.y / 25), canvas.between(1, 4))
    image = picture.image * contact + _ringing(canvas) * (1 - contact) * canvas.between(0, 1)
    return canvas.picture(image, np.where(outside > 0, picture.contour, np.nan))


def _dim_side(canvas: Canvas, picture: Picture) -> Picture:
    """Poor contact, or the array's end, darkens one side. The layers near the skin stay bright."""
    inward = canvas.x if canvas.chance(0.5) else canvas.x[::-1]
    border = canvas.factor(2, 14) + canvas.between(-0.1, 0.2) * canvas.y + canvas.wave(canvas.y, 25)
    onset = ramp(canvas.y - canvas.factor(2, 0.6 * canvas.depth), canvas.factor(2, 25))
    loss = canvas.between(0.4, 0.97) * onset * ramp(border - inward, canvas.factor(2, 10))
    rows = np.nan_to_num(picture.contour).astype(int).clip(0, len(loss) - 1)
    seen = loss[rows, np.arange(len(rows))] < _MOST_LOSS
    return canvas.picture(picture.image * (1 - loss), np.where(seen, picture.contour, np.nan))


def _reverberation(canvas: Canvas, picture: Picture) -> Picture:
    """The bone's echo comes again at twice its depth, or shallow layers repeat."""
    image, bone = picture.image, picture.bone
    if len(bone) and canvas.chance(0.5):
        offset = canvas.y - 2 * canvas.pitch_mm * np.nan_to_num(picture.contour, nan=-1e3)
        ghost = np.exp(-np.minimum((offset / canvas.between(0.5, 1.5)) ** 2, 30))
        return picture._replace(
            image=image
            + (canvas.between(0.05, 0.25) * ghost * (1 + 0.3 * canvas.noise(0.2, 0.8))).astype(
                np.float32
            )
        )
    shift = max(int(canvas.between(3, 20) / canvas.pitch_mm), 1)
    shallow = int(np.nanmin(picture.contour)) - 6 if len(bone) else len(image)
    count = max(min(shallow, len(image) - shift), 0)
    image = image.copy()
    again = (
        image[:count] * np.linspace(canvas.between(0.3, 0.8), 0, count, dtype=np.float32)[:, None]
    )
    image[shift : shift + count] = np.hypot(image[shift : shift + count], again)
    return picture._replace(image=image)


def _resolution(canvas: Canvas, picture: Picture) -> Picture:
    """A lower frequency, with its coarser speckle; or speckle reduction; or edge enhancement."""
    image, coarse = picture.image, canvas.between(0, 1) ** 1.5
    axial, lateral = 0.1 + 0.4 * coarse, 0.12 + coarse * canvas.between(0.3, 1.1)
    power = gaussian_filter(
        image * image, np.divide((axial, lateral), canvas.pitch_mm), truncate=2.5
    )
    blurred = np.sqrt(power)
    if canvas.chance(0.2):
        return picture._replace(image=image + canvas.between(0.3, 1.2) * (image - blurred))
    if canvas.chance(0.7):
        speckle = canvas.noise(0.7 * axial, 0.8 * lateral)
        blurred += (
            canvas.between(0.02, 0.1) * speckle * np.sqrt(np.minimum(blurred, 0.4) / 0.4) * 0.8
        )
    return picture._replace(image=blurred)


def _levels(canvas: Canvas, picture: Picture) -> Picture:
    """Gain, depth gain, dynamic range, the grey map and electronic noise."""
    extent = canvas.between(0.3, 1)
    slope = extent * canvas.between(-0.55, 0.55) * (2 * canvas.y / canvas.depth - 1)
    image = picture.image.clip(0, None) * np.exp(slope + 0.12 * extent * canvas.wave(canvas.y, 45))
    if canvas.chance(0.3):
        image *= np.exp(0.12 * canvas.wave(canvas.x, 40))
    if canvas.chance(0.35):
        rising = (canvas.y / canvas.depth) ** canvas.between(0, 2)
        axial = canvas.between(0, 0.3)
        hiss = 1 + 0.4 * canvas.noise(axial, axial * canvas.between(1, 3))
        image = np.hypot(image, canvas.between(0.02, 0.16) * rising * hiss)
    gamma = canvas.factor(0.45, 1.9) if canvas.chance(0.7) else 1.0
    image = image**gamma * 0.45 ** ((1 - gamma) * canvas.between(0, 1))
    if canvas.chance(0.3):  # A narrow dynamic range.
        black = canvas.between(0, 0.9) * float(image.mean())
        image = (image - black) * (1 + 3 * black)
    # No operator turns the gain up until all is white.
    image *= min(
        canvas.factor(0.36, 2.4) ** extent, 0.9 / (np.quantile(image[::4, ::4], 0.9) + 1e-3)
    )
    if canvas.chance(0.25):  # A grey map that rolls off towards white.
        image = np.tanh(image * canvas.between(1, 1.6)) * canvas.between(0.8, 1)
    if canvas.chance(0.25):
        image += canvas.between(0, 0.025) * canvas.noise(0, 0) + canvas.between(-0.02, 0.08)
    return picture._replace(image=image.clip(0, 1))


def _overexposed(canvas: Canvas, picture: Picture) -> Picture:
    """So much contrast, and gain near the probe, that the first layers are white."""
    gain = canvas.between(1, 1.8) + canvas.between(1, 4) * np.exp(-canvas.y / canvas.factor(3, 14))
    black = canvas.between(0, 0.7) * float(picture.image.mean())
    return picture._replace(image=((picture.image - black) * gain).clip(0, 1))


def _grey_floor(canvas: Canvas, picture: Picture) -> Picture:
    """Averaged noise turns every shadow into a smooth grey."""
    bright = float(np.quantile(picture.image[::4, ::4], 0.8))
    floor = bright * canvas.between(0.3, 0.9) * (canvas.y / canvas.depth) ** canvas.between(0, 0.7)
    floor = floor * (1 + canvas.between(0, 0.08) * canvas.noise(0.2, 0.5))
    return picture._replace(image=np.hypot(picture.image, floor).clip(0, 1))


def _outline(canvas: Canvas, picture: Picture) -> Picture:
    """Black past the field: slanted or straight sides, and a floor that may be curved."""
    middle = np.abs(canvas.x - canvas.width / 2)
    spread = canvas.between(0.1, 0.7) if canvas.chance(0.5) else 0.0
    half = canvas.width * (canvas.between(0.15, 0.4) if spread else canvas.between(0.4, 0.5))
    floor = canvas.depth * canvas.between(0.6, 1.1) - spread * middle**2 / canvas.width
    inside = (middle < half + spread * canvas.y) & (canvas.y < floor)
    depth = picture.contour * canvas.pitch_mm
    seen = (middle < half + spread * depth) & (depth < floor - 2)
    return canvas.picture(picture.image * inside, np.where(seen, picture.contour, np.nan))


def _as_bytes(picture: Picture) -> Image.Image:
    return Image.fromarray((picture.image.clip(0, 1) * 255 + 0.5).astype(np.uint8))


def _showing(picture: Picture, frame: Image.Image) -> Picture:
    return picture._replace(image=np.asarray(frame, np.float32) / 255)


def _burn_in(canvas: Canvas, picture: Picture) -> Picture:
    """Text, callipers, dotted guides and ticks."""
    frame = _as_bytes(picture)
    draw, random = ImageDraw.Draw(frame), canvas.random
    for _ in range(random.integers(1, 5)):
        x, y = (canvas.between(0, side) for side in frame.size)
        grey, kind = int(canvas.between(130, 255)), random.integers(4)
        if kind == 0:
            letters = random.integers(ord("0"), ord("z"), random.integers(1, 12))
            draw.text(
                (x, y), "".join(map(chr, letters)), grey, font_size=int(random.integers(6, 13))
            )
        elif kind == 1:
            draw.line([(x - 3, y), (x + 3, y), (x, y), (x, y - 3), (x, y + 3)], grey)
        elif kind == 2:
            step = random.normal(0, 3, 2) * (random.random(2) < 0.7)
            draw.point([(x + i * step[0], y + i * step[1]) for i in range(-12, 12)], grey)
        else:
            draw.line([(x, y), (x + canvas.factor(3, 80), y)], grey)
    return _showing(picture, frame)


def _jpeg(canvas: Canvas, picture: Picture) -> Picture:
    frame = through_jpeg(np.asarray(_as_bytes(picture)), int(canvas.between(45, 95)))
    return _showing(picture, Image.fromarray(frame))


EFFECTS = (
    Maybe(0.06, _stand_off),
    Maybe(0.08, _lost_contact),
    Maybe(0.1, _dim_side),
    Maybe(0.12, _reverberation),
    Maybe(0.45, _resolution),
    Maybe(0.88, _levels),
    Maybe(0.06, _overexposed),
    Maybe(0.12, _grey_floor),
    Maybe(0.06, _outline),
    Maybe(0.08, _burn_in),
    Maybe(0.08, _jpeg),
)
#: For frames that are already coarse and noisy, whose faint bones the others would wipe out.
MILD_EFFECTS = (
    Maybe(0.04, _stand_off),
    Maybe(0.08, _lost_contact),
    Maybe(0.25, _resolution),
    Maybe(0.75, _levels),
    Maybe(0.04, _outline),
    Maybe(0.05, _burn_in),
)


def vary(canvas: Canvas, picture: Picture, effects: Sequence[Maybe] = EFFECTS) -> Picture:
    varied = compose(canvas, picture, effects)
    return _showing(varied, _as_bytes(varied))
