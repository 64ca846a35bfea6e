"""A model's files, on the hub or in a folder: their revision, and what kind of model they hold.

None of this needs PyTorch, whose import takes longer than tuning on cached scores.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from hopefear.errors import InputError
from hopefear.models.pretrained.cache import Cache, key_of
from hopefear.models.pretrained.spec import Kind, Spec

_CONFIG = "config.json"
_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.spm", "*.jinja", "*.codes", "*.tiktoken")
# In order of preference. PyTorch reads the second as tensors alone.
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


class Repository(NamedTuple):
    spec: Spec  # with the revision in full: a commit, or a hash of a folder's files
    kind: Kind

    @classmethod
    def of(cls, spec: Spec) -> "Repository":
        folder = Path(spec.model)
        if folder.is_dir():
            kind = _kind_of(spec.model, folder / _CONFIG)
            return cls(replace(spec, revision=_digest_of(folder)), kind)
        if folder.is_absolute() or spec.model.startswith((".", "~")) or len(folder.parts) > 2:
            raise InputError(f"there is no folder {spec.model}; give --feature NAME=hf:MODEL")
        config = _config_from_hub(spec)
        return cls(replace(spec, revision=config.parent.name), _kind_of(spec.model, config))

    def downloaded(self, progress: bool) -> Path:
        """The folder of this revision. What is on disk already is not fetched again."""
        if Path(self.spec.model).is_absolute():
            return Path(self.spec.model)
        from huggingface_hub import snapshot_download, utils

        # The client shows a bar even when it has nothing to fetch.
        on_disk = _config_from_hub(self.spec).parent
        is_quiet = not progress or any(any(on_disk.glob(weights)) for weights in _WEIGHTS)
        for weights in _WEIGHTS:
            with (
                _hub_errors(self.spec),
                utils.disable_progress_bars() if is_quiet else nullcontext(),
            ):
                folder = snapshot_download(
                    self.spec.model,
                    revision=self.spec.revision,
                    allow_patterns=[*_SMALL_FILES, weights],
                    ignore_patterns="*/*",
                )
            if any(Path(folder).glob(weights)):
                break
        return Path(folder)


def _config_from_hub(spec: Spec) -> Path:
    """The hub is not asked about a model that is on disk, so its scores stay as they were."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _hub_errors(spec):
        found = try_to_load_from_cache(spec.model, _CONFIG, revision=spec.revision)
        if not isinstance(found, str):
            found = hf_hub_download(spec.model, _CONFIG, revision=spec.revision)
    return Path(found)


@contextmanager
def _hub_errors(spec: Spec) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the client's own, and those of whichever HTTP library it uses
        raise InputError(
            f"{spec.model} is no folder, and cannot be downloaded; check its name and revision, "
            "the network, and `hf auth login` if it is gated: ",
            " ".join(str(error).split()),
        ) from error


def _kind_of(model: str, path: Path) -> Kind:
    try:
        config: dict[str, Any] = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        remedy = "give a folder that Transformers' `save_pretrained` wrote"
        raise InputError(f"{model} has no readable {_CONFIG}; {remedy}") from None
    name = str((config.get("architectures") or ["model of no named architecture"])[0])
    if name.endswith("ForSequenceClassification"):
        return Kind.CLASSIFIER
    if config.get("is_encoder_decoder") and name.endswith(("Generation", "MTModel", "LMHeadModel")):
        return Kind.SEQ2SEQ
    # XLM's and FlauBERT's masked models end in WithLMHeadModel.
    if name.endswith(("ForCausalLM", "LMHeadModel")) and "WithLMHead" not in name:
        return Kind.CAUSAL
    kinds = ", ".join(kind.value for kind in Kind)
    raise InputError(f"{model} is a {name}, which gives a text no score; choose one of: {kinds}")


def _digest_of(folder: Path) -> str:
    """It follows the content, so a copy has the same. A file is read only when it has changed."""
    paths = sorted(
        {path for pattern in (*_SMALL_FILES, *_WEIGHTS) for path in folder.glob(pattern)}
    )
    statuses = [(str(path), path.stat()) for path in paths]
    keys = [key_of(path, x.st_size, x.st_mtime_ns, x.st_ctime_ns) for path, x in statuses]
    cache = Cache("files")
    digests = cache.get(keys)
    for key, path in zip(keys, paths):
        if key not in digests:
            with path.open("rb") as file:
                digests[key] = hashlib.file_digest(file, "sha256").hexdigest()
            cache.put([(key, digests[key])])
    return key_of([(path.name, digests[key]) for key, path in zip(keys, paths)]).hex()
