"""Generated micrographs with their labels. Run it to draw a contact sheet.

python -m training.generator SHEET.png [--seed 0]
"""

import argparse
import io
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.ndimage import gaussian_filter

from napari_nearsets.probes.unet.targets import depths

from .shapes import SHAPES, generate_labels, log_uniform, pick, smooth_noise, warped

SIDE = 160


def draw_radius(rng):
    """Draw a typical inscribed radius: mostly near 6.5 pixels, at times far from it."""
    return log_uniform(rng, 4, 10) if rng.random() < 0.75 else log_uniform(rng, 2, 26)


@dataclass
class Field:
    """Objects, and the parts from which their looks are mixed."""

    rng: np.random.Generator
    labels: np.ndarray
    radius: float

    def __post_init__(self):
        self.side = len(self.labels)
        self.depth, radii = depths(self.labels)
        self.radii = radii[self.labels]
        self.mask = (self.labels > 0).astype(np.float32)
        self.relative = self.depth / self.radii

    def noise(self, low, high):
        """Noise that is smooth over between `low` and `high` radii."""
        sigma = max(0.5, log_uniform(self.rng, low, high) * self.radius)
        return smooth_noise(self.rng, self.side, sigma)

    def sometimes(self, probability, low, high):
        """A number between `low` and `high` with some probability, and otherwise 0."""
        return self.rng.uniform(low, high) * (self.rng.random() < probability)

    def per_object(self, spread):
        """A factor near 1 that differs from object to object."""
        factors = np.exp(self.rng.normal(0, spread, self.labels.max() + 1))
        return factors.astype(np.float32)[self.labels]

    def dome(self):
        return np.sqrt(self.relative * (2 - self.relative))

    def body(self):
        """A flat or domed fill, with texture."""
        profile = self.relative ** self.rng.uniform(0, 0.7) * self.mask
        texture = np.exp(self.rng.uniform(0, 0.35) * self.noise(0.08, 0.5))
        return profile * texture * self.per_object(self.rng.uniform(0.05, 0.45))

    def border(self):
        """A line just within each outline, which may be patchy."""
        width = max(0.9, self.rng.uniform(0.08, 0.3) * self.radius)
        patches = np.exp(self.rng.uniform(0, 0.6) * self.noise(0.3, 1.5))
        return np.exp(-((self.depth / width) ** 2)) * self.mask * patches

    def from_centre(self, wander):
        """The distance, in radii, from a point that is near each object's deepest."""
        height = (self.relative + wander * self.noise(0.5, 1)).ravel()
        order, peaks = np.argsort(height), np.zeros(self.labels.max() + 1, int)
        peaks[self.labels.ravel()[order]] = order
        y, x = np.indices(self.labels.shape) - np.divmod(peaks[self.labels], self.side)
        stretch, shear = self.per_object(0.15), self.per_object(0.2) - 1
        return np.hypot(y * stretch + shear * x, x / stretch) / self.radii

    @cached_property
    def from_nucleus(self):
        return self.from_centre(0.12)

    def nuclei(self):
        """One body in each object, which is an oval or follows the object's outline."""
        if self.rng.random() < 0.7:
            level = self.rng.uniform(0.4, 0.85) * self.per_object(0.12) - self.from_nucleus
            level = np.minimum(level, self.relative - 0.1)
        else:
            level = self.relative + 0.1 * self.noise(0.5, 1) - self.rng.uniform(0.4, 0.65)
        return (level * 12).clip(0, 1) * self.mask * self.per_object(0.25)

    def vacuoles(self):
        """A round body off the centre of some objects."""
        level = self.rng.uniform(0.2, 0.5) * self.per_object(0.5) - self.from_centre(0.4)
        return (12 * np.minimum(level, self.relative - 0.2)).clip(0, 1) * self.mask

    def cytoplasm(self):
        """A textured fill that thins out away from the nucleus, and hardly dips between cells."""
        rng = self.rng
        thin = rng.uniform(0.1, 0.6)
        profile = thin + (1 - thin) * np.exp(-((self.from_nucleus / rng.uniform(0.7, 1.6)) ** 2))
        texture = rng.uniform(0, 0.25) * self.noise(0.08, 0.3)
        texture += rng.uniform(0, 0.3) * (
            self.fibres() if rng.random() < 0.4 else self.noise(0.3, 1)
        )
        seam = 1 + rng.uniform(-0.4, 0.5) * self.border()
        return self.mask * profile * np.exp(texture) * seam.clip(0) * self.per_object(0.3)

    def specks(self, share):
        """Dots that are much smaller than the objects."""
        dots = (self.rng.random(self.labels.shape) < share * 6 / self.radius**2).astype(np.float32)
        sigma = max(0.5, self.rng.uniform(0.06, 0.16) * self.radius)
        return gaussian_filter(dots, sigma) * 6 * sigma**2

    def fibres(self):
        """Wavy streaks, as of collagen or scratches."""
        width = max(0.6, self.rng.uniform(0.08, 0.5) * self.radius)
        sigma = self.rng.permutation([width, width * self.rng.uniform(3, 10)])
        streaks = smooth_noise(self.rng, self.side, sigma)
        return warped(self.rng, streaks, 5 * self.radius, 1.5 * self.radius, order=1)

    def slope(self, height):
        """The slope of a relief in a random direction."""
        angle, (dy, dx) = self.rng.uniform(0, 2 * np.pi), np.gradient(height)
        return dy * np.sin(angle) + dx * np.cos(angle)

    def clutter(self):
        """Texture, dust and scratches of the background."""
        clutter = self.sometimes(0.6, 0, 0.12) * self.noise(0.1, 3)
        if self.rng.random() < 0.3:
            clutter += self.specks(log_uniform(self.rng, 0.001, 0.02)) * self.rng.normal(0, 0.7)
        if self.rng.random() < 0.15:
            clutter += (self.fibres() - self.rng.uniform(0, 2)).clip(0) * self.rng.normal(0, 0.25)
        return clutter


