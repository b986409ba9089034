"""What a network expects of its input, and how a whole picture is fitted to that."""

import math

import numpy as np
from PIL import Image
from pydantic import BaseModel, PositiveInt

from covote.imaging.loading import Pixels, centred, contained, contained_size, padded

MAX_FRAME_RATIO = 3  # of its sides; a longer picture is padded


class Preprocessing(BaseModel, frozen=True):
    """The defaults are torchvision's for ImageNet."""

    side: PositiveInt = 224
    mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    sd: tuple[float, float, float] = (0.229, 0.224, 0.225)
    bicubic: bool = False
    grey: bool = False
    stride: PositiveInt | None = None  # if it takes any width and height in multiples of this

    def frame(self, size: tuple[int, int]) -> tuple[int, int]:
        """The input's width and height: about the square's area, in the picture's proportions."""
        if self.stride is None:
            return self.side, self.side
        stretch = math.sqrt(np.clip(size[0] / size[1], 1 / MAX_FRAME_RATIO, MAX_FRAME_RATIO))
        across, down = (round(self.side * by / self.stride) for by in (stretch, 1 / stretch))
        if across == down:
            return self.side, self.side
        return across * self.stride, down * self.stride

    def framed(self, picture: Image.Image) -> Pixels:
        """Whole and undistorted. The rest of the frame is the colour that normalises to zero."""
        frame = self.frame(picture.size)
        resampling = Image.Resampling.BICUBIC if self.bicubic else Image.Resampling.BILINEAR
        neutral = tuple(round(255 * value) for value in self.mean)
        return np.asarray(padded(contained(picture, frame, resampling), frame, neutral))

    def covered(self, size: tuple[int, int]) -> tuple[float, float, float, float]:
        """The picture's left, top, right and bottom, as shares of its frame."""
        width, height = frame = self.frame(size)
        left, top, right, bottom = centred(contained_size(size, frame), frame)
        return left / width, top / height, right / width, bottom / height
