"""Pixels in the layout that Pillow keeps them in."""

from bkmref.arguments import Pixels


def pad_rgb(samples: Pixels, padded: Pixels) -> None:
    """Copies (count, 3) bytes into (count, 4), and ends each pixel with 255."""
    for channel in range(3):
        padded[:, channel] = samples[:, channel]
    padded[:, 3] = 255
