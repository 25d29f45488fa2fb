"""Mechanisms that release MNIST images while hiding the digit: PPAN, and two simple baselines.

Each task function returns points on the trade-off curve between distortion and leakage.
"""

import math
from functools import partial

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits, one_hot

from leaklab.adversarial import training
from leaklab.adversarial.settings import Goal, Release
from leaklab.adversarial.training import (
    BATCH,
    CLASSES,
    Adversary,
    Batch,
    DistortionPenalty,
    Releases,
    Shift,
    dense,
    mlp,
    network_guesses,
    play_round,
    random_rows,
    seeded,
    train,
    up_to,
)
from leaklab.utils.arrays import Array, Output, Progress

NOISE, WIDTH = 20, 1000
"""The paper's number of noise inputs, and the width of its hidden layers."""
DRAWS = 8
"""How often each image is released when leakage is measured, since a release is random."""
_ENOUGH_KNOWN = 32_000
"""A training image is released fewer times, if that gives fresh adversaries this many releases."""


class Images:
    """The digits as tensors, of which the first `training` are for training.

    rows: the row numbers of the images to release when leakage is measured, each several times.
    truth: the digit of each of `rows.held_out`.
    shown: the positions in `rows.held_out` to display: each draw of the first image of each digit.
    """

    def __init__(self, digits: Output) -> None:
        self.pixels = torch.tensor(digits["pixels"]).float().div_(255)
        self.labels = torch.tensor(digits["labels"]).long()
        self.training = int(digits["training"])
        self.mean = self.pixels[: self.training].mean(dim=0).clamp(1e-4, 1 - 1e-4)

        tests = len(self.labels) - self.training
        known_draws = min(DRAWS, math.ceil(_ENOUGH_KNOWN / self.training))
        known = torch.arange(self.training).repeat(known_draws)
        held_out = self.training + torch.arange(tests).repeat(DRAWS)
        self.rows, self.truth = Releases(known, self.labels[known], held_out), self.labels[held_out]
        first = torch.stack([(self.truth == digit).int().argmax() for digit in range(CLASSES)])
        self.shown = first + tests * torch.arange(DRAWS)[:, None]

    def observed(self, sees: str) -> Tensor:
        """The mechanism's input: each image, and its digit too if it `sees` "both"."""
        secret = [one_hot(self.labels, CLASSES)] if sees == "both" else []
        return torch.cat([self.pixels, *secret], dim=1)

    def distortion(self, released: Tensor) -> float:
        """The mean cross-entropy per pixel between the held-out images and their releases."""
        useful = self.pixels[self.rows.held_out]
        return binary_cross_entropy(released.expand_as(useful), useful).item()

    def accuracy(self, guesses: Tensor) -> float:
        """The share of held-out releases whose digit was guessed."""
        return (guesses == self.truth).double().mean().item()

    def evaluate(self, released: Tensor, guesses: dict[str, Tensor]) -> Output:
        """Each adversary's accuracy, the best one's confusion matrix, and some pictures to show."""
        best = max(guesses.values(), key=self.accuracy)
        confusion = torch.bincount(self.truth * CLASSES + best, minlength=CLASSES**2)
        return {
            "adversaries": np.array(list(guesses)),
            "leakages": np.array([self.accuracy(one) for one in guesses.values()]),
            "confusion": confusion.reshape(CLASSES, CLASSES).numpy(),
            "originals": _grey_levels(self.pixels[self.rows.held_out[self.shown[0]]]),
            "pictures": _grey_levels(released[self.shown]),
            "guesses": best[self.shown].numpy(),
        }

    def measure(self, released: Tensor, guesses: dict[str, Tensor]) -> Output:
        """One point of the trade-off curve: what `evaluate` gives, and the distortion."""
        distortion = np.array(self.distortion(released))
        return self.evaluate(released, guesses) | {"distortion": distortion}


def _grey_levels(pixels: Tensor) -> Array:
    return (pixels * 255).round().to(torch.uint8).numpy()


class FreeMechanism(nn.Module):
    """The paper's network, in which every weight trains freely. It tends to ignore its noise."""

    def __init__(self, inputs: int, mean_image: Tensor, rng: Generator) -> None:
        super().__init__()
        widths = inputs + NOISE, WIDTH, WIDTH, len(mean_image)
        self.layers = mlp(*widths, rng=rng, activation=nn.Tanh)
        self.decode = Shift(mean_image.logit())

    def forward(self, observed: Tensor, noise: Tensor) -> Tensor:
        return self.layers(torch.cat([observed, noise], dim=1))


class BottleneckMechanism(nn.Module):
    """`FreeMechanism`'s layers, constrained so that all information passes through a noisy code.

    Twenty units of the first layer each carry one noise value, and the other 980 read the input.
    The second layer's matrix has rank 20: it reads only a code, which is the sum of a projection of
    the 980 units and the 20 noise units. A faint trace of the secret is then lost in the noise,
    which hides it from every adversary and not only from the current one.
    """

    def __init__(self, inputs: int, mean_image: Tensor, rng: Generator) -> None:
        super().__init__()
        self.read = dense(inputs, WIDTH - NOISE, rng)
        self.project = dense(WIDTH - NOISE, NOISE, rng)
        self.decode = nn.Sequential(
            mlp(NOISE, WIDTH, len(mean_image), rng=rng, activation=nn.Tanh),
            Shift(mean_image.logit()),
        )

    def forward(self, observed: Tensor, noise: Tensor) -> Tensor:
        """Return the noisy bottleneck code, which `decode` turns into the release's logits."""
        return self.project(self.read(observed).tanh()) + noise.tanh()


