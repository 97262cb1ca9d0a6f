"""Robusta (Wang et al., 2021): selecting features that keep a model accurate under attack."""

from typing import TYPE_CHECKING

from twinloop.lazy import exports

if TYPE_CHECKING:
    from twinloop.methods.robusta.selector import RobustaSelector

__all__ = ["RobustaSelector"]

__getattr__ = exports(__name__, RobustaSelector="selector")
