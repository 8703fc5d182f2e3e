"""A trained module as files."""

from collections.abc import Mapping

import safetensors.torch

from ras_cli.core.predictor import Weights

_FILE = "weights.safetensors"


def encode(weights: Weights) -> dict[str, bytes]:
    """The files' contents, by name."""
    tensors = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in weights.items()}
    return {_FILE: safetensors.torch.save(tensors)}


def decode(files: Mapping[str, bytes]) -> Weights:
    return safetensors.torch.load(files[_FILE])
