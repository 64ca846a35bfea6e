"""Cross-encoders and reward models: their one output, or the log-probability of a label."""

from collections.abc import Iterable, Sequence
from math import isfinite
from typing import Any

from hopefear.errors import InputError, check_choice, listed
from hopefear.models.pretrained.networks.network import Encoded, Network, Pair
from hopefear.models.pretrained.networks.prefix_tree import Tokens
from hopefear.models.pretrained.spec import Spec


class ClassifierNetwork(Network):
    """`other` says which segment each token is in, for models that are told."""

    auto_class = "AutoModelForSequenceClassification"

    def __init__(self, model: Any, tokenizer: Any, spec: Spec) -> None:
        super().__init__(model, tokenizer, spec)
        labels = {name: at for at, name in model.config.id2label.items()}
        if spec.label is not None:
            check_choice(f"label of {spec.model}", spec.label, labels)
        elif len(labels) > 2:
            remedy = "add one to its name, as in `,label=NAME`"
            raise InputError(f"{spec.model} has the labels {listed(labels, 20)}; {remedy}")
        self._label = labels.get(spec.label, len(labels) - 1)
        # A decoder finds its last token by this one. Without it, it takes one text at a time.
        self._padding = model.config.pad_token_id
        if self._padding is None:
            self.tokens_per_batch = 0

    def _encode(self, pairs: Sequence[Pair]) -> Iterable[tuple[Tokens, Tokens]]:
        prompts, texts = zip(*pairs)
        options: dict[str, Any] = {"verbose": False}
        if self.spec.truncate == "yes" and isfinite(self.limit):
            options |= {"truncation": True, "max_length": self.limit}
        if prompts[0] is None:
            found = self.tokenizer(list(texts), **options)
        elif self.tokenizer.chat_template:
            roles = "user", "assistant"
            chats = [[{"role": x, "content": y} for x, y in zip(roles, pair)] for pair in pairs]
            written = self.tokenizer.apply_chat_template(chats, tokenize=False)
            found = self.tokenizer(written, add_special_tokens=False, **options)
        else:
            found = self.tokenizer(list(prompts), list(texts), **options)
        # A tokeniser that adds no marks would leave nothing of an empty text.
        tokens = (ids or [self.tokenizer.eos_token_id or 0] for ids in found["input_ids"])
        return zip(tokens, found.get("token_type_ids", [()] * len(pairs)))

    def _score(self, batch: Sequence[Encoded]) -> Any:
        tokens, segments = zip(*batch)
        inputs = {
            "input_ids": self._padded(tokens, self._padding or 0),
            "attention_mask": self._mask(tokens),
        }
        if segments[0]:
            inputs["token_type_ids"] = self._padded(segments)
        logits = self.model(**inputs).logits.double()
        return (logits if logits.shape[1] == 1 else logits.log_softmax(1))[:, self._label]