def fluorescence(field):
    """Bright bodies or membranes on a dark background, with haze."""
    fill = field.body() if field.rng.random() < 0.75 else field.cytoplasm()
    image = fill * (1 - field.sometimes(0.15, 0.5, 1))
    image *= 1 - field.vacuoles() * field.sometimes(0.2, 0.3, 0.9)
    image += field.border() * (field.sometimes(0.3, 0.2, 1.2) + (image.max() < 0.7))
    image *= 1 + field.nuclei() * field.sometimes(0.25, -0.8, 1)
    image += field.specks(0.06) * field.mask * field.sometimes(0.35, -0.5, 1.5)
    image += gaussian_filter(image, field.radius) * field.sometimes(0.5, 0, 1)
    return image + 0.5 * field.clutter()


def membranes(field):
    """Lines between cells, which may be faint in places, round vesicles and other contents."""
    rng = field.rng
    lines = field.border() * np.exp(rng.uniform(0, 0.4) * field.noise(0.1, 0.4))
    inner = field.per_object(0.5) * field.sometimes(0.6, 0, 0.4)
    inner = inner * np.exp(rng.uniform(0, 0.5) * field.noise(0.08, 0.5))
    inner += field.specks(0.05) * field.sometimes(0.5, 0, 1.5)
    inner += field.vacuoles() * field.sometimes(0.25, -0.2, 0.7)
    inner *= 1 - field.nuclei().clip(0, 1) * field.sometimes(0.3, 0.3, 1)
    outside = (1 - field.mask) * field.sometimes(0.3, 0, 0.9)
    return lines + field.mask * inner + outside + 0.5 * field.clutter()


def channels(field):
    """Cytoplasm or membranes in one channel, nuclei in another, and at times a third stain."""
    nuclei = field.nuclei() * np.exp(0.15 * field.noise(0.1, 0.3))
    cells = pick(field.rng, {fluorescence: 3, Field.cytoplasm: 5, membranes: 2})(field)
    cells = cells * (1 - field.sometimes(0.5, 0, 0.7) * nuclei.clip(0, 1))
    third = field.specks(0.05) * field.mask if field.rng.random() < 0.5 else fluorescence(field)
    stains = np.stack([cells, nuclei, third * field.sometimes(0.35, 0.2, 1)], -1)
    return stains[..., field.rng.permutation(3)]


def phase(field):
    """Dark bodies with a bright halo, as bacteria and round cells have in phase contrast."""
    rng = field.rng
    body = gaussian_filter(field.mask * field.relative ** rng.uniform(0.1, 0.6), 0.6)
    body *= 1 - field.sometimes(0.3, 0.3, 1.3) * field.vacuoles()
    halo = gaussian_filter(field.mask, rng.uniform(0.7, 3) * field.radius)
    return rng.uniform(0, 0.9) * halo * (1 - field.sometimes(0.5, 0.5, 1) * field.mask) - body


