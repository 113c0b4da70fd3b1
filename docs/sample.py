"""Draws sample.png, the README's picture: ridges under an evening sky. Run `python docs/sample.py`."""

from pathlib import Path

import numpy as np

from bkmref import images

HEIGHT, WIDTH = 320, 480
rng = np.random.default_rng(3)
y, x = np.mgrid[:HEIGHT, :WIDTH]


def noise(roughness: float) -> np.ndarray:
    """A field whose waves weaken with their frequency."""
    frequency = np.hypot(*np.meshgrid(np.fft.fftfreq(WIDTH), np.fft.fftfreq(HEIGHT))) + 0.004
    field = np.fft.ifft2(np.fft.fft2(rng.normal(size=y.shape)) / frequency**roughness).real
    return (field - field.mean()) / field.std()


def paint(canvas: np.ndarray, colour: object, cover: np.ndarray) -> np.ndarray:
    return canvas + (np.asarray(colour) - canvas) * cover.clip(0, 1)[..., None]


canvas = paint(np.array([50, 80, 150]), [255, 190, 120], y / 190)
canvas = paint(canvas, [255, 245, 210], 24 - np.hypot(y - 125, x - 330))
canvas = paint(canvas, [235, 200, 205], 0.4 * noise(1.9) * (1 - y / 200))
for number, colour in enumerate([[150, 125, 160], [95, 90, 135], [50, 70, 95], [25, 50, 45]]):
    ground = colour * (1 + 0.04 * number * noise(1.3))[..., None]
    canvas = paint(canvas, ground, y - 165 - 35 * number - 14 * noise(2)[0])
images.write(Path(__file__).with_suffix(".png"), canvas.clip(0, 255).round().astype(np.uint8))
