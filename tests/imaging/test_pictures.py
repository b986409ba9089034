import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from covote.imaging.decoding import UnreadablePictureError
from covote.imaging.finding import files_under
from covote.imaging.loading import load_square
from covote.imaging.noise import add_phase_noise
from tests.studies import picture


def test_the_largest_central_square_is_kept(tmp_path):
    wide = Image.new("RGB", (900, 300), "red")
    wide.paste("blue", (295, 0, 605, 300))
    wide.save(tmp_path / "wide.png")
    assert np.array_equal(load_square(tmp_path / "wide.png"), np.tile([0, 0, 255], (224, 224, 1)))


def test_exif_rotation_is_honoured(tmp_path):
    upright = picture(1, (80, 80))
    exif = Image.Exif()
    exif[0x0112] = 6
    upright.save(tmp_path / "upright.png")
    upright.rotate(90).save(tmp_path / "turned.jpg", exif=exif, quality=98)
    turned = load_square(tmp_path / "turned.jpg").astype(int)
    assert np.abs(turned - load_square(tmp_path / "upright.png")).mean() < 4


@pytest.mark.parametrize(
    ("mode", "colour", "name", "seen"),
    [
        ("CMYK", (0, 255, 255, 0), "print.jpg", (255, 0, 0)),
        ("RGBA", (0, 0, 0, 0), "clear.png", (255, 255, 255)),
        ("L", 100, "GREY.JPEG", (100, 100, 100)),
        ("I;16", 32896, "deep.png", (128, 128, 128)),
    ],
)
def test_every_colour_mode_becomes_rgb(tmp_path, mode, colour, name, seen):
    Image.new(mode, (40, 40), colour).save(tmp_path / name)
    np.testing.assert_allclose(load_square(tmp_path / name)[100, 100], seen, atol=2)


def test_a_truncated_file_is_unreadable(tmp_path):
    picture(1, (400, 400)).save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:3000])
    with pytest.raises(UnreadablePictureError, match=r"cut\.jpg"):
        load_square(tmp_path / "cut.jpg")


@given(st.integers(0, 180))
def test_noise_keeps_the_brightness_and_the_released_forms_contrast(omega):
    rng = np.random.default_rng(omega)
    grey = rng.normal(0.5, 0.05, (224, 224))
    noisy = add_phase_noise(grey, omega, rng.random(grey.shape))
    kept = np.sinc(omega / 180)
    contrast = math.sqrt((1 + kept**2) / 2)
    assert noisy.mean() == pytest.approx(grey.mean())
    assert noisy.std() / grey.std() == pytest.approx(contrast, abs=0.015)
    likeness = np.corrcoef(grey.ravel(), noisy.ravel())[0, 1]
    assert likeness == pytest.approx(kept / contrast, abs=0.03)


def test_numpy_and_torch_give_the_same_noise():
    torch = pytest.importorskip("torch")
    grey, uniform = np.random.default_rng(0).random((2, 3, 32, 31))
    on_torch = add_phase_noise(torch.tensor(grey), 95, torch.tensor(uniform), torch)
    np.testing.assert_allclose(on_torch.numpy(), add_phase_noise(grey, 95, uniform), atol=1e-12)


def test_a_link_back_up_repeats_no_picture(tmp_path):
    (tmp_path / "cat").mkdir()
    picture(0).save(tmp_path / "cat" / "tom.png")
    (tmp_path / "cat" / "all").symlink_to(tmp_path)
    assert files_under(tmp_path) == [tmp_path / "cat" / "tom.png"]
