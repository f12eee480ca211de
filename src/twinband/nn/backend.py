"""Running a network with PyTorch."""

import torch

from twinband.core.arrays import Bools, Bytes, Floats
from twinband.nn.folding import folded
from twinband.nn.network import Network


def as_inputs(images: Bytes, present: Bools, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """B x H x W x 4 images and their camera flags, as the network takes them."""
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2), torch.from_numpy(present).to(device)


class TorchBackend:
    """Holds its own copy of the network, with batch norm folded."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self.network = folded(network).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    @torch.inference_mode()
    def __call__(self, images: Bytes, present: Bools) -> Floats:
        return self.network(*as_inputs(images, present, self.device)).cpu().numpy()
