"""From a model's files to a network, without running any code that came with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from hopefear.errors import InputError, listed
from hopefear.models.pretrained.networks.causal import CausalNetwork
from hopefear.models.pretrained.networks.classifier import ClassifierNetwork
from hopefear.models.pretrained.networks.network import Network
from hopefear.models.pretrained.networks.seq2seq import Seq2SeqNetwork
from hopefear.models.pretrained.repository import Repository
from hopefear.models.pretrained.spec import Kind
from hopefear.runtime.torch_settings import best_device

_NETWORKS: dict[Kind, type[Network]] = {
    Kind.CAUSAL: CausalNetwork,
    Kind.SEQ2SEQ: Seq2SeqNetwork,
    Kind.CLASSIFIER: ClassifierNetwork,
}
_NO_CODE = {"trust_remote_code": False, "local_files_only": True}
# A configuration could otherwise name a repository of kernels, which would be fetched and run.
_OWN_KERNELS = {"attn_implementation": None, "experts_implementation": None}


def load_network(repository: Repository, progress: bool) -> Network:
    spec, network, folder = (
        repository.spec,
        _NETWORKS[repository.kind],
        repository.downloaded(progress),
    )
    with _quietly(spec.model):
        config = transformers.AutoConfig.from_pretrained(folder, **_NO_CODE, **_OWN_KERNELS)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, **_NO_CODE)
        model, report = getattr(transformers, network.auto_class).from_pretrained(
            folder,
            config=config,
            dtype=getattr(torch, spec.dtype),
            weights_only=True,
            output_loading_info=True,
            **_NO_CODE,
        )
        model.to(best_device()).eval()
    # Transformers makes up whatever is missing, and the scores would be noise.
    if lacking := sorted(report["missing_keys"]):
        raise InputError(f"{spec.model} lacks the weights {listed(lacking, 3)}; give a whole model")
    if not _has_vocabulary(tokenizer, folder):
        raise InputError(f"{spec.model} has no tokeniser; save it there with `save_pretrained`")
    return network(model, tokenizer, spec)


def _has_vocabulary(tokenizer: Any, folder: Path) -> bool:
    """A tokeniser of bytes needs no file."""
    names = list(tokenizer.vocab_files_names.values())
    return not names or any((folder / name).exists() for name in [*names, "tokenizer.json"])


@contextmanager
def _quietly(model: str) -> Iterator[None]:
    """What Transformers would print and raise becomes one message."""
    logging = transformers.utils.logging
    verbosity, has_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except Exception as error:  # each file format has errors of its own
        if "trust_remote_code" in str(error):
            raise InputError(
                f"{model} needs code of its own, which is never run; score the lines of "
                "`hopefear export` with it yourself, and pass --feature NAME=FILE"
            ) from None
        raise InputError(f"cannot load {model}: ", " ".join(str(error).split())) from error
    finally:
        logging.set_verbosity(verbosity)
        if has_bars:
            logging.enable_progress_bar()
