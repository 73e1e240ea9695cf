import os
from types import SimpleNamespace

current_platform = SimpleNamespace(
    device_type=os.environ.get("SCRIPTED_DEVICE", "cuda"), is_cuda_alike=lambda: True, get_device_name=lambda: "A GPU"
)
