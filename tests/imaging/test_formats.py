import subprocess
import sys

import numpy as np
import pytest
import pyvips
from PIL import Image, ImageDraw, ImageOps, PngImagePlugin

from covote.imaging import decoding
from covote.imaging.blankness import is_nearly_blank
from covote.imaging.depth import value_ranges
from covote.imaging.loading import load_picture, load_stimulus
from covote.imaging.preparation import Preparation
from covote.imaging.stripping import stripped_suffix, write_stripped
from tests.imaging.files import (
    SECRETS,
    cells,
    mistyped_exif,
    prophoto_profile,
    telling_exif,
    write_tiff,
)
from tests.studies import picture


def shown(paths):
    preparation = Preparation(value_ranges=value_ranges(paths))
    return [np.asarray(load_stimulus(path, preparation))[..., 0] for path in paths]


@pytest.mark.parametrize(
    ("size", "kept"),
    [
        ((3000, 1000), (1024, 341)),
        ((300, 900), (300, 900)),
        ((9, 7), (9, 7)),
        ((9000, 2), (1024, 1)),
    ],
)
def test_a_picture_keeps_its_proportions_and_is_never_enlarged(tmp_path, size, kept):
    picture(0, size).save(tmp_path / "a.jpg")
    assert load_stimulus(tmp_path / "a.jpg", Preparation()).size == kept


@pytest.mark.parametrize(
    ("top", "dtype"),
    [(4095, "uint16"), (65535, "uint16"), (700, "int16"), (1, "float32"), (3e-4, "float32")],
)
def test_deep_pictures_share_the_range_in_use(tmp_path, top, dtype):
    paths = [write_tiff(tmp_path / f"{n}.tif", cells(0, top / n, dtype)) for n in (1, 2)]
    bright, dim = shown(paths)
    assert bright.max() > 170
    np.testing.assert_allclose(dim, bright / 2, atol=4)


def test_hot_pixels_and_missing_values_do_not_set_the_range(tmp_path):
    whole, fractions = cells(0, 4095), cells(0, 1, "float32")
    whole[5, 5], fractions[5, 5], fractions[9, 9] = 65535, np.inf, np.nan
    paths = [write_tiff(tmp_path / "a.tif", whole), write_tiff(tmp_path / "b.tif", fractions)]
    assert value_ranges(paths) == {"uint16": (0, 4095), "float32": (0, 1)}
    np.testing.assert_allclose(*(pixels[20:] for pixels in shown(paths)), atol=1)


def test_twelve_bit_colour_keeps_its_colours(tmp_path):
    pixels = np.asarray(picture(0))
    path = write_tiff(tmp_path / "a.tif", pixels.astype("uint16") * 16)
    np.testing.assert_allclose(load_picture(path, ranges=value_ranges([path])), pixels, atol=1)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
def test_a_colour_profile_is_applied(tmp_path, name):
    green = Image.new("RGB", (40, 40), (80, 115, 59))
    green.save(tmp_path / name, icc_profile=prophoto_profile(), lossless=True)
    np.testing.assert_allclose(
        load_picture(tmp_path / name).getpixel((9, 9)), (70, 140, 60), atol=4
    )


@pytest.mark.parametrize("name", ["a.heic", "a.avif", "a.png", "a.tif", "a.webp", "a.jpg"])
def test_each_format_comes_upright(tmp_path, name):
    upright, exif = picture(0, (96, 64)), Image.Exif()
    exif[0x0112] = 6
    turned = upright.transpose(Image.Transpose.ROTATE_90)
    turned.save(tmp_path / name, exif=exif.tobytes(), **{} if ".tif" in name else {"quality": 95})
    assert np.abs(np.asarray(load_picture(tmp_path / name), int) - upright).mean() < 5


def test_a_mistyped_tag_costs_neither_the_picture_nor_its_turn(tmp_path):
    picture(0, (64, 48)).save(tmp_path / "a.jpg", exif=mistyped_exif())
    assert load_picture(tmp_path / "a.jpg").size == (48, 64)


def test_a_huge_picture_is_decoded_small(tmp_path):
    """Each would take more than 400 MB if it were decoded whole."""
    pyvips.Image.black(16320, 12240).jpegsave(str(tmp_path / "phone.jpg"))
    pyvips.Image.black(12000, 12000).pngsave(str(tmp_path / "scan.png"), compression=1)
    script = (
        "import sys, resource, pathlib; from covote.imaging.loading import *\n"
        "peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss; before = peak()\n"
        "print(*(load_stimulus(pathlib.Path(p), Preparation()).width for p in sys.argv[1:]))\n"
        "print(peak() - before)"
    )
    command = [sys.executable, "-c", script, *tmp_path.iterdir()]
    *widths, more = map(int, subprocess.check_output(command).split())
    assert widths == [1024, 1024]
    assert more < 200_000 * (1024 if sys.platform == "darwin" else 1)


def test_a_format_that_cannot_be_decoded_small_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_PIXELS_AT_ONCE", 1000)
    picture(0).save(tmp_path / "a.webp")
    with pytest.raises(decoding.UnreadablePictureError, match="Save it smaller"):
        load_picture(tmp_path / "a.webp")


def test_a_raw_files_preview_does_not_pass_for_the_picture(tmp_path):
    picture(0).save(tmp_path / "DSC_1.NEF", "TIFF")
    with pytest.raises(decoding.UnreadablePictureError, match="raw file"):
        load_picture(tmp_path / "DSC_1.NEF")


def test_64_bits_are_refused_with_a_remedy(tmp_path):
    with pytest.raises(decoding.UnreadablePictureError, match="up to 32 bits"):
        load_picture(write_tiff(tmp_path / "a.tif", cells(0, 1, "float64")))


def test_one_small_cell_is_not_blank_but_a_hot_pixel_is():
    field = Image.fromarray(np.random.default_rng(0).integers(0, 12, (600, 800, 3), np.uint8))
    field.putpixel((5, 5), (255, 255, 255))
    assert is_nearly_blank(field)
    ImageDraw.Draw(field).ellipse((300, 300, 306, 306), "green")
    assert not is_nearly_blank(field)


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.gif"])
def test_stripping_keeps_the_pixels_and_nothing_else(tmp_path, name, orientation):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Title", "warbler")
    options = {"pnginfo": notes, "comment": b"warbler", "xmp": b"<x>Ansel</x>"}
    picture(0).save(source := tmp_path / name, exif=telling_exif(orientation), **options)
    source.write_bytes(source.read_bytes() + b"a phone's appended video: Nowhere")
    write_stripped(source, copy := tmp_path / f"copy{stripped_suffix(source)}")
    assert not [secret for secret in SECRETS if secret in copy.read_bytes()]
    with Image.open(source) as before, Image.open(copy) as after:
        assert set(after.getexif()) <= {0x0112}
        assert np.array_equal(*(ImageOps.exif_transpose(p).convert("RGB") for p in (before, after)))


def test_stripping_keeps_colours_and_animation(tmp_path):
    picture(0).save(tmp_path / "wide.jpg", icc_profile=prophoto_profile())
    write_stripped(tmp_path / "wide.jpg", tmp_path / "copy.jpg")
    assert np.array_equal(*(load_picture(tmp_path / name) for name in ("wide.jpg", "copy.jpg")))
    picture(0).save(tmp_path / "a.gif", append_images=[picture(1)], save_all=True, duration=70)
    write_stripped(tmp_path / "a.gif", tmp_path / "copy.png")
    with Image.open(tmp_path / "copy.png") as copy:
        assert (copy.n_frames, copy.info["duration"]) == (2, 70)
