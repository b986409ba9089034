"""How a set of pictures is prepared. A study and a checkpoint each record theirs."""

from pydantic import BaseModel

# The values that become black and white, by NumPy's name for the type of a picture's values.
ValueRanges = dict[str, tuple[float, float]]


class Preparation(BaseModel, frozen=True):
    crop: bool = False  # to the largest central square, as the paper does
    value_ranges: ValueRanges = {}  # of pictures with more than 8 bits
