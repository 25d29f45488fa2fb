"""Mechanisms that release one of a few learned images, or now and then the true image.

A network's output keeps faint traces of the digit. An image from a codebook cannot, because the
same few images are released for everyone, so the best adversary is a table of counts.
"""

from functools import partial

import numpy as np
import torch
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from torch import Generator, Tensor, nn
from torch.nn.functional import binary_cross_entropy, one_hot

from leaklab.adversarial.digits import Images, fresh_guesses
from leaklab.adversarial.settings import Goal, Release
from leaklab.adversarial.training import (
    CLASSES,
    Adversary,
    Batch,
    DistortionPenalty,
    Releases,
    Shift,
    mlp,
    play_round,
    random_rows,
    seeded,
    train,
    up_to,
)
from leaklab.utils.arrays import Output, Progress

SIZE = 40
"""The number of images in a codebook. Choice number `SIZE` stands for the true image."""
_TEMPERATURE = 0.003
_MAX_FITTED = 10_000  # The classifier's time grows with the square of its training images.
_ROUNDS, _STEPS_PER_ROUND, _SINKHORN_STEPS = 4, 15, 10


def guess_digits(digits: Output, progress: Progress) -> Output:
    """Predict each image's digit with a classifier that was not trained on that image."""
    pixels, fitted = digits["pixels"] / 255, min(int(digits["training"]), _MAX_FITTED)
    known, labels = pixels[:fitted], digits["labels"][:fitted]
    model = make_pipeline(PCA(40, svd_solver="covariance_eigh"), SVC(C=5))
    own = cross_val_predict(model, known, labels)
    return {"guesses": np.concatenate([own, model.fit(known, labels).predict(pixels[fitted:])])}


def fit_codebook(
    digits: Output,
    classifier: Output,
    share: float,
    fresh_steps: int,
    seed: int,
    progress: Progress,
) -> Output:
    """Fit the `codebook` mechanism, and measure its distortion and leakage.

    The codebook is a Wasserstein barycentre of the ten digits: Sinkhorn's scaling makes all digits
    use the codebook's images equally often. The same `share` of each digit's images is released
    unchanged: those that the codebook distorts most. The mechanism is not told the digits, and goes
    by `classifier`, the output of `guess_digits`.
    """
    rng, images = seeded(seed), Images(digits)
    guessed = torch.tensor(classifier["guesses"]).long()
    fitted = min(images.training, _MAX_FITTED)
    known, groups = images.pixels[:fitted], one_hot(guessed[:fitted], CLASSES).float()
    least = _least_distortions(images.pixels)
    book = 0.8 * images.mean + 0.2 * known[random_rows(fitted, SIZE, rng)]
    log_scaling, coded = torch.zeros(CLASSES, SIZE), torch.ones(fitted, 1)
    for done in range(_ROUNDS):
        progress(0.2 * done / _ROUNDS, "fitting the codebook")
        for _ in range(_STEPS_PER_ROUND):
            log_kernel = -_distortions(known, book) / _TEMPERATURE
            for _ in range(_SINKHORN_STEPS):
                weights = coded * (log_kernel + groups @ log_scaling).softmax(dim=1)
                usage = groups.T @ weights + 1e-6
                log_scaling -= (SIZE * usage / usage.sum(dim=1, keepdim=True)).log()
            book = (weights.T @ known / weights.sum(dim=0)[:, None]).clamp(1e-3, 1 - 1e-3)
        costs = _distortions(images.pixels, book)
        chances = (log_scaling[guessed] - costs / _TEMPERATURE).softmax(dim=1)
        extra_distortion = (chances * costs).sum(dim=1) - least
        copied = torch.zeros(len(extra_distortion), 1)
        for digit in guessed[:fitted].unique() if share else ():
            limit = extra_distortion[:fitted][guessed[:fitted] == digit].quantile(1 - share)
            copied[(guessed == digit) & (extra_distortion > limit)] = 1
        coded = 1 - copied[:fitted]
    progress(0.2, "training fresh adversaries")
    chances = torch.cat([(1 - copied) * chances, copied], dim=1)
    return _measure_choices(chances, book, images, rng, fresh_steps)