def flat_cells(field):
    """Spread cells in phase contrast or relief, with faint edges and grainy middles."""
    rng, nuclei = field.rng, field.nuclei().clip(0, 1)
    middle = np.exp(-((field.from_nucleus / rng.uniform(0.7, 1.8)) ** 2)) * field.mask
    thickness = field.per_object(rng.uniform(0.2, 0.7))
    height = field.mask * rng.uniform(0.15, 0.7) + field.dome() * rng.uniform(0, 0.8)
    height += middle * rng.uniform(0, 1) + field.border() * rng.uniform(-0.7, 0.3)
    height *= thickness
    grain = field.noise(0.05, 0.16) * np.exp(0.4 * field.noise(0.3, 1)) * field.per_object(0.4)
    grain *= (0.2 * field.mask + middle) * (1 - rng.uniform(0, 0.8) * nuclei)
    height += grain * rng.uniform(0.1, 0.6) + field.specks(0.08) * nuclei * rng.uniform(0, 2)
    height -= nuclei * field.sometimes(0.5, 0, 0.4)
    if rng.random() < 0.2:
        return field.slope(gaussian_filter(height, 0.7)) * 2 + 0.4 * field.clutter()
    image = gaussian_filter(height, max(1, rng.uniform(0.12, 0.6) * field.radius)) - height
    # The thickest cells shift the phase so far that they turn bright.
    image += (thickness - 1.8).clip(0, 1) * field.dome() * field.sometimes(0.5, 0, 2.5)
    return image + 0.4 * field.clutter()


def bright_field(field):
    """Rings of defocus, walls or the relief of differential interference contrast."""
    rng = field.rng
    outside = ndimage.distance_transform_edt(field.labels == 0)
    signed = (field.depth - outside) / max(1, rng.uniform(0.1, 0.3) * field.radius)
    rings = np.cos(signed * rng.uniform(0.8, 2) + rng.uniform(0, 7)) * np.exp(-(signed**2) / 4)
    inner = field.mask * (field.noise(0.08, 0.4) * rng.uniform(0, 0.25) + rng.normal(0, 0.2))
    inner += field.nuclei() * field.sometimes(0.25, -0.4, 0.4)
    inner += field.vacuoles() * field.sometimes(0.4, -0.6, 0.6)
    inner += field.specks(0.05) * field.mask * field.sometimes(0.3, -1.5, 1)
    style = rng.random()
    if style < 0.35:
        image = rings * np.exp(0.25 * field.noise(0.5, 2)) + inner
    elif style < 0.7:
        image = inner - field.border() * rng.uniform(1, 2)
    else:
        image = field.slope(gaussian_filter(field.dome() + 0.6 * inner, 0.8)) * 3
    return image + field.clutter()


def solids(field):
    """Lit grains and particles, or their shadows in a transmission micrograph."""
    rng, dome = field.rng, field.dome()
    if rng.random() < 0.3:
        return -field.body() * (1 + field.sometimes(0.4, 0, 1) * dome) + 1.5 * field.clutter()
    light = field.slope(gaussian_filter(dome * field.radii, 0.7)).clip(-2, 2) * rng.uniform(0, 0.35)
    surface = 1 + light + (1 - dome) * rng.uniform(-0.7, 0.9)
    surface += field.noise(0.05, 0.4) * rng.uniform(0, 0.15)
    shadow = np.roll(
        gaussian_filter(field.mask, 0.3 * field.radius), rng.integers(-3, 4, 2), (0, 1)
    )
    ground = rng.uniform(0, 0.9) * np.exp(rng.uniform(0, 0.35) * field.noise(0.05, 0.3))
    ground *= 1 - rng.uniform(0, 0.9) * shadow
    image = np.where(field.labels > 0, surface * field.per_object(rng.uniform(0.05, 0.3)), ground)
    if rng.random() < 0.6:
        return image
    spread = rng.uniform(0.03, 0.2)
    return image[..., None] * np.stack([field.per_object(spread) for _ in range(3)], -1)


def sheaths(field):
    """Objects within thick walls that are no part of them, as axons are within myelin."""
    rng = field.rng
    wall = field.mask * (field.relative < rng.uniform(0.25, 0.45))
    texture = field.noise(0.06, 0.3) * rng.uniform(0.03, 0.2)
    image = wall * (1 - 0.5 * (field.depth < 1)) * field.per_object(0.15) + texture
    field.labels = field.labels * (wall == 0)
    return (image + (1 - field.mask) * rng.uniform(0, 0.5)) * rng.choice([-1, 1])


