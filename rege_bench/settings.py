"""The base of everything that a YAML file builds: immutable settings, checked on creation."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


class Savable:
    """Marks the settings and dataclasses that a saved model may hold, and be rebuilt from."""


class Settings(BaseModel, Savable):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        arbitrary_types_allowed=True,
        allow_inf_nan=False,
        protected_namespaces=(),
    )

    def __hash__(self) -> int:
        # Fields may be lists, which have no hash. Equality still compares every field.
        return hash(type(self))
