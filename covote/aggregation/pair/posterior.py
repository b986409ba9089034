"""What either sampler returns, and its summary."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from covote.aggregation.pair.data import Array, PairData
from covote.aggregation.pair.parameters import Layout, Parameters, tags

Diagnostics = dict[str, float | str]


@dataclass(frozen=True)
class PairPosterior:
    data: PairData
    flat: Array  # (chain, draw, Parameters.flat)
    diagnostics: Diagnostics
    warnings: list[str]
    diverging: Array | None = None  # (chain, draw), from NUTS.

    def thinned(self, count: int) -> list[Parameters]:
        """Return evenly spaced draws."""
        draws = self.flat.reshape(-1, self.flat.shape[-1])
        chosen = np.linspace(0, len(draws) - 1, count).astype(int)
        return [Parameters(draws[at], self.data.classes) for at in chosen]

    def variables(self) -> dict[str, Array]:
        """Return the draws by public name, as (chain, draw) or (chain, draw, class)."""
        named = Layout(self.data).named(self.flat)
        variables = {}
        for name, values in named.items():
            if name.startswith("c"):
                for at in range(values.shape[-1]):
                    variables[f"c{at + 1}{name[1:]}"] = values[..., at]
            else:
                variables[name] = values[..., 0] if values.shape[-1] == 1 else values
        for tag in dict.fromkeys(tags(self.data)):
            a, b = named[f"a_{tag}"], named.get(f"b_{tag}", np.zeros(1))
            d = (a - b) / named.get(f"sigma_{tag}", 1)
            variables[f"d_{tag}"] = d if self.data.per_class else d[..., 0]
            if self.data.per_class:
                variables[f"bias_{tag}"] = b - b.mean(axis=-1, keepdims=True)
        return variables

    def summary(self, classes: Sequence[str]) -> pd.DataFrame:
        """Return each parameter's mean, standard deviation and central 95% interval."""
        names, columns = [], []
        for name, values in self.variables().items():
            names += [f"{name}[{label}]" for label in classes] if values.ndim == 3 else [name]
            columns.append(values.reshape(values.shape[0] * values.shape[1], -1))
        return summarise(np.hstack(columns)).set_axis(pd.Index(names, name="parameter"))


def summarise(draws: Array) -> pd.DataFrame:
    """Return a row for each column of (draw, quantity)."""
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return pd.DataFrame({"mean": draws.mean(0), "sd": draws.std(0), "low": low, "high": high})
