"""Many variants, as arrays."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from distboost._arrays import Bools, Ints
from distboost._util.saved import Codec, Int64s, array_codec, require_shape
from distboost.data.variants import Locus


def _from_lines(saved: Any) -> NDArray[Any]:
    return np.array(array_codec(np.uint8).read(saved).tobytes().decode().split("\n")[:-1], object)


def _as_lines(texts: NDArray[Any]) -> NDArray[np.uint8]:
    lines = "".join(text.replace("\n", " ") + "\n" for text in texts)
    return np.frombuffer(lines.encode(), np.uint8)


Texts = Annotated[NDArray[Any], Codec(_from_lines, _as_lines)]


@dataclass(frozen=True, eq=False)
class VariantList:
    """The fields of a `Locus`."""

    chromosomes: Texts
    positions: Int64s
    alleles: Texts
    others: Texts
    names: Texts

    @classmethod
    def of(cls, loci: Mapping[str, Locus]) -> VariantList:
        table = np.array([[*at.saved(), name] for name, at in loci.items()], object)
        chromosomes, positions, *texts = table.reshape(-1, 5).T
        return cls(chromosomes, positions.astype(np.int64), *texts)

    def __len__(self) -> int:
        return len(self.names)

    def take(self, places: Ints | Bools) -> VariantList:
        return VariantList(*(getattr(self, own.name)[places] for own in fields(self)))

    def loci(self) -> list[Locus]:
        return list(map(Locus, *(getattr(self, own.name).tolist() for own in fields(self))))

    def validate(self) -> None:
        require_shape(self, self.names.shape, *(own.name for own in fields(self)))
