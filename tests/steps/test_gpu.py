"""These run only where torch finds a CUDA device."""

import pandas as pd
import pytest
import torch

from ras_cli import Project

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


@pytest.mark.parametrize("sample", ["trained", "trained_panels"])
def test_a_project_trained_on_a_gpu_scores_alike_on_the_cpu(sample, request, ras):
    sample = request.getfixturevalue(sample)
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.max_memory_allocated()
    result = ras("run", sample.data, *sample.settings, "-p", "gpu.ras", "--device", "cuda")
    assert result.code == 0, result.err
    assert torch.cuda.max_memory_allocated() > idle + 2**20

    gpu, cpu = Project("gpu.ras", device="cuda"), Project("gpu.ras")
    pd.testing.assert_frame_equal(gpu.predict(sample.data), cpu.predict(sample.data), atol=1e-4)
    pd.testing.assert_frame_equal(
        gpu.schedule(sample.data, explain=True), cpu.schedule(sample.data, explain=True), atol=1e-4
    )
