"""A trained module as files: its tensors as safetensors, and each of its texts by itself."""

from collections.abc import Mapping

import safetensors.torch

from ras_cli.core.predictor import Weights

_TENSORS = "weights.safetensors"


def encode(weights: Weights) -> dict[str, bytes]:
    """The files' contents, by name."""
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in weights.tensors.items()}
    return {_TENSORS: safetensors.torch.save(tensors)} | {name: text.encode() for name, text in weights.texts.items()}


def decode(files: Mapping[str, bytes]) -> Weights:
    texts = {name: content.decode() for name, content in files.items() if name != _TENSORS}
    return Weights(safetensors.torch.load(files[_TENSORS]), texts)
