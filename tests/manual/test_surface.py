"""Programs rely on what surface.txt lists. A release may add lines to it, and never removes one."""

import inspect
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

import covote.aggregation
from covote.cli.overview import COMMANDS
from covote.study.settings import Settings
from covote.study.settings.recruit import USUAL_PARAMETERS
from covote.webapp.app import create_app
from tests.manual.reader import leaves


def command_lines():
    for name in COMMANDS:
        for path, command in leaves(name).items():
            arguments = [one for one in command.params if one.param_type_name == "argument"]
            yield " ".join(["covote", *path, *(one.metavar for one in arguments)])
            for option in (one for one in command.params if one not in arguments):
                for flag in (*option.opts, *option.secondary_opts):
                    yield " ".join(["covote", *path, flag, *["(required)"] * option.required])


def settings(model=Settings, within=""):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        sections = [one for one in kinds if inspect.isclass(one) and issubclass(one, BaseModel)]
        if sections:
            yield from settings(sections[0], f"{within}{name}.")
        else:
            yield f"study.toml {within}{name}"


def library():
    def call(name, function):
        parameters = inspect.signature(function).parameters.values()
        bare = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
        return f"aggregation.{name}{inspect.Signature(bare)}"

    for name in covote.aggregation.__all__:
        yield call(name, member := getattr(covote.aggregation, name))
        if inspect.isclass(member):
            yield from (f"aggregation.{name}.{one}" for one in inspect.get_annotations(member))
            for key, method in inspect.getmembers(member, inspect.isfunction):
                if not key.startswith("_"):
                    yield call(f"{name}.{key}", method)


def addresses(participation):
    client = create_app(participation).test_client()
    paths = ["/", "/preview", "/healthz", "/dashboard/"]
    yield from (f"GET {path}" for path in paths if client.get(path).status_code < 400)
    yield from (f"GET /?{name}=" for name in USUAL_PARAMETERS)


def test_the_public_surface_is_the_one_written_down(participation):
    offered = [*command_lines(), *settings(), *library(), *addresses(participation)]
    promised = Path(__file__).with_name("surface.txt").read_text(encoding="utf-8").splitlines()
    assert set(offered) == set(promised)
