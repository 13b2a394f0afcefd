"""The targets that the list offers. Any other can be typed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CatalogEntry:
    group: str
    label: str
    value: str
    """Text for `parse_target`, and the `name` of the target that it gives."""


_GROUPS = {
    "CUDA": {
        "NVIDIA V100": "nvidia/nvidia-v100",
        "NVIDIA T4": "nvidia/nvidia-t4",
        "NVIDIA A10": "nvidia/nvidia-a10",
        "NVIDIA A100": "nvidia/nvidia-a100",
        "NVIDIA L4, L40": "cuda -arch=sm_89",
        "NVIDIA H100": "nvidia/nvidia-h100",
        "NVIDIA B100": "nvidia/nvidia-b100",
        "GeForce RTX 2080 Ti": "nvidia/geforce-rtx-2080-ti",
        "GeForce RTX 3090": "nvidia/geforce-rtx-3090",
        "GeForce RTX 4090": "nvidia/geforce-rtx-4090",
        "GeForce RTX 5060 Ti": "nvidia/geforce-rtx-5060-ti",
        "Jetson Orin Nano": "nvidia/jetson-orin-nano",
    },
    "OpenCL": {
        "Any OpenCL device": "opencl",
        "This machine's OpenCL device": "opencl -from_device=0",
    },
    "Mali": {"Arm Mali": "opencl -device=mali"},
    "Adreno": {"Qualcomm Adreno": "qcom/adreno-opencl"},
    "Metal": {"Any Metal GPU": "metal", "Apple M1": "apple/m1-gpu", "Apple M2": "apple/m2-gpu"},
    "WebGPU": {"WebGPU": "webgpu"},
    "Browser": {"This browser's GPU": "webgpu -device=browser"},
    "CPU": {"Generic CPU": "llvm", "This machine's CPU": "llvm -mcpu=native"},
}

CATALOG = tuple(
    CatalogEntry(group, label, value)
    for group, entries in _GROUPS.items()
    for label, value in entries.items()
)
