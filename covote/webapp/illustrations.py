"""Pictures that anyone may see: the classes' examples, those in the texts, and the masks."""

from collections.abc import Sequence
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from urllib.parse import quote

from flask import Blueprint, Response, abort
from PIL import Image

from covote.imaging.loading import load_stimulus
from covote.imaging.masks import pink_noise
from covote.imaging.preparation import Preparation
from covote.study.files.examples import EXAMPLES, example_files, example_folders
from covote.study.folder import Study
from covote.webapp.api import bare_picture
from covote.webapp.texts import PICTURES, named_pictures

MASKS = 12
THUMBNAIL_SIDE = 160
AS_THEY_ARE = (".svg", ".gif")


def example_addresses(study: Study, classes: Sequence[str]) -> dict[str, list[str]]:
    """By class, for those that have examples."""
    folders = example_folders(study.folder, classes)
    found = {name: example_files(folder) for name, folder in folders.items()}
    return {
        name: [
            f"{EXAMPLES}/{quote(file.parent.name)}/{number}" for number, file in enumerate(files)
        ]
        for name, files in found.items()
        if files
    }


def illustrations(study: Study) -> Blueprint:
    routes = Blueprint("illustrations", __name__)

    @routes.get(f"/{EXAMPLES}/<folder>/<int:number>", defaults={"side": None})
    @routes.get(f"/{EXAMPLES}/<folder>/<int:number>/small", defaults={"side": THUMBNAIL_SIDE})
    def example(folder: str, number: int, side: int | None) -> Response:
        for place in (study.folder / EXAMPLES).glob("[!.]*"):
            if place.name == folder and number < len(files := example_files(place)):
                return _for_a_browser(files[number], side)
        abort(404)

    @routes.get(f"/{PICTURES}/<path:file>")
    def named_picture(file: str) -> Response:
        """Only what a text shows, since the folder also holds the study's secrets."""
        if file not in named_pictures(study) or not (path := study.folder / file).is_file():
            abort(404)
        return bare_picture(path) if path.suffix.lower() in AS_THEY_ARE else _for_a_browser(path)

    @routes.get(f"/masks/<int(max={MASKS - 1}):number>")
    def mask(number: int) -> Response:
        return Response(_mask(number), mimetype="image/png")

    return routes


def _for_a_browser(path: Path, side: int | None = None) -> Response:
    """Upright, of a moderate size, and without the camera's notes of place and time."""
    return Response(_converted(path, path.stat().st_mtime_ns, side), mimetype="image/webp")


@lru_cache(512)
def _converted(path: Path, _version: int, side: int | None) -> bytes:
    picture = load_stimulus(path, Preparation(crop=False))
    if side:
        picture.thumbnail((side, side))
    picture.save(written := BytesIO(), "WEBP", quality=88, method=2)
    return written.getvalue()


@lru_cache(MASKS)
def _mask(number: int) -> bytes:
    Image.fromarray(pink_noise(number)).save(written := BytesIO(), "PNG")
    return written.getvalue()
