import lightgbm
import numpy as np
import pytest
import torch

from ras_cli.core.panels.trees import Trees


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("least_leaf", [5, 5000], ids=["grown", "without a split"])
def test_tables_give_lightgbms_own_probabilities(classes, least_leaf):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(2000, 5)).round(1).astype(np.float32)
    labels = (values[:, :classes] * values[:, [4]] + rng.normal(size=(2000, classes))).argmax(axis=1)
    values[:, 1:][rng.random((2000, 4)) < 0.3] = np.nan
    objective = {"objective": "binary"} if classes == 2 else {"objective": "multiclass", "num_class": classes}
    settings = {"num_leaves": 8, "min_data_in_leaf": least_leaf, "num_threads": 1, "verbose": -1}
    booster = lightgbm.train(objective | settings, lightgbm.Dataset(values, labels), 30)
    values[:200, 0] = np.nan  # never unknown in training

    ours = Trees.of(booster.dump_model(), classes)(torch.from_numpy(values)).softmax(1).numpy()

    np.testing.assert_allclose(ours[:, 1] if classes == 2 else ours, booster.predict(values), atol=1e-5)
