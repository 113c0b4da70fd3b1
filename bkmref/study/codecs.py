"""The codecs that `study` and `bench` compare, and the settings at which each is swept."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

import bkmref
from bkmref import images
from bkmref.arguments import Pixels
from bkmref.errors import ArgumentError, describe
from bkmref.layered.settings import EFFORTS

PEERS = ("jpeg", "jpeg2000", "webp", "avif", "avif-psnr", "jpegxl")


class RefusalError(bkmref.Error):
    """A peer cannot hold a picture, such as one that is too wide."""


class Setting(NamedTuple):
    """`level` is on the codec's own scale. For the classic profile it is k, and `block` is p."""

    level: float
    block: int = 0


@dataclass(frozen=True)
class Codec:
    """Levels rise in quality. A sweep goes on through `lower` or `higher` until it spans JPEG's range."""

    name: str
    label: str
    encode: Callable[[Pixels, Setting], bytes]
    decode: Callable[[bytes], Pixels]
    levels: tuple[float, ...]
    lower: tuple[float, ...] = ()
    higher: tuple[float, ...] = ()
    blocks: tuple[int, ...] = (0,)

    def round_trip(self, pixels: Pixels, setting: Setting) -> tuple[bytes, Pixels]:
        """The file and its pixels. WebP has no grey, so its green channel stands for that."""
        try:
            data = self.encode(pixels, setting)
            decoded = self.decode(data)
        except (ValueError, OSError, RuntimeError) as error:
            if self.name not in PEERS:
                raise
            raise RefusalError(f"{self.label} cannot hold it: {describe(error)}") from None
        return data, decoded[..., 1] if decoded.ndim > pixels.ndim else decoded


def installed() -> dict[str, Codec]:
    """Ours, then the peers that this machine has."""
    ours = [layered()]
    ours += [layered(effort, tune) for tune in ("psnr", "balanced", "ssim") for effort in EFFORTS]
    ours += [_classic("classic", "BKM classic", "lzma"), _classic("classic-cm", "BKM classic, cm", "cm")]
    return {codec.name: codec for codec in [*ours, *_pillow_peers(), *_jpeg_xl()]}


def choose(names: Iterable[str] | None, default: Iterable[str]) -> list[Codec]:
    """JPEG, which is the yardstick, and the named codecs; without names, the defaults that are installed."""
    known = installed()
    if "jpeg" not in known:
        raise bkmref.Error("comparing sizes needs Pillow's JPEG; install bkmref[study]")
    for name in names or ():
        if name not in known:
            peers = ", ".join(peer for peer in PEERS if peer in known)
            raise ArgumentError(
                f"the codec {name} is unknown or not installed; "
                f"choose from bkm, bkm-EFFORT-TUNE (such as bkm-9-ssim), classic, classic-cm, {peers}"
            )
    return [known[name] for name in dict.fromkeys(["jpeg", *(names or default)]) if name in known]


