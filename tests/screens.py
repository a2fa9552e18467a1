"""Drawn pictures whose truth is known: scanners' screens, and two bones with a gap."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

SHAPES = ("rectangle", "parallelogram", "trapezoid", "fan")
SIZES = ((480, 640), (600, 800), (768, 1024), (720, 1280))
WORDS = ("Gn 60", "FPS 28", "DR 74 dB", "L12-5", "MI 1.1", "TIS 0.2", "Frq 9.0", "2D", "Map A/0")
TOOLBAR = 44


@dataclass
class Screen:
    pixels: np.ndarray
    top: int
    left: int
    bottom: int
    right: int


@cache
def font(size):
    return ImageFont.load_default(size)


@cache
def grains():
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(2, 800, 1300)), (0, 0.9, 2))
    return np.float32(np.hypot(*noise) / np.hypot(*noise).mean())


def tissue(random, rows, columns):
    """Speckle in layers that dim with depth, often with a bone and its shadow."""
    y, x = np.ogrid[0 : 1 : rows * 1j, 0 : 1 : columns * 1j]
    layers = np.interp(y, np.linspace(0, 1, 16), random.uniform(0.6, 1.3, 16))
    echo = random.uniform(60, 130) * layers * np.exp(-random.uniform(0, 1.5) * y)
    if random.random() < 0.6:
        across = (x - random.uniform(0, 1)) / random.uniform(0.15, 0.4)
        below = (y - random.uniform(0.3, 0.6) - 0.1 * across**2) * rows
        bone = np.clip(6 * (1 - abs(across)), 0, 1)
        echo = echo * (1 - bone * np.clip(below / 12, 0, 1)) + 150 * bone / (1 + (below / 4) ** 4)
    grain = np.roll(grains(), random.integers(800), axis=0)[:rows, :columns]
    return ((echo + random.uniform(8, 14)) * grain ** random.uniform(0.3, 0.8)).clip(0, 255)


def outline(random, shape, rows, columns):
    """The pixels of a field that touches the top and both sides of its box."""
    y, x = np.ogrid[:rows, :columns]
    across = x - (columns - 1) / 2
    if shape == "rectangle":
        return np.ones((rows, columns), bool)
    if shape == "parallelogram":
        shift = min(np.tan(np.radians(random.uniform(6, 20))) * rows, 0.4 * columns)
        centre = random.choice([-1, 1]) * shift * (y / rows - 0.5)
        return abs(across - centre) <= (columns - shift) / 2
    angle = np.radians(random.uniform(9, 15) if shape == "trapezoid" else random.uniform(25, 42))
    outer = columns / 2 / np.sin(angle)
    inner = max(outer - rows, 0.1 * outer) / np.cos(angle)
    down = y + inner * np.cos(angle)
    radius = np.hypot(down, across)
    wedge = (abs(across) <= down * np.tan(angle)) & (radius <= outer)
    return wedge if shape == "trapezoid" else wedge & (radius >= inner)


def draw_margin(random, image, start, end, top, ink):
    """Fill the columns from `start`, beside the field, to `end` with what scanners put there."""
    draw, out = ImageDraw.Draw(image), 1 if end > start else -1
    bottom = image.height - TOOLBAR
    at = start + out * int(random.integers(3, 24))
    for item in random.permutation(["ruler", "text", "grey bar", "thumbnails", "panel"])[:3]:
        width = {"ruler": 26, "text": 76, "grey bar": 18, "thumbnails": 64, "panel": 90}[item]
        if out * (end - at) < width + (40 if item == "thumbnails" else 0):
            continue
        at += 40 * out if item == "thumbnails" else 0
        left = min(at, at + out * width)
        if item == "ruler":
            if random.random() < 0.5:
                draw.line((at, top, at, bottom), fill=ink)
            for k, y in enumerate(range(top, bottom, random.integers(15, 45))):
                draw.line((at, y, at + 6 * out, y), fill=ink, width=2)
                draw.text((at + 16 * out, y), str(k % 10), fill=ink, font=font(12), anchor="mm")
        elif item == "text":
            lines = "\n".join(random.choice(WORDS, random.integers(3, 12)))
            draw.text((left, top), lines, fill=ink, font=font(int(random.integers(11, 17))))
        elif item == "grey bar":
            image.paste(Image.linear_gradient("L").resize((width, 160)), (left, top + 20))
        elif item == "thumbnails":
            for y in range(top, top + 170, 60):
                image.paste(Image.fromarray(np.uint8(tissue(random, 48, width))), (left, y))
        else:
            draw.rectangle(
                (left, 0, left + width, image.height), fill=int(random.integers(25, 200))
            )
            for y in range(top, bottom - 30, 48):
                draw.rounded_rectangle((left + 8, y, left + 82, y + 30), 5, fill=110, outline=220)
                draw.text((left + 14, y + 8), random.choice(WORDS), fill=255, font=font(12))
        at += out * (width + int(random.integers(4, 20)))


def draw_bar(random, image, top, bottom):
    draw = ImageDraw.Draw(image)
    if random.random() < 0.7:
        draw.rectangle((0, top, image.width, bottom - 1), fill=int(random.integers(25, 140)))
    for y in range(top + 3, bottom - 18, 18):
        words = "    ".join(random.choice(WORDS, random.integers(3, 12)))
        draw.text((random.integers(100), y), words, fill=240, font=font(14))


def damaged(random, pixels):
    """As saved without loss, as a JPEG, or as captured from an analogue output."""
    kind = random.choice(["none", "jpeg", "noise"], p=[0.5, 0.35, 0.15])
    if kind == "noise":
        return np.uint8((pixels + random.normal(0.5, 0.8, pixels.shape)).clip(0, 255))
    if kind == "jpeg":
        quality = int(random.integers(75, 96))
        Image.fromarray(pixels).save(buffer := io.BytesIO(), "JPEG", quality=quality)
        return np.asarray(Image.open(buffer))
    return pixels


def screen(seed, shape, echoes=tissue):
    random = np.random.default_rng([seed, SHAPES.index(shape)])
    height, width = SIZES[random.integers(len(SIZES))]
    title = int(random.integers(22, 60))
    top = title + int(random.choice([0, random.integers(4, 50)]))
    rows = int((height - TOOLBAR - top) * random.uniform(0.75, 1))
    columns = int(width * random.uniform(0.6 if shape == "fan" else 0.4, 0.8))
    left = int((width - columns) * random.uniform(0.2, 0.8))

    background = int(random.choice([0, 0, 16, random.integers(30, 90), 200]))
    image = Image.new("L", (width, height), background)
    ink = 20 if background > 128 else int(random.integers(170, 256))
    draw_margin(random, image, left - 1, 0, top, ink)
    draw_margin(random, image, left + columns, width, top, ink)
    draw_bar(random, image, 0, title)
    if random.random() < 0.6:
        draw_bar(random, image, height - TOOLBAR, height)

    pixels, inside = np.array(image), outline(random, shape, rows, columns)
    pixels[top : top + rows, left : left + columns][inside] = echoes(random, rows, columns)[inside]
    bottom = top + int(np.flatnonzero(inside.any(axis=1))[-1]) + 1
    return Screen(damaged(random, pixels), top, left, bottom, left + columns)


def two_bones(gap_px, seed=0):
    """A level bone at row 200 of 400 x 400 pixels. Tissue shows through a gap in its middle."""
    y, x = np.indices((400, 400))
    bone = np.abs(x - 199.5) > gap_px / 2
    echoes = 70 * np.roll(grains(), 100 * seed, axis=0)[:400, :400] ** 0.6
    shadow = np.where(bone, np.clip((206 - y) / 6, 0.05, 1), 1)
    return np.uint8((echoes * shadow + 200 * bone * np.exp(-(((y - 200) / 4) ** 2))).clip(0, 255))


def patchy_bone(seed):
    """A level bone whose brightness comes and goes."""
    random, y = np.random.default_rng(seed), np.arange(120)[:, None]
    knots = random.uniform(170, 255, 25) * (np.arange(25) % 3 != 2)
    brightness = np.interp(np.arange(700), np.linspace(0, 699, 25), knots)
    tissue = random.uniform(20, 80, (120, 700)) * np.where(y < 80, 1, 0.2)
    return np.maximum(tissue, brightness * np.exp(-(((y - 80) / 6) ** 2))).astype(np.uint8)
