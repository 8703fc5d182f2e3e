"""The threads and the device that a step may use."""

import os
import sys

from ras_cli.spec.errors import UsageError


def use_threads(threads: int | None) -> None:
    """Limit pyarrow and torch for the whole process, without importing torch. None leaves each to its default."""
    if threads is None:
        return
    if threads < 1:
        raise UsageError("--threads is at least 1.")
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(threads)))
    import pyarrow as pa

    pa.set_cpu_count(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def check_device(device: str) -> None:
    if device == "cpu":
        return
    import torch

    try:
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError):  # torch raises each, depending on the kind of device
        found = torch.accelerator.current_accelerator(check_available=True)
        offered = f"cpu or {found.type}" if found else f"cpu: torch {torch.__version__} finds no accelerator here"
        raise UsageError(f"--device {device} is not available. Use {offered}.") from None
