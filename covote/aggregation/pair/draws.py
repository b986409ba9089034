"""Saves draws in ArviZ's NetCDF layout, without the seconds that importing ArviZ takes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import h5netcdf
import numpy as np
from h5py import string_dtype

from covote.aggregation.pair.data import Array
from covote.aggregation.pair.posterior import PairPosterior
from covote.core.files import whole_file


def save_draws(
    posterior: PairPosterior, classes: Sequence[str], path: Path, attributes: Mapping[str, str]
) -> None:
    """Write a file that `arviz.from_netcdf` opens. The diagnostics become attributes."""
    groups: dict[str, dict[str, Array]] = {"posterior": posterior.variables()}
    if posterior.diverging is not None:
        groups["sample_stats"] = {"diverging": posterior.diverging.astype(np.int8)}
    with whole_file(path) as draft, h5netcdf.File(draft, "w") as file:
        for title, variables in groups.items():
            group = file.create_group(title)
            for axis, size in zip(("chain", "draw"), posterior.flat.shape, strict=False):
                group.dimensions[axis] = size
                group.create_variable(axis, (axis,), data=np.arange(size))
            if any(values.ndim == 3 for values in variables.values()):
                group.dimensions["class"] = len(classes)
                group.create_variable("class", ("class",), data=np.array(classes, string_dtype()))
            for name, values in variables.items():
                group.create_variable(name, ("chain", "draw", "class")[: values.ndim], data=values)
        file["posterior"].attrs.update({**posterior.diagnostics, **attributes})
        if "sample_stats" in groups:
            file["sample_stats"]["diverging"].attrs["dtype"] = "bool"  # As xarray marks them.
