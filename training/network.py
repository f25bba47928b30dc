"""The object network in torch, what it is given, and what it is taught to give."""

import numpy as np
import torch
from scipy import ndimage
from shapes import depths
from torch import nn
from torch.nn import functional

WIDTHS = (16, 48, 80, 112)
MAPS = ("foreground", "depth", "border", "size")
RADIUS = 6.5  # The network works best where objects have about this inscribed radius, in pixels.


def _layer(inputs, outputs):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Maps (batch, 3, height, width) to the four `MAPS`. Both sides are multiples of 8.

    The first three maps are logits. The size is log2 of the inscribed radius over `RADIUS`.
    """

    def __init__(self):
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(_layer(before, width), _layer(width, width))
            for before, width in zip((3, *WIDTHS), WIDTHS, strict=False)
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


def scaled(image, local=False):
    """Scale (height, width, 1 or 3) intensities to three channels of about -1 to 1.

    Each channel runs from its 1st to its 99.5th percentile, or with `local` over its range within
    about 50 pixels. A nearly blank channel or area is not stretched in full, and what lies far
    outside the range is compressed. The network is trained on both kinds of scaling.
    """
    image = np.atleast_3d(image).astype(np.float32)
    low, high = np.percentile(image, (1, 99.5), (0, 1))
    span = np.maximum(high - low, max(0.2 * (high - low).max(), 0.05 * np.ptp(image), 1e-12))
    if local:
        smooth = ndimage.uniform_filter(image, (3, 3, 1))
        low = ndimage.uniform_filter(ndimage.minimum_filter(smooth, (65, 65, 1)), (49, 49, 1))
        high = ndimage.uniform_filter(ndimage.maximum_filter(smooth, (65, 65, 1)), (49, 49, 1))
        span = np.maximum(high - low, 0.15 * span)
    centred = 2 * (image - low) / span - 1
    excess = centred - centred.clip(-1, 1)
    return ((centred - excess + np.arcsinh(2 * excess) / 2) * np.ones(3)).astype(np.float32)


def targets(labels):
    """Compute the four `MAPS` of a label image, as (height, width, 4).

    The depth is the distance to the object's border over that object's greatest. The border is the
    outermost pixels of each object: where the depth dips without one, a cell only has a neck.
    """
    depth, radii = depths(labels)
    inside = labels > 0
    return np.stack([inside, depth / radii, inside & (depth < 1), np.log2(radii / RADIUS)], -1)


def loss(maps, wanted):
    """Compare predicted maps with `targets`, both as (batch, 4, height, width)."""
    entropy = functional.binary_cross_entropy_with_logits(
        maps[:, :3], wanted[:, :3], reduction="none"
    )
    # A small object counts as much in F1 as a large one, so its few pixels weigh more.
    inside = wanted[:, 0]
    weight = 1 + inside * (2 ** -wanted[:, 3]).clamp(0.3, 2)
    depth = (maps[:, 1].sigmoid() - wanted[:, 1]) ** 2
    size = functional.smooth_l1_loss(maps[:, 3], wanted[:, 3], reduction="none", beta=0.3)
    shape = weight * (entropy[:, 1] + 6 * depth + entropy[:, 2])
    return ((1 + 0.3 * inside) * entropy[:, 0] + shape + 0.5 * inside * size).mean()
