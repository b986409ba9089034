"""Which parameters a pair has, and where each goes in the likelihood."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from covote.aggregation.evidence import Ints
from covote.aggregation.pair import priors
from covote.aggregation.pair.data import MAX_LEVELS, Array, PairData

ENDLESS = 1e9  # The outer edges of the lowest and the highest rating.


class Parameters:
    """Every quantity in the likelihood, free or fixed, as views of one array by member.

    A gradient has the same form.
    """

    def __init__(self, flat: Array, classes: int) -> None:
        self.flat = flat
        rows = flat[1:].reshape(2, -1)
        self.rho = flat[:1]
        self.a, self.b = rows[:, :classes], rows[:, classes : 2 * classes]
        self.sigma, self.delta = rows[:, 2 * classes], rows[:, 2 * classes + 1]
        self.edges = rows[:, 2 * classes + 2 :]  # Rating r lies between edges r and r + 1.

    @classmethod
    def zeros(cls, classes: int) -> "Parameters":
        return cls(np.zeros(1 + 2 * (2 * classes + 3 + MAX_LEVELS)), classes)

    @classmethod
    def fixed(cls, classes: int) -> "Parameters":
        """The values that parameters keep where they are not free."""
        fixed = cls.zeros(classes)
        fixed.sigma[:] = fixed.delta[:] = 1
        fixed.edges[:] = ENDLESS
        fixed.edges[:, 0] = -ENDLESS
        return fixed

    def alone(self, member: int) -> "Parameters":
        """One member's parameters in first place, for items that the other did not see."""
        row = self.flat[1:].reshape(2, -1)[member]
        return Parameters(np.concatenate([[0], row, row]), self.a.shape[1])


@dataclass(frozen=True)
class Block:
    """Values under one prior: a number, one for each class, or the cutpoints."""

    name: str  # Two names, apart by a space, share the values equally.
    prior: priors.Prior
    span: slice  # In the unbounded vector.
    places: Ints  # (copy, value) in `Parameters.flat`.


def tags(data: PairData) -> list[str]:
    """The suffix of each member's parameters. Two people share theirs, being exchangeable."""
    kinds = ["h" if member.person else "m" for member in data.members]
    return ["m1", "m2"] if kinds == ["m", "m"] else kinds


class Layout:
    """Maps the unbounded vector that samplers move in to `Parameters`, and slopes back."""

    def __init__(self, data: PairData) -> None:
        self.classes = classes = data.classes
        self.blocks: list[Block] = []
        self.size = 0
        self._places: dict[str, Ints] = {}
        self._fixed = Parameters.fixed(classes).flat
        at = Parameters(np.arange(len(self._fixed), dtype=float), classes)
        width = classes if data.per_class else 1
        suffixes = tags(data)
        rows = {tag: [row for row in (0, 1) if suffixes[row] == tag] for tag in suffixes}
        for tag, own in rows.items():
            observed = own[0] in data.observed
            if data.per_class and not observed:
                both = np.hstack([at.a[own], at.b[own]])
                self._add(f"a_{tag} b_{tag}", priors.LatentMeans(classes), both)
                continue
            self._add(f"a_{tag}", priors.Normal(width), at.a[own].reshape(-1, width))
            if observed:
                self._add(f"b_{tag}", priors.Normal(width), at.b[own].reshape(-1, width))
                self._add(f"sigma_{tag}", priors.Uniform(0, priors.MAX_SIGMA), at.sigma[own, None])
        self._add("rho", priors.Uniform(-1, 1), at.rho[None])
        for tag, own in rows.items():
            if levels := data.members[own[0]].levels:
                suffix = "" if tag == "h" else f"_{tag}"
                self._add(
                    f"delta{suffix}", priors.Uniform(0, priors.MAX_DELTA), at.delta[own, None]
                )
                self._add(f"c{suffix}", priors.Ordered(levels - 1), at.edges[own, 1:levels])

    def _add(self, name: str, prior: priors.Prior, places: Array) -> None:
        span = slice(self.size, self.size + prior.size)
        self.blocks.append(Block(name, prior, span, places.astype(np.intp)))
        self.size = span.stop
        names = name.split()
        self._places |= zip(names, np.hsplit(places.astype(np.intp), len(names)), strict=True)

    @property
    def delta_axes(self) -> list[int]:
        return [block.span.start for block in self.blocks if block.name.startswith("delta")]

    def unpack(self, x: Array) -> tuple[Parameters, float]:
        """Return the parameters, and the log density of the prior at x."""
        flat, density = self._fixed.copy(), 0.0
        for block in self.blocks:
            flat[block.places], own = block.prior.forward(x[block.span])
            density += own
        return Parameters(flat, self.classes), density

    def pack(self, parameters: Parameters) -> Array:
        """Return the nearest x, averaging whatever must be equal."""
        return np.concatenate(
            [block.prior.inverse(parameters.flat[block.places].mean(0)) for block in self.blocks]
        )

    def gradient(self, x: Array, likelihood: Parameters) -> Array:
        """Return the posterior's gradient in x, from the likelihood's in the parameters."""
        return np.concatenate(
            [
                block.prior.backward(x[block.span], likelihood.flat[block.places].sum(0))
                for block in self.blocks
            ]
        )

    def named(self, flat: Array) -> dict[str, Array]:
        """Split (..., flat) into each parameter's (..., value)."""
        return {name: flat[..., places[0]] for name, places in self._places.items()}

    def flattened(self, named: Mapping[str, Array]) -> Array:
        """Undo `named`."""
        flat = np.tile(self._fixed, (*named["rho"].shape[:-1], 1))
        for name, places in self._places.items():
            flat[..., places] = named[name][..., None, :]
        return flat