def tissue(field):
    """Nuclei in haematoxylin among eosin's fibres, cytoplasm and gaps, by Beer and Lambert."""
    rng = field.rng
    hollow = (field.per_object(0.7) * rng.uniform(0, 0.6)).clip(0, 0.85)
    chromatin = np.exp(rng.uniform(0.1, 0.4) * field.noise(0.06, 0.22))
    nuclei = field.mask * (1 - hollow) * chromatin + hollow * field.border() * rng.uniform(0.5, 1.2)
    nuclei += field.specks(0.04) * field.mask * rng.uniform(0, 1.2)
    nuclei *= field.per_object(0.25) * rng.uniform(0.7, 1.8)
    blend = (field.noise(3, 8) + 0.5).clip(0, 1)
    texture = blend * field.fibres() + (1 - blend) * field.noise(0.1, 0.6)
    stroma = np.exp(rng.uniform(0.1, 0.5) * texture + 0.25 * field.noise(1, 4))
    gaps = field.noise(0.4, 3) + 0.5 * texture - rng.uniform(0.2, 2.2)
    stroma *= (-3 * gaps).clip(0, 1) * rng.uniform(0.15, 1.2)
    near = gaussian_filter(field.mask, rng.uniform(0.3, 1) * field.radius)
    stroma = (stroma * (1 - field.sometimes(0.3, 0.5, 1.6) * near)).clip(0)
    haematoxylin = nuclei + (1 - field.mask) * (rng.uniform(0, 0.6) * stroma + 0.25 * near)
    blood = (4 * (field.noise(0.35, 0.6) - 1.8)).clip(0, 1) * field.sometimes(0.25, 0.4, 1.2)
    eosin = (stroma + blood) * (1 - field.mask) + field.mask * rng.uniform(0, 0.9) * stroma.mean()
    first = np.array([0.65, 0.75, 0.3]) + rng.normal(0, 0.09, 3)
    second = np.array([0.12, 0.9, 0.3]) + rng.normal(0, (0.07, 0.1, 0.14))
    if rng.random() < 0.12:
        brown = (field.per_object(1) > 1)[..., None] * field.mask[..., None]
        first, second = first + brown * (np.array([0.3, 0.6, 0.85]) - first), first * 0.5
    return np.exp(-1.2 * (haematoxylin[..., None] * first + eosin[..., None] * second))


def mixture(field):
    """Any blend of the parts, of either sign, for the kinds of image that no other look covers."""
    rng = field.rng
    parts = [field.body(), field.border(), field.nuclei() * 0.5, field.slope(field.dome()) * 2]
    parts.append(field.mask * field.noise(0.06, 0.3) * 0.35)
    weights = rng.normal(0, 0.5, 5) * (rng.random(5) < 0.6)
    weights[rng.integers(2)] = rng.choice([-1, 1])
    if rng.random() < 0.4:
        weights = weights[:, None] * (1 + rng.normal(0, 0.5, (5, 3)))
        return np.stack(parts, -1) @ weights + field.clutter()[..., None]
    return np.stack(parts, -1) @ weights + field.clutter()


LOOKS = {
    fluorescence: 0.16,
    membranes: 0.07,
    channels: 0.11,
    phase: 0.06,
    flat_cells: 0.13,
    bright_field: 0.13,
    solids: 0.09,
    sheaths: 0.02,
    tissue: 0.13,
    mixture: 0.1,
}
_SHAPES_OF = {
    tissue: {"ellipse": 6, "lobed": 2, "spindle": 1, "round": 1},
    solids: {"round": 4, "angular": 4, "ellipse": 2, "lobed": 1, "rod": 1},
    sheaths: {"ellipse": 1, "lobed": 1, "sheet": 1},
    membranes: SHAPES | {"sheet": 1.5},
    channels: SHAPES | {"rod": 0, "lobed": 0.3, "branched": 0.2},
    phase: SHAPES | {"rod": 0.8},
    flat_cells: {"branched": 4, "lobed": 3, "spindle": 2, "sheet": 2, "angular": 1, "ellipse": 1},
}


