"""Train the object network, or go on from the checkpoint in the output folder.

python -m training.train DATA OUTPUT [--seed 0] [--steps 79000 | --minutes 90] [--bfloat16]

DATA holds `micrographs/`. OUTPUT gets `checkpoint.pt` and `weights.npz` every 500 steps, so both
are there whenever the run stops. An unbroken run by `--steps` is fixed by its seed; one by
`--minutes` fits its schedule to the clock.
"""

import argparse
import copy
import itertools
import time
from pathlib import Path

import numpy as np
import torch

from napari_nearsets.probes.unet.inputs import INPUTS, Levels, network_inputs
from napari_nearsets.probes.unet.muon import orthogonalised
from napari_nearsets.probes.unet.targets import loss_gradient, targets

from .generator import generate
from .network import UNet, export
from .pitfalls import generate_pitfall
from .real import REAL_SETS, first_half, real_example, with_radius
from .shapes import log_uniform, pick

REAL_SHARE = 0.3
PITFALL_SHARE = 0.3
POOL = 600  # Crops come from this many recent images, of which one is replaced at every third step.
RATE = 4e-3
DECAY = 0.04
LAST_PHASE = 0.85  # From here on, crops are larger and the batch statistics are fixed.


def example(rng, sets):
    """Make one image's inputs and targets, as (8, height, width)."""
    if rng.random() < PITFALL_SHARE:
        image, labels = generate_pitfall(rng)
    else:
        image, labels = real_example(rng, sets) if rng.random() < REAL_SHARE else generate(rng)
    pixels = np.moveaxis(image, -1, 0)
    scaled = Levels.of(pixels).scaled(pixels)
    if rng.random() < 0.04:
        # Something far brighter or darker, elsewhere in the image, has set the levels.
        contrast = log_uniform(rng, 0.05, 0.5)
        scaled = contrast * scaled + (1 - contrast) * pick(rng, {0: 3, 1: 1, rng.random(): 1})
    both = np.concatenate([network_inputs(scaled), targets(labels)], -1)
    return np.moveaxis(both, -1, 0).astype(np.float16)


def crop(rng, pool, side):
    """Cut a square from an image of the pool, and turn, flip and rescale it at random."""
    source = pool[rng.integers(len(pool))]
    for _ in range(2):
        y, x = rng.integers(np.array(source.shape[1:]) - side + 1)
        square = source[:, y : y + side, x : x + side].astype(np.float32)
        if square[INPUTS].mean() > 0.05:
            break
    square = np.rot90(square, rng.integers(4), (1, 2))[:, :: rng.choice([-1, 1])]
    square[:3] = square[:3] * np.exp(rng.normal(0, 0.2)) + rng.normal(0, 0.12)
    return square


class Muon(torch.optim.Optimizer):
    """Momentum whose steps are orthogonalised, for the kernels of convolutions."""

    def __init__(self, kernels):
        super().__init__(kernels, {"lr": RATE})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            direction = kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.05), 0.95)
            matrix = direction.permute(0, 2, 3, 1).flatten(1).numpy()
            update = torch.from_numpy(orthogonalised(matrix)) * 0.2 * matrix.shape[1] ** 0.5
            kernel.mul_(1 - group["lr"] * DECAY)
            kernel.permute(0, 2, 3, 1).sub_(update.view(len(kernel), 3, 3, -1), alpha=group["lr"])


def train(data, output, seed, steps, minutes, bfloat16):
    """Run Muon and AdamW through one cycle, keeping a running average of the weights."""
    torch.manual_seed(seed)
    network = UNet().to(memory_format=torch.channels_last)
    average = copy.deepcopy(network)
    first, *kernels, last = [weights for weights in network.parameters() if weights.ndim == 4]
    others = [first, last, *(weights for weights in network.parameters() if weights.ndim == 1)]
    adam = torch.optim.AdamW(others, RATE, (0.9, 0.98), weight_decay=DECAY / 4, fused=True)
    muon = Muon(kernels)
    parts = {"network": network, "average": average, "adam": adam, "muon": muon}
    checkpoint, first_step, done = output / "checkpoint.pt", 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        first_step, done = state["step"], state["done"]
        for name, part in parts.items():
            part.load_state_dict(state[name])
    started, done_before, errors = time.monotonic(), done, []
    rng = np.random.default_rng([seed, first_step])
    sets = {
        name: [with_radius(*pair) for pair in first_half(data / "micrographs" / name)]
        for name in REAL_SETS
    }
    pool = [example(rng, sets) for _ in range(POOL // 2 if first_step else POOL // 8)]
    for step in itertools.count(first_step + 1):
        if step % 3 == 0:
            pool = [*pool[1 - POOL :], example(rng, sets)]
        count, side = (8, 64) if done < LAST_PHASE else (6, 96)
        batch = torch.from_numpy(np.stack([crop(rng, pool, side) for _ in range(count)]))
        if done >= LAST_PHASE and network.training:
            # Fixed statistics make gradients larger, so their running sizes start afresh.
            network.eval()
            adam.state.clear()
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            outputs = network(batch[:, :INPUTS].contiguous(memory_format=torch.channels_last))
        outputs = outputs.float().permute(0, 2, 3, 1)
        wanted = batch[:, INPUTS:].permute(0, 2, 3, 1).numpy()
        gradient = loss_gradient(outputs.detach().numpy(), wanted)
        network.zero_grad()
        outputs.backward(torch.from_numpy(gradient / gradient[..., 0].size))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        rate = RATE * min(step / 200, 1, (1 - done) / 0.75) * (1 if network.training else 0.4)
        for optimiser in (adam, muon):
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
        errors.append(np.mean(gradient[..., :3] ** 2))
        if step % 5 == 0:
            for mean, value in zip(
                average.state_dict().values(), network.state_dict().values(), strict=True
            ):
                if mean.is_floating_point():
                    mean.lerp_(value, max(0.02, 5 / step))
        elapsed = (time.monotonic() - started) / 60
        done = done_before + (1 - done_before) * elapsed / minutes if minutes else step / steps
        if step % 500 == 0 or done >= 1:
            state = {name: part.state_dict() for name, part in parts.items()}
            torch.save(state | {"step": step, "done": done}, output / "partial.pt")
            (output / "partial.pt").replace(checkpoint)
            export(average, output / "weights.npz")
            print(f"step {step}, {done:.1%} done, error {np.mean(errors[-500:]):.4f}", flush=True)
        if done >= 1:
            return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the object network.")
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=79_000)
    parser.add_argument("--minutes", type=float, help="end after this long, in place of --steps")
    parser.add_argument("--bfloat16", action="store_true", help="quicker, if the processor has it")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    train(**vars(arguments))
