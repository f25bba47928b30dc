"""Train the object network, or go on from the checkpoint in the output folder.

python training/train.py DATA OUTPUT [--seed 0] [--steps 40000 | --minutes 90]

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
from generator import SIDE, draw_radius, generate
from network import UNet, export, loss, scaled, targets
from PIL import Image
from shapes import depths, pick

# Only these sets have a licence that allows shipping what is fitted on them.
REAL_SETS = {"nuclei": 5, "nuclei-stained": 3, "tnbc": 5, "axons": 3, "powder": 1.5, "pebbles": 2.5}
REAL_SHARE = 0.3
POOL = 600  # Crops come from this many recent images, of which one is replaced at every third step.
RATE = 4e-3
LAST_PHASE = 0.85  # From here on, crops are larger and the batch statistics are fixed.


def first_half(folder):
    """Yield (image, labels) for the half of a set that may be fitted and tuned on."""
    paths = sorted(Path(folder, "images").iterdir())
    is_older = folder.name in ("nuclei", "nuclei-stained", "histology", "glands")
    for path in paths[::2] if is_older else paths[: len(paths) // 2]:
        labels = Image.open(folder / "labels" / path.name)
        yield np.array(Image.open(path)), np.array(labels).astype(np.int32)


def resized(array, shape, method=Image.Resampling.BILINEAR):
    """Resample the first two axes of a float32 or int32 array, without aliasing."""
    planes = np.moveaxis(np.atleast_3d(array), -1, 0)
    return np.stack([Image.fromarray(p).resize(tuple(shape[::-1]), method) for p in planes], -1)


def with_radius(image, labels):
    """Add the median inscribed radius of the objects to an image and its labels."""
    first_pixels = np.unique(labels, return_index=True)[1][1:]
    return image, labels, float(np.median(depths(labels)[1].ravel()[first_pixels]))


def real_example(rng, sets):
    """Cut a part of a real image at a random scale and contrast."""
    examples = sets[pick(rng, REAL_SETS)]
    image, labels, radius = examples[rng.integers(len(examples))]
    zoom = min(3, draw_radius(rng) / radius) * np.exp(rng.normal(0, 0.1, 2))
    extent = np.minimum(labels.shape, SIDE / zoom).astype(int)
    corner = rng.integers(np.array(labels.shape) - extent + 1)
    box = tuple(map(slice, corner, corner + extent))
    shape = np.maximum(extent * zoom, 96).astype(int)
    image = resized(image[box].astype(np.float32), shape)
    image = (image / max(image.max(), 1)) ** np.exp(rng.normal(0, 0.25))
    if image.shape[-1] == 3:
        image = image @ (np.eye(3) + rng.normal(0, 0.12, (3, 3)))
    image = image + rng.normal(0, rng.uniform(0, 0.15) * image.std(), image.shape)
    return image, resized(labels[box], shape, Image.Resampling.NEAREST)[..., 0]


def example(rng, sets):
    """Make one image with its targets, as (7, height, width)."""
    image, labels = real_example(rng, sets) if rng.random() < REAL_SHARE else generate(rng)
    both = np.concatenate([scaled(image, local=rng.random() < 0.4), targets(labels)], -1)
    return np.moveaxis(both, -1, 0).astype(np.float16)


def crop(rng, pool, side):
    """Cut a square from an image of the pool, and turn, flip and rescale it at random."""
    source = pool[rng.integers(len(pool))]
    for _ in range(2):
        y, x = rng.integers(np.array(source.shape[1:]) - side + 1)
        square = source[:, y : y + side, x : x + side].astype(np.float32)
        if square[3].mean() > 0.05:
            break
    square = np.rot90(square, rng.integers(4), (1, 2))[:, :: rng.choice([-1, 1])]
    square[:3] = square[:3] * np.exp(rng.normal(0, 0.2)) + rng.normal(0, 0.12)
    return square


def train(data, output, seed, steps, minutes):
    """Run AdamW through one cycle, keeping a running average of the weights."""
    torch.manual_seed(seed)
    network = UNet().to(memory_format=torch.channels_last)
    average = copy.deepcopy(network)
    optimiser = torch.optim.AdamW(
        network.parameters(), RATE, (0.9, 0.98), weight_decay=0.04, fused=True
    )
    parts = {"network": network, "average": average, "optimiser": optimiser}
    checkpoint, first_step, done = output / "checkpoint.pt", 0, 0.0
    if checkpoint.exists():
        state = torch.load(checkpoint)
        first_step, done = state["step"], state["done"]
        for name, part in parts.items():
            part.load_state_dict(state[name])
    started, done_before, losses = time.monotonic(), done, []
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
        optimiser.param_groups[0]["lr"] = RATE * min(step / 200, 1, (1 - done) / 0.75)
        if done >= LAST_PHASE and network.training:
            # Fixed statistics make gradients larger, so their running sizes start afresh.
            network.eval()
            optimiser.state.clear()
        if not network.training:
            optimiser.param_groups[0]["lr"] *= 0.4
        inputs = batch[:, :3].contiguous(memory_format=torch.channels_last)
        error = loss(network(inputs), batch[:, 3:])
        optimiser.zero_grad()
        error.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        losses.append(error.item())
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
            print(f"step {step}, {done:.1%} done, loss {np.mean(losses[-500:]):.4f}", flush=True)
        if done >= 1:
            return


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Train the object network.")
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=40_000)
    parser.add_argument("--minutes", type=float, help="end after this long, in place of --steps")
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    train(**vars(arguments))
