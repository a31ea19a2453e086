"""Boosted distributional regression."""

import gc as _gc

import lazy_loader as _lazy_loader

from distboost._util import VERSION as __version__

# threadpoolctl can limit only a core that this has loaded and shown to it.
from distboost._util import runtime as _runtime  # noqa: F401

# Genotypes that pandas reads from a file lose their alleles, unless Arrow has their type by then.
from distboost.data import calls as _calls  # noqa: F401

# The public names are those of __init__.pyi. Each is imported at its first use.
_imported, _, __all__ = _lazy_loader.attach_stub(__name__, __file__)
__all__ += ["__version__"]


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> object:
    # statsmodels and SciPy make many lasting objects. One search of them for garbage is
    # enough; the collector's own many searches would add a tenth to the import's time.
    pause = name in __all__ and _gc.isenabled()
    if pause:
        _gc.disable()
    try:
        return globals().setdefault(name, _imported(name))
    finally:
        if pause:
            _gc.collect(1)
            _gc.enable()