def generate(rng, side=SIDE):
    """Make an image of shape (side, side, 1 or 3) with values of about 0 to 1, and its labels."""
    look, radius = pick(rng, LOOKS), draw_radius(rng)
    if rng.random() < 0.06:
        field = Field(rng, np.zeros((side, side), np.int32), radius)
        image = 0.5 + field.clutter()[..., None] * field.sometimes(0.4, 0, 0.3)
        return photographed(field, image.repeat(rng.choice([1, 3]), -1), 0.1)
    shape = pick(rng, _SHAPES_OF.get(look, SHAPES))
    radius *= {"rod": 0.8}.get(shape, 1) * {sheaths: 1.4, flat_cells: 1.15}.get(look, 1)
    field = Field(rng, generate_labels(rng, side, radius, shape), radius)
    image = np.atleast_3d(look(field))
    if shape == "sheet" and look in (fluorescence, bright_field, mixture):
        # Cells of a sheet need a line between them, or nobody could tell them apart.
        image = image * (1 - field.sometimes(0.7, 0.2, 0.6) * field.border()[..., None])
    if look is membranes and rng.random() < 0.35:
        image = -image
    if look is tissue and rng.random() < 0.1:
        image = image.mean(-1, keepdims=True)
    low, high = np.percentile(image[::2, ::2], (0.5, 99.8))
    image = (image - low) / max(high - low, 0.2)
    if look in (fluorescence, channels) and field.labels.any() and rng.random() < 0.15:
        brightest = field.labels == rng.choice(field.labels[field.labels > 0])
        image = image * (1 + log_uniform(rng, 2, 15) * brightest[..., None])
    elif look is fluorescence and rng.random() < 0.15:
        image = np.exp(-image * rng.uniform(0.5, 2, 3))
    elif image.shape[-1] == 1 and rng.random() < 0.06:
        image = image * rng.permutation([1, rng.random(), 0])
    return photographed(field, image, {tissue: 0.4, phase: 0.5, flat_cells: 0.25}.get(look, 1))


def photographed(field, image, noisiness):
    """Add what a microscope and a file add: blur, uneven light, noise, JPEG and padding."""
    rng, side, labels = field.rng, field.side, field.labels
    blur = np.clip(log_uniform(rng, 0.04, 0.22) * field.radius * noisiness**0.3, 0.4, 3)
    # A section across the planes of a volume is more blurred along one axis.
    along = blur + field.sometimes(0.1, 0.1, 0.25) * field.radius
    image = gaussian_filter(image.astype(np.float32), (along, blur, 0))
    y, x = np.indices((side, side)) / side - rng.uniform(0, 1, (2, 1, 1))
    bell = np.exp(-(y**2 + x**2) / log_uniform(rng, 0.05, 1))[..., None]
    image = image * (1 - field.sometimes(0.3, 0, 0.7) * (1 - bell))
    image = image + bell * field.sometimes(0.15, -0.5, 2.5)
    noise = rng.standard_normal(image.shape, np.float32)
    if rng.random() < (0.3 if labels.any() else 0.5):
        sigma = rng.uniform(0.5, 1.2 if labels.any() else 3)
        noise = gaussian_filter(noise, (sigma, sigma, 0)) * 2 * sigma
    shot = np.sqrt(0.3 + field.sometimes(0.5, 0, 1.5) * image.clip(0))
    image = image + noise * shot * log_uniform(rng, 0.01, 0.25) * noisiness
    if rng.random() < (0.15 if labels.any() else 0.5):
        image = _compressed(rng, image, log_uniform(rng, 40, 200))
    if rng.random() < 0.06:
        rows, columns = np.indices((side, side)) / side
        padding = (rows > rng.uniform(0.55, 0.95)) | (columns > rng.uniform(0.6, 1.4))
        value = image.min() - log_uniform(rng, 0.1, 10) if rng.random() < 0.8 else image.max()
        image, labels = np.where(padding[..., None], value, image), labels * ~padding
    return image.astype(np.float32), labels


def _compressed(rng, image, levels):
    low, file = image.min(), io.BytesIO()
    gain = min(levels, 255 / (np.ptp(image) + 1e-6))
    pixels = ((image - low) * gain).round().astype(np.uint8).squeeze()
    Image.fromarray(pixels).save(file, "JPEG", quality=int(rng.integers(35, 95)))
    return np.atleast_3d(np.asarray(Image.open(file))) / gain + low


def contact_sheet(rng, rows=7, columns=10):
    """Draw generated images in a grid, with outlines on the lower quarter of each."""
    tiles = []
    for _ in range(rows * columns):
        image, labels = generate(rng)
        low, high = np.percentile(image, (0.5, 99.5))
        tile = ((image - low) / (high - low + 1e-6)).clip(0, 1) * np.ones(3)
        outline = (depths(labels)[0] < 1) & (labels > 0)
        outline[: 3 * SIDE // 4] = False
        tile[outline] = 1, 1, 0
        tiles.append(np.pad(tile, ((1, 1), (1, 1), (0, 0))))
    sheet = np.vstack([np.hstack(tiles[row::rows]) for row in range(rows)])
    return Image.fromarray((255 * sheet).astype(np.uint8))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Draw a contact sheet of generated images.")
    parser.add_argument("sheet")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    contact_sheet(np.random.default_rng(arguments.seed)).save(arguments.sheet)
