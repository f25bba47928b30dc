"""The object network in torch, for training it."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from napari_nearsets.probes.unet.inputs import INPUTS
from napari_nearsets.probes.unet.targets import MAPS

WIDTHS = (16, 48, 80, 112)


def _layer(inputs, outputs):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Maps (batch, `INPUTS`, height, width) to the four `MAPS`. Both sides are multiples of 8."""

    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_layer(before, width), _layer(width, width))
            for before, width in zip((INPUTS, *WIDTHS), WIDTHS, strict=False)
        )
        self.up = nn.ModuleList(map(_layer, WIDTHS[:0:-1], WIDTHS[-2::-1]))
        self.last = _layer(WIDTHS[0], WIDTHS[0])
        self.head = nn.Conv2d(WIDTHS[0], len(MAPS), 3, padding=1)

    def forward(self, features):
        skips = []
        for level in self.down:
            features = level(functional.max_pool2d(features, 2) if skips else features)
            skips.append(features)
        for layer, skip in zip(self.up, skips[-2::-1], strict=True):
            features = functional.interpolate(layer(features), scale_factor=2) + skip
        return self.head(self.last(features))


def export(network, path):
    """Write `kernel_N` (3, 3, inputs, outputs) and `bias_N` as float16, in the order of use.

    Batch normalisation is folded into the convolution before it.
    """
    layers = [*(layer for level in network.down for layer in level), *network.up, network.last]
    folded = [nn.utils.fuse_conv_bn_eval(layer[0].eval(), layer[1].eval()) for layer in layers]
    arrays = {}
    for number, convolution in enumerate([*folded, network.head]):
        arrays[f"kernel_{number}"] = convolution.weight.permute(2, 3, 1, 0)
        arrays[f"bias_{number}"] = convolution.bias
    np.savez_compressed(path, **{k: v.detach().half().numpy() for k, v in arrays.items()})


def load(checkpoint):
    """Read the averaged network of a checkpoint, ready to predict."""
    network = UNet()
    network.load_state_dict(torch.load(checkpoint)["average"])
    return network.eval().to(memory_format=torch.channels_last)
