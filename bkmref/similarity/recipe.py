"""The settings that fix every bit of a score (clause 7.1)."""

from dataclasses import asdict, dataclass, fields, replace
from math import isqrt
from numbers import Integral
from typing import Any

from bkmref.arguments import check_choice, check_integer
from bkmref.errors import ArgumentError

MAX_LENGTH = 1024
MAX_ATOMS = 2048
MAX_SPARSITY = 32
MAX_PATCHES = 1 << 18

_LIMITS = {
    "patch": (2, 32),
    "frames": (1, 256),
    "atoms": (1, MAX_ATOMS),
    "sparsity": (1, MAX_SPARSITY),
    "iterations": (0, 1000),
    "training_patches": (1, MAX_PATCHES),
    "test_patches": (1, MAX_PATCHES),
    "seed": (0, 2**64 - 1),
    "size": (0, 1 << 14),
}


@dataclass(frozen=True)
class Recipe:
    """`name` fixes how patches are made and errors are pooled. Every other field is a setting."""

    name: str
    sparsity: int
    iterations: int
    test_patches: int
    training_patches: int = 3000
    atoms: int = 128
    patch: int = 8
    frames: int = 1
    colour: bool = False
    size: int = 0
    """A picture of more than size x size pixels is first shrunk to about that many. 0 shrinks none."""
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("recipe", self.name, ("paper", "fast"))
        object.__setattr__(self, "colour", bool(check_integer("colour", self.colour, 0, 1)))
        for setting in ("patch", "frames"):
            object.__setattr__(
                self, setting, check_integer(setting, getattr(self, setting), *_LIMITS[setting])
            )
        if self.length > MAX_LENGTH:
            raise ArgumentError(
                f"a patch of {self.patch}x{self.patch} pixels, {self.channels} channels and"
                f" {self.frames} frames has {self.length} samples; the limit is {MAX_LENGTH}"
            )
        check_sparsity(self.sparsity, self.atoms)
        for setting, limits in _LIMITS.items():
            object.__setattr__(self, setting, check_integer(setting, getattr(self, setting), *limits))
        if 0 < self.size < self.patch:
            raise ArgumentError(f"size {self.size} is smaller than a patch of {self.patch}")

    @property
    def channels(self) -> int:
        return 3 if self.colour else 1

    @property
    def length(self) -> int:
        """Samples in a patch."""
        return self.frames * self.patch**2 * self.channels

    @property
    def scales(self) -> tuple[int, ...]:
        return (1,) if self.name == "paper" else (1, 2)

    @property
    def pooled(self) -> bool:
        return self.name == "paper"

    @property
    def centred(self) -> bool:
        return self.name == "fast"

    @property
    def level(self) -> int:
        """What one step of brightness is worth in a patch. It keeps a patch's norm under 70000."""
        step = min(32, 256 // (isqrt(self.length - 1) + 1))
        return 2 * step if self.centred else step

    @property
    def noise(self) -> int:
        """The energy that rounding to 8 bits adds to a patch."""
        return self.length * self.level**2 // 12

    def __str__(self) -> str:
        """The name, and the settings that differ from its own: "fast", or "fast, colour=True"."""
        usual = asdict(resolve(self.name, patch=self.patch, frames=self.frames, colour=self.colour))
        usual |= {"patch": 8, "frames": 1, "colour": False}
        return ", ".join(
            [self.name, *(f"{key}={new}" for key, new in asdict(self).items() if new != usual[key])]
        )


SETTINGS = tuple(field.name for field in fields(Recipe) if field.name != "name")


def check_sparsity(sparsity: int, atoms: int) -> None:
    check_integer("atoms", atoms, 1, MAX_ATOMS)
    if isinstance(sparsity, Integral) and sparsity > atoms:
        raise ArgumentError(f"sparsity {sparsity} is more than the {atoms} atoms")
    check_integer("sparsity", sparsity, 1, MAX_SPARSITY)


RECIPES = {
    "paper": Recipe("paper", sparsity=8, iterations=10, test_patches=3000),
    "fast": Recipe("fast", sparsity=1, iterations=5, test_patches=512),
}


def resolve(recipe: str | Recipe, **settings: Any) -> Recipe:
    """A recipe with some settings changed. Unless set, `atoms` is twice a patch's length."""
    base = recipe if isinstance(recipe, Recipe) else RECIPES[check_choice("recipe", recipe, RECIPES)]
    for setting in settings:
        check_choice("a setting's name", setting, SETTINGS)
    shape = {key: settings[key] for key in ("patch", "frames", "colour") if key in settings}
    if (length := replace(base, **shape).length) != base.length:
        settings.setdefault("atoms", 2 * length)
    return replace(base, **settings)