def comparable(pixels: Pixels) -> tuple[Pixels, list[str]]:
    """A picture as 8-bit grey or RGB, which every codec holds, and what had to be given up for that."""
    planes, losses = np.atleast_3d(pixels), []
    colour = planes[..., : 3 if planes.shape[2] > 2 else 1]
    if colour.itemsize == 2 and (colour % 257).any():
        bits = max(8, int(colour.max()).bit_length())  # a 12-bit scan must not turn black
        colour = (np.arange(2**bits) * 255 / (2**bits - 1)).round().astype(np.uint8)[colour]
        losses.append(f"scaled from {bits} bits to 8")
    colour = images.to_8_bits(colour)
    if planes.shape[2] % 2 == 0 and (alpha := images.to_8_bits(planes[..., -1:])).min() < 255:
        colour = (255 - ((255 - colour).astype(np.uint16) * alpha + 127) // 255).astype(np.uint8)
        losses.append("laid on white")
    return np.ascontiguousarray(colour[..., 0] if (colour == colour[..., :1]).all() else colour), losses


def layered(effort: int | None = None, tune: str | None = None) -> Codec:
    """Without arguments, whatever `bkmref.encode` does by default."""
    options: dict[str, Any] = {"effort": effort, "tune": tune} if effort else {}
    return Codec(
        f"bkm-{effort}-{tune}" if effort else "bkm",
        f"BKM, effort {effort}, {tune}" if effort else "BKM, defaults",
        lambda pixels, setting: bkmref.encode(pixels, quality=setting.level, threads=1, **options),
        partial(bkmref.decode, threads=1),
        (20, 45, 72, 85, 92),
        lower=(10, 0),
        higher=(96, 100),
    )


def quickest(codec: Codec) -> Codec:
    """JPEG, WebP or AVIF on one thread through imagecodecs, which copies less than Pillow, if it is there."""
    if not find_spec("imagecodecs"):
        from PIL import AvifImagePlugin

        AvifImagePlugin.DEFAULT_MAX_THREADS = 1  # the only way to reach Pillow's decoder
        return codec
    import imagecodecs as peers

    def webp(pixels: Pixels, setting: Setting) -> bytes:
        return bytes(peers.webp_encode(pixels, level=setting.level, lossless=False, method=4, numthreads=1))

    def avif(pixels: Pixels, setting: Setting) -> bytes:
        level = min(round(setting.level), 99)  # 100 would switch to lossless 4:4:4
        return bytes(peers.avif_encode(pixels, level=level, speed=6, pixelformat="yuv420", numthreads=1))

    routes: dict[str, tuple[Callable[[Pixels, Setting], bytes], Callable[[bytes], Pixels]]] = {
        "jpeg": (codec.encode, peers.jpeg8_decode),
        "webp": (webp, peers.webp_decode),
        "avif": (avif, partial(peers.avif_decode, numthreads=1)),
    }
    in_colour, decode = routes[codec.name]
    return replace(  # imagecodecs cannot write lossy grey in these formats
        codec,
        encode=lambda pixels, setting: (in_colour if pixels.ndim == 3 else codec.encode)(pixels, setting),
        decode=decode,
    )


def _classic(name: str, label: str, coder: str) -> Codec:
    def encode(pixels: Pixels, setting: Setting) -> bytes:
        clusters = round(setting.level)
        return bkmref.encode_classic(pixels, block=setting.block, clusters=clusters, coder=coder, threads=1)

    decode = partial(bkmref.decode, threads=1)
    return Codec(name, label, encode, decode, (4, 32, 256, 2048), blocks=(2, 3, 4, 5, 6, 8, 12, 16, 24))


def _pillow_peers() -> list[Codec]:
    if not find_spec("PIL"):
        return []
    from PIL import Image, features

    def save(pixels: Pixels, format: str, **options: Any) -> bytes:
        Image.fromarray(pixels).save(file := io.BytesIO(), format, **options)
        return file.getvalue()

    def load(data: bytes) -> Pixels:
        try:
            return np.asarray(Image.open(io.BytesIO(data)))
        except Image.DecompressionBombError as error:
            raise ValueError(error) from None

    def jpeg(pixels: Pixels, setting: Setting) -> bytes:
        return save(pixels, "JPEG", quality=round(setting.level), optimize=True)

    def jpeg_2000(pixels: Pixels, setting: Setting) -> bytes:
        target = {"quality_mode": "dB", "quality_layers": [setting.level]}
        return save(pixels, "JPEG2000", irreversible=True, mct=int(pixels.ndim == 3), no_jp2=True, **target)

    def webp(pixels: Pixels, setting: Setting) -> bytes:
        return save(pixels, "WEBP", quality=setting.level)

    def avif(pixels: Pixels, setting: Setting, subsampling: str = "4:2:0", **options: Any) -> bytes:
        options["subsampling"] = subsampling if pixels.ndim == 3 else "4:0:0"
        return save(pixels, "AVIF", quality=round(setting.level), max_threads=1, **options)

    avif_psnr = partial(avif, subsampling="4:4:4", advanced={"tune": "psnr"})
    decibels = (22, 26, 30, 34, 38, 42, 47)
    by_feature = [
        ("jpg", Codec("jpeg", "JPEG", jpeg, load, (2, 5, 10, 20, 40, 60, 80, 90))),
        ("jpg_2000", Codec("jpeg2000", "JPEG 2000", jpeg_2000, load, decibels, (18, 14), (52, 58))),
        ("webp", Codec("webp", "WebP", webp, load, (0, 10, 40, 75, 85, 95), (), (100,))),
        ("avif", Codec("avif", "AVIF", avif, load, (12, 35, 55, 72, 90), (0,), (98,))),
        ("avif", Codec("avif-psnr", "AVIF 4:4:4, psnr", avif_psnr, load, (12, 30, 50, 70, 88), (0,), (97,))),
    ]
    return [codec for feature, codec in by_feature if features.check(feature)]


def _jpeg_xl() -> list[Codec]:
    if not find_spec("imagecodecs"):
        return []
    import imagecodecs as peers

    def encode(pixels: Pixels, setting: Setting) -> bytes:
        return bytes(peers.jpegxl_encode(pixels, distance=setting.level, lossless=False, numthreads=1))

    decode = partial(peers.jpegxl_decode, numthreads=1)
    codec = Codec("jpegxl", "JPEG XL", encode, decode, (12, 6, 3, 1.5, 0.7), (18, 25), (0.35, 0.15))
    return [codec] if peers.JPEGXL.available else []
