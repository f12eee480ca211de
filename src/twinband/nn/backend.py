"""Running a network with PyTorch."""

import torch

from twinband.core.arrays import Bools, Bytes, Floats
from twinband.nn.folding import folded
from twinband.nn.network import Network


class TorchBackend:
    """Holds its own copy of the network, with batch norm folded."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self.network = folded(network).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, images: Bytes, present: Bools) -> Floats:
        pixels = torch.from_numpy(images).to(self.device).permute(0, 3, 1, 2)
        return self.network(pixels, torch.from_numpy(present).to(self.device)).cpu().numpy()
