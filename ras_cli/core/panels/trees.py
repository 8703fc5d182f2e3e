"""Boosted trees, grown by LightGBM and then kept and scored as tensors."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ras_cli.core.panels.examples import Examples

_LEAVES = 8
"""So that a tree's leaves are the bits of one byte."""
_ALL_LEAVES = 2**_LEAVES - 1
_MOST_TREES = 600


@dataclass(frozen=True)
class Trees:
    """Scored as in QuickScorer (Lucchese et al., 2015), which is several times faster than walking each tree.

    Each split that sends a patient right rules out the leaves to its left, and the patient ends in the first leaf that
    is not ruled out. All splits on one input are settled together by one look-up in a table.
    """

    splits: Tensor
    """(splits, 5) the tree, the input, the threshold, whether an unknown goes right, and the leaves to the left."""
    leaves: Tensor
    """(trees, 8, classes) what each leaf adds to the logits."""

    @staticmethod
    def fit(train: Examples, validation: Examples, classes: int, seed: int) -> "Trees":
        """Grow trees on the known values alone, until the loss on validation stops falling."""
        import lightgbm

        per_round = 1 if classes == 2 else classes
        settings = {
            "objective": "binary" if classes == 2 else "multiclass",
            "num_class": per_round,
            "num_leaves": _LEAVES,
            "learning_rate": 0.1 if classes == 2 else 0.2,
            "min_data_in_leaf": 40,
            "lambda_l2": 10,
            "feature_fraction": 0.8,
            "feature_pre_filter": False,
            "early_stopping_round": 30,
            "seed": seed % 2**31,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": 1,  # its OpenMP threads beside torch's are reported to crash on macOS
            "verbose": -1,
        }
        learn, check = (lightgbm.Dataset(e.known.cpu().numpy(), e.labels.cpu().numpy()) for e in (train, validation))
        booster = lightgbm.train(settings, learn, max(50, _MOST_TREES // per_round), valid_sets=[check])
        return Trees.of(booster.dump_model(), classes).to(train.known.device)

    @staticmethod
    def of(dump: dict[str, Any], classes: int) -> "Trees":
        """From LightGBM's `dump_model`."""
        splits: list[tuple[float, ...]] = []
        leaves = np.zeros((len(dump["tree_info"]), _LEAVES, classes), np.float32)

        def walk(node: dict[str, Any], tree: int, places: Iterator[int]) -> int:
            """Note a node and all below it, and return its leaves as bits."""
            if "leaf_value" in node:
                leaves[tree, place := next(places), 1 if classes == 2 else tree % classes] = node["leaf_value"]
                return 1 << place
            left = walk(node["left_child"], tree, places)
            # An input that was never unknown in training is read as zero, its mean.
            unknown_right = not node["default_left"] if node["missing_type"] == "NaN" else node["threshold"] < 0
            splits.append((tree, node["split_feature"], node["threshold"], unknown_right, left))
            return left | walk(node["right_child"], tree, places)

        for tree, info in enumerate(dump["tree_info"]):
            walk(info["tree_structure"], tree, iter(range(_LEAVES)))
        return Trees(torch.tensor(splits, dtype=torch.float64).view(-1, 5), torch.from_numpy(leaves))

    def to(self, device: torch.device) -> "Trees":
        return Trees(*(getattr(self, part.name).to(device) for part in fields(self)))

    @cached_property
    def _tables(self) -> dict[int, tuple[Tensor, Tensor]]:
        """By input: its thresholds, and the (thresholds + 2, trees) leaves left open above each, or if unknown."""
        splits, tables = self.splits.cpu().numpy(), {}
        for column in np.unique(splits[:, 1]):
            tree, _, threshold, unknown_right, left = splits[splits[:, 1] == column].T
            tree, right, kept = tree.astype(int), unknown_right > 0, ~left.astype(np.uint8)
            edges, place = np.unique(threshold, return_inverse=True)
            table = np.full((len(edges) + 2, len(self.leaves)), _ALL_LEAVES, np.uint8)
            np.bitwise_and.at(table, (place + 1, tree), kept)
            table[:-1] = np.bitwise_and.accumulate(table[:-1])
            np.bitwise_and.at(table[-1], tree[right], kept[right])
            tables[int(column)] = self.splits.new_tensor(edges), torch.as_tensor(table, device=self.leaves.device)
        return tables

    @cached_property
    def _logits(self) -> Tensor:
        """(trees * 256, classes) of the first open leaf, for each tree and each byte."""
        first = [max(0, (byte & -byte).bit_length() - 1) for byte in range(_ALL_LEAVES + 1)]
        return self.leaves[:, first].flatten(0, 1)

    def __call__(self, known: Tensor) -> Tensor:
        """(n, width) scaled values, NaN where unknown -> (n, classes) logits."""
        trees, device, columns = len(self.leaves), known.device, known.T.double().contiguous()
        still_open = torch.full((len(known), trees), _ALL_LEAVES, dtype=torch.uint8, device=device)
        for column, (edges, table) in self._tables.items():
            place = torch.searchsorted(edges, columns[column]).masked_fill(columns[column].isnan(), len(edges) + 1)
            still_open &= table.index_select(0, place)
        starts = torch.arange(trees, dtype=torch.int32, device=device) * (_ALL_LEAVES + 1)
        return torch.nn.functional.embedding_bag(still_open.int() + starts, self._logits, mode="sum")
