"""Mechanisms that release MNIST images while hiding the digit: PPAN, and two simple baselines.

Each task function returns points on the trade-off curve between distortion and leakage.
"""

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

from leaklab.adversarial import fresh_adversaries
from leaklab.adversarial.fresh_adversaries import BATCH, CLASSES, Releases
from leaklab.adversarial.networks import (
    NOISE,
    WIDTH,
    BottleneckMechanism,
    FreeMechanism,
    Images,
    Shift,
    mlp,
    pick,
    seeded,
)
from leaklab.adversarial.trainer import Adversary, Batch, Weighted, objective, part, train
from leaklab.utils.arrays import Output, Progress


def learn_digits(
    *,
    digits: Output,
    sees: str,
    weight: float | None,
    budget: float | None,
    wiring: str,
    loss: str,
    steps: int,
    adversary_steps: int,
    fresh_steps: int,
    seed: int,
    progress: Progress,
) -> Output:
    """Train one PPAN mechanism on the digits, and measure its distortion and leakage.

    `wiring` chooses the network: "free" for the paper's, or "bottleneck" for a noisy bottleneck.
    """
    rng, images = seeded(seed), Images(digits)
    observed = images.observed(sees)
    kind = BottleneckMechanism if wiring == "bottleneck" else FreeMechanism
    mechanism = kind(observed[: images.training].mean(dim=0), images.mean, rng)

    def encode(rows: Tensor) -> Tensor:
        return mechanism(observed[rows], 2 * torch.rand(len(rows), NOISE, generator=rng) - 1)

    def release(code: Tensor) -> Tensor:
        return mechanism.decode(code).sigmoid()

    def draw() -> Batch:
        rows = pick(images.training, BATCH, rng)
        code = encode(rows)
        return Batch(
            code,
            images.labels[rows],
            lambda: binary_cross_entropy_with_logits(mechanism.decode(code), images.pixels[rows]),
        )

    outsider = Adversary(_wide_network(images, rng), rate=5e-4, steps=adversary_steps, view=release)
    adversaries = [outsider]
    if wiring == "bottleneck":
        # Any leak must pass through the bottleneck code, so a small, fast adversary reads that too.
        outsider.steps = 1
        insider = fresh_adversaries.small_network(NOISE, rng)
        adversaries.append(Adversary(insider, rate=3e-3, steps=adversary_steps))
    goal = objective(weight, budget, scale=distortion(images.mean, images))
    watch = part(progress, 0, 0.8)
    train(mechanism, draw, adversaries, goal, steps=steps, rate=1e-3, loss=loss, progress=watch)

    progress(0.8, "training fresh adversaries")
    codes = row_numbers(images).through(encode)
    releases = codes.through(release)
    guesses = fresh_guesses(releases, images, rng, fresh_steps)
    if wiring == "bottleneck":
        guesses["network on the code"] = fresh_adversaries.network_guesses(
            codes, rng, 3 * fresh_steps
        )
    with torch.no_grad():
        co_trained = outsider.network(releases.held_out).argmax(dim=1)
    return measure(releases.held_out, guesses, images) | {
        "weight": np.array(goal.weight),
        "co_trained": np.array(fresh_adversaries.accuracy(co_trained, images.truth)),
    }


def add_noise(
    *, digits: Output, deviation: float, fresh_steps: int, seed: int, progress: Progress
) -> Output:
    """Measure a baseline that adds Gaussian noise to each pixel, then rescales to distort least.

    Without the rescaling, one confidently wrong pixel would make the cross-entropy unbounded.
    """
    rng, images = seeded(seed), Images(digits)
    rescale = nn.ParameterList([torch.zeros_like(images.mean), images.mean.logit()])

    def logits(rows: Tensor) -> Tensor:
        noise = torch.randn(len(rows), len(images.mean), generator=rng)
        return rescale[0] * (images.pixels[rows] + deviation * noise) + rescale[1]

    def draw() -> Batch:
        rows = pick(images.training, BATCH, rng)
        output, useful = logits(rows), images.pixels[rows]
        return Batch(
            output, images.labels[rows], lambda: binary_cross_entropy_with_logits(output, useful)
        )

    train(rescale, draw, [], Weighted(1), steps=fresh_steps, rate=0.1)
    progress(0.1, "training fresh adversaries")
    releases = row_numbers(images).through(lambda rows: logits(rows).sigmoid())
    return measure(releases.held_out, fresh_guesses(releases, images, rng, fresh_steps), images)


def copy_or_mean(
    *, digits: Output, shares: list[float], fresh_steps: int, seed: int, progress: Progress
) -> Output:
    """Measure a baseline that releases the true image with some probability, else the mean image.

    The two cases are easy to tell apart, so the best adversary classifies the true images and
    guesses the commonest digit for the rest. One set of adversaries therefore serves every
    probability in `shares`, and the figures are exact expectations over the random choice. Each
    output array has a first axis for `shares`.
    """
    rng, images = seeded(seed), Images(digits)
    progress(0, "training fresh adversaries")
    releases = row_numbers(images).through(lambda rows: images.pixels[rows])
    guesses = fresh_guesses(releases, images, rng, fresh_steps)
    commonest = images.labels[: images.training].mode().values.expand_as(images.truth)
    copy = measure(releases.held_out, guesses, images)
    mean = measure(
        images.mean.expand_as(releases.held_out), dict.fromkeys(guesses, commonest), images
    )
    coins = torch.rand(images.shown.shape, generator=rng).numpy()
    points = [
        copy
        | {
            name: share * copy[name] + (1 - share) * mean[name]
            for name in ("distortion", "leakages", "confusion")
        }
        | {
            "pictures": np.where(coins[..., None] < share, copy["pictures"], mean["pictures"]),
            "guesses": np.where(coins < share, copy["guesses"], mean["guesses"]),
        }
        for share in shares
    ]
    return {name: np.stack([point[name] for point in points]) for name in copy}


def _wide_network(images: Images, rng: Generator) -> nn.Module:
    layers = mlp(len(images.mean), WIDTH, WIDTH, CLASSES, rng=rng, activation=nn.Tanh)
    return nn.Sequential(Shift(-images.mean), layers)


def row_numbers(images: Images) -> Releases:
    """The images to release when leakage is measured, by their row numbers."""
    return Releases(images.known, images.labels[images.known], images.held_out)


def fresh_guesses(
    releases: Releases, images: Images, rng: Generator, steps: int
) -> dict[str, Tensor]:
    """Train three fresh adversaries, and return each one's guesses for the held-out releases."""
    wide = fresh_adversaries.fit(_wide_network(images, rng), releases, rng, steps=steps, rate=2e-3)
    return {
        "wide network": wide.argmax(dim=1),
        "whitened network": fresh_adversaries.network_guesses(
            releases.components(64, whiten=True), rng, 3 * steps
        ),
        "nearest neighbours": fresh_adversaries.neighbour_guesses(
            releases.components(32, whiten=False)
        ),
    }


def distortion(releases: Tensor, images: Images) -> float:
    """The mean cross-entropy per pixel between the held-out images and their releases."""
    useful = images.pixels[images.held_out]
    return binary_cross_entropy(releases.expand_as(useful), useful).item()


def measure(releases: Tensor, guesses: dict[str, Tensor], images: Images) -> Output:
    """A point's output: its distortion, each adversary's accuracy, and some pictures."""
    scores, best = fresh_adversaries.evaluate(guesses, images.truth)
    mean = np.array(distortion(releases, images))
    return scores | images.pictures(releases, best) | {"distortion": mean}