def learn_discrete(digits: Output, settings: Release, goal: Goal, progress: Progress) -> Output:
    """Train PPAN with a discrete code, and measure its distortion and leakage.

    A network chooses a codebook image or the true one, and the codebook is trained with it. Each
    batch lists every choice with its probability, so the gradient needs no sampling.
    """
    rng, images = seeded(settings.seed), Images(digits)
    observed, least = images.observed(goal.sees), _least_distortions(images.pixels)
    centre = Shift(-observed[: images.training].mean(dim=0))
    chooser = nn.Sequential(centre, mlp(observed.shape[1], 128, SIZE + 1, rng=rng))
    start = 0.8 * images.mean + 0.2 * images.pixels[random_rows(images.training, SIZE, rng)]
    logits = nn.ParameterList([start.logit() / 10])  # Scaled, so that they learn ten times faster.

    def book() -> Tensor:
        return (10 * logits[0]).sigmoid().clamp(1e-3, 1 - 1e-3)

    def draw() -> Batch:
        rows = random_rows(images.training, 256, rng)
        chances, secret = chooser(observed[rows]).softmax(dim=1), images.labels[rows]
        # A true image shows its digit, so the adversary sees one more symbol for each digit.
        symbols = torch.cat([torch.arange(SIZE).expand(len(rows), -1), SIZE + secret[:, None]], 1)

        def expected() -> Tensor:
            costs = torch.cat([_distortions(images.pixels[rows], book()), least[rows, None]], 1)
            return (chances * costs).sum(dim=1).mean()

        mass = chances.flatten() / len(rows)
        return Batch(symbols.flatten(), secret.repeat_interleave(SIZE + 1), expected, mass)

    start_beliefs = torch.cat([torch.zeros(SIZE, CLASSES), 10 * torch.eye(CLASSES)])
    beliefs = nn.Embedding.from_pretrained(start_beliefs, freeze=False)
    adversary = Adversary(beliefs, rate=0.05, steps=settings.adversary_steps)
    penalty = DistortionPenalty(goal.weight, goal.budget, scale=images.distortion(images.mean))
    mechanism = nn.ModuleList([chooser, logits])
    next_loss = partial(play_round, draw, [adversary], penalty, settings.loss)
    train(mechanism, next_loss, settings.training_steps, 2e-3, up_to(0.5, progress))
    progress(0.5, "training fresh adversaries")
    with torch.no_grad():
        chances, learned = chooser(observed).softmax(dim=1), book()
        table = beliefs.weight[: SIZE + 1].argmax(dim=1)
    output = _measure_choices(chances, learned, images, rng, settings.fresh_steps, co_trained=table)
    return output | {"weight": np.array(penalty.weight)}


def _distortions(pixels: Tensor, book: Tensor) -> Tensor:
    """The mean cross-entropy per pixel, for each image and each entry of the codebook."""
    return -(pixels @ book.logit().T + (1 - book).log().sum(dim=1)) / pixels.shape[1]


def _least_distortions(pixels: Tensor) -> Tensor:
    """The distortion of each image when it is released as it is. Grey pixels keep it above 0."""
    return binary_cross_entropy(pixels, pixels, reduction="none").mean(dim=1)


def _measure_choices(
    chances: Tensor,
    book: Tensor,
    images: Images,
    rng: Generator,
    fresh_steps: int,
    co_trained: Tensor | None = None,
) -> Output:
    """Draw each image's choice by its `chances`, and attack with networks and count tables.

    A count table guesses the commonest digit behind each codebook image. Whenever a true image is
    released, the table is assumed to get its digit right. `co_trained` is such a table: that of the
    adversary that the mechanism was trained against.
    """
    rows = images.rows
    choices = rows.map(lambda batch: chances[batch].multinomial(1, generator=rng)[:, 0])

    def released(numbers: Tensor, chosen: Tensor) -> Tensor:
        entries = book[chosen.clamp(max=SIZE - 1)]
        return torch.where(chosen[:, None] == SIZE, images.pixels[numbers], entries)

    def unless_true_image(guesses: Tensor) -> Tensor:
        return torch.where(choices.held_out == SIZE, images.truth, guesses)

    known, held_out = released(rows.known, choices.known), released(rows.held_out, choices.held_out)
    guesses = fresh_guesses(Releases(known, rows.secrets, held_out), images, rng, fresh_steps)
    table, chosen = _commonest(choices.known, choices.secrets), choices.held_out
    guesses["count table"] = unless_true_image(table[chosen])
    # Held-out images may use the codebook less evenly, so a second table learns from them.
    fold = rows.held_out % 5
    tables = torch.stack([_commonest(chosen[fold != k], images.truth[fold != k]) for k in range(5)])
    guesses["cross-fitted count table"] = unless_true_image(tables[fold, chosen])
    output = images.measure(held_out, guesses)
    if co_trained is not None:
        output["co_trained"] = np.array(images.accuracy(unless_true_image(co_trained[chosen])))
    return output


def _commonest(choices: Tensor, secrets: Tensor) -> Tensor:
    """The commonest digit behind each choice."""
    counts = torch.bincount(choices * CLASSES + secrets, minlength=(SIZE + 1) * CLASSES)
    return counts.reshape(SIZE + 1, CLASSES).argmax(dim=1)