def learn_digits(digits: Output, settings: Release, goal: Goal, progress: Progress) -> Output:
    """Train a PPAN mechanism with the "free" or the "bottleneck" wiring, and measure it."""
    rng, images, bottleneck = seeded(settings.seed), Images(digits), goal.wiring == "bottleneck"
    observed = images.observed(goal.sees)
    observed -= observed[: images.training].mean(dim=0)
    kind = BottleneckMechanism if bottleneck else FreeMechanism
    mechanism = kind(observed.shape[1], images.mean, rng)

    def encode(rows: Tensor) -> Tensor:
        return mechanism(observed[rows], 2 * torch.rand(len(rows), NOISE, generator=rng) - 1)

    def release(code: Tensor) -> Tensor:
        return mechanism.decode(code).sigmoid()

    def draw() -> Batch:
        rows = random_rows(images.training, BATCH, rng)
        code = encode(rows)
        return Batch(
            code,
            images.labels[rows],
            lambda: binary_cross_entropy_with_logits(mechanism.decode(code), images.pixels[rows]),
        )

    steps = 1 if bottleneck else settings.adversary_steps
    adversaries = [Adversary(_wide_network(images, rng), rate=5e-4, steps=steps, view=release)]
    if bottleneck:
        # Any leak must pass through the bottleneck code, so a small, fast adversary reads that too.
        small = training.small_network(NOISE, rng)
        adversaries.append(Adversary(small, rate=3e-3, steps=settings.adversary_steps))
    penalty = DistortionPenalty(goal.weight, goal.budget, scale=images.distortion(images.mean))
    next_loss = partial(play_round, draw, adversaries, penalty, settings.loss)
    train(mechanism, next_loss, settings.training_steps, 1e-3, up_to(0.8, progress))

    progress(0.8, "training fresh adversaries")
    codes = images.rows.map(encode)
    releases = codes.map(release)
    guesses = fresh_guesses(releases, images, rng, settings.fresh_steps)
    if bottleneck:
        guesses["network on the code"] = network_guesses(codes, rng, settings.fresh_steps)
    with torch.no_grad():
        co_trained = adversaries[0].network(releases.held_out).argmax(dim=1)
    return images.measure(releases.held_out, guesses) | {
        "weight": np.array(penalty.weight),
        "co_trained": np.array(images.accuracy(co_trained)),
    }


def add_noise(
    digits: Output, deviation: float, fresh_steps: int, seed: int, progress: Progress
) -> Output:
    """Measure a baseline that adds Gaussian noise to each pixel, then rescales to distort least.

    Without the rescaling, one confidently wrong pixel would make the cross-entropy unbounded.
    """
    rng, images = seeded(seed), Images(digits)
    scale, shift = rescale = nn.ParameterList([torch.zeros_like(images.mean), images.mean.logit()])

    def logits(rows: Tensor) -> Tensor:
        noise = torch.randn(len(rows), len(images.mean), generator=rng)
        return scale * (images.pixels[rows] + deviation * noise) + shift

    def next_loss() -> Tensor:
        rows = random_rows(images.training, BATCH, rng)
        return binary_cross_entropy_with_logits(logits(rows), images.pixels[rows])

    train(rescale, next_loss, fresh_steps, 0.1)
    progress(0.1, "training fresh adversaries")
    releases = images.rows.map(lambda rows: logits(rows).sigmoid())
    return images.measure(releases.held_out, fresh_guesses(releases, images, rng, fresh_steps))


def copy_or_mean(
    digits: Output, shares: list[float], fresh_steps: int, seed: int, progress: Progress
) -> Output:
    """Measure a baseline that releases the true image with some probability, else the mean image.

    The two cases are easy to tell apart, so the best adversary classifies the true images and
    guesses the commonest digit for the rest. One set of adversaries therefore serves every
    probability in `shares`, and the figures are exact expectations over the random choice. Each
    output array has a first axis for `shares`.
    """
    rng, images = seeded(seed), Images(digits)
    progress(0, "training fresh adversaries")
    releases = images.rows.map(lambda rows: images.pixels[rows])
    guesses = fresh_guesses(releases, images, rng, fresh_steps)
    copy = images.measure(releases.held_out, guesses)
    commonest = images.labels[: images.training].mode().values.expand_as(images.truth)
    mean_images = images.mean.expand_as(releases.held_out)
    mean = images.measure(mean_images, dict.fromkeys(guesses, commonest))
    coins = torch.rand(images.shown.shape, generator=rng).numpy()

    points = []
    for share in shares:
        point = dict(copy)
        for name in ("distortion", "leakages", "confusion"):
            point[name] = share * copy[name] + (1 - share) * mean[name]
        point["pictures"] = np.where(coins[..., None] < share, copy["pictures"], mean["pictures"])
        point["guesses"] = np.where(coins < share, copy["guesses"], mean["guesses"])
        points.append(point)
    return {name: np.stack([point[name] for point in points]) for name in copy}


def fresh_guesses(
    releases: Releases, images: Images, rng: Generator, steps: int
) -> dict[str, Tensor]:
    """Train three fresh adversaries, and return each one's guesses for the held-out releases."""
    wide = _wide_network(images, rng)
    logits = training.fit_predict(wide, releases, rng, steps=steps, rate=2e-3)
    return {
        "wide network": logits.argmax(dim=1),
        "whitened network": network_guesses(releases.components(64, whiten=True), rng, steps),
        "nearest neighbours": training.neighbour_guesses(releases.components(32, whiten=False)),
    }


def _wide_network(images: Images, rng: Generator) -> nn.Module:
    """The paper's adversary, which reads an image."""
    layers = mlp(len(images.mean), WIDTH, WIDTH, CLASSES, rng=rng, activation=nn.Tanh)
    return nn.Sequential(Shift(-images.mean), layers)
