"""How a user names a pretrained model: `hf:MODEL[@REVISION][,SETTING=VALUE]...`."""

import os
import re
from dataclasses import dataclass, fields
from enum import Enum
from pathlib import Path
from typing import Any

from hopefear.errors import InputError, check_choice

_SCHEME = "hf:"
# A prompt may have commas of its own.
_NEXT_SETTING = re.compile(r",(?=\w+=)")
_CHOICES = {
    "case": ("keep", "lower", "sentence"),
    "truncate": ("no", "yes"),
    "dtype": ("float32", "bfloat16", "float16"),
}


class Kind(Enum):
    CAUSAL = "a causal language model"
    SEQ2SEQ = "a sequence-to-sequence model"
    CLASSIFIER = "a cross-encoder or reward model"


def is_spec(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_SCHEME)


@dataclass(frozen=True)
class Spec:
    model: str  # a name on the hub, or a folder
    revision: str | None = None
    prompt: str | None = None  # a template of what the model is given beside the candidate
    case: str = "keep"
    label: str | None = None
    truncate: str = "no"
    src_lang: str | None = None
    tgt_lang: str | None = None
    dtype: str = "float32"

    @classmethod
    def parse(cls, text: str) -> "Spec":
        place, *pairs = _NEXT_SETTING.split(text.removeprefix(_SCHEME))
        model, at, revision = place.rpartition("@")
        if not at or Path(place).is_dir():
            model, revision = place, ""
        if not model:
            raise InputError(f"{text} names no model; write hf:MODEL, with a hub name or a folder")
        settings = dict(pair.split("=", 1) for pair in pairs)
        for name, value in settings.items():
            check_choice("setting of a pretrained model", name, [x.name for x in fields(cls)[2:]])
            if name in _CHOICES:
                check_choice(name, value, _CHOICES[name])
        folder = Path(os.path.expanduser(model))  # noqa: PTH111 - it passes over unknown users
        if folder.is_dir():
            model = str(folder.resolve())
        return cls(model, revision or None, **settings)

    @property
    def settings(self) -> str:
        """Those that are not the default, as they are written."""
        given = ((x.name, getattr(self, x.name), x.default) for x in fields(self)[2:])
        return "".join(f",{name}={value}" for name, value, usual in given if value != usual)

    def __str__(self) -> str:
        return f"{_SCHEME}{self.model}{f'@{self.revision}' if self.revision else ''}{self.settings}"

    def recased(self, text: str) -> str:
        if self.case == "keep":
            return text
        return text.lower() if self.case == "lower" else text.capitalize()
