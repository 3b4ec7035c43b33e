"""The Gram matrix of the linear kernel, held as its factor."""

from __future__ import annotations

from dataclasses import dataclass

from scipy import sparse

from marginlab_models.choquet.kernels import gram_matrix
from marginlab_models.data import Matrix

from ..program import Indices, Vector
from .engine import WIDEST_GUESS

#: With more dense columns than this, a solver takes longer on M2 than on its dual.
WIDE = 300


@dataclass(frozen=True)
class LinearGram:
    """Z Zᵀ. It needs no test that it is semidefinite, and need not be formed if Z is tall."""

    Z: Matrix

    @property
    def is_tall(self) -> bool:
        """Whether the records that matter are found sooner from Z than from the whole matrix."""
        m, width = self.Z.shape
        return WIDE < width < WIDEST_GUESS and m > 4 * width and not sparse.issparse(self.Z.values)

    def __matmul__(self, coefficients: Vector) -> Vector:
        return self.Z.values @ (coefficients @ self.Z.values)

    def among(self, records: Indices) -> Vector:
        return gram_matrix(Matrix(self.Z.values[records], self.Z.columns))
