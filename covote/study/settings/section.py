"""What every table of `study.toml` has in common."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from covote.core.errors import suggestion

Wording = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                known = f" The settings here are {', '.join(cls.model_fields)}."
                hint = suggestion(key.lower(), cls.model_fields) or known
                raise ValueError(f"there is no setting {key!r}.{hint}")
        return given
