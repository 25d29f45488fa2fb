"""A joint source-channel code for images, trained against an eavesdropper (after Marchioro).

Alice encodes an image. Bob decodes it from one noisy channel, and Eve guesses its digit from
another.
"""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import mse_loss, normalize

from leaklab.adversarial import training
from leaklab.adversarial.digits import Images
from leaklab.adversarial.settings import Wiretap
from leaklab.adversarial.training import (
    BATCH,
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
from leaklab.utils.arrays import Array, Output, Progress

_WIDTH = 256


def channel(symbols: Tensor, snr_db: float, rng: Generator) -> Tensor:
    """Add white Gaussian noise at `snr_db` below the symbols' unit power."""
    return symbols + 10 ** (-snr_db / 20) * torch.randn(symbols.shape, generator=rng)


class Code(nn.Module):
    """Alice's encoder and Bob's decoder."""

    def __init__(self, mean_image: Tensor, uses: int, rng: Generator) -> None:
        super().__init__()
        pixels = len(mean_image)
        self.encoder = nn.Sequential(Shift(-mean_image), mlp(pixels, _WIDTH, uses, rng=rng))
        self.decode = nn.Sequential(
            mlp(uses, _WIDTH, pixels, rng=rng), Shift(mean_image.logit()), nn.Sigmoid()
        )

    def encode(self, pixels: Tensor) -> Tensor:
        """Channel symbols whose mean power is exactly 1 for each image."""
        symbols = self.encoder(pixels)
        return normalize(symbols, dim=1) * symbols.shape[1] ** 0.5


def learn_code(
    digits: Output,
    settings: Wiretap,
    weight: float,
    loss: str,
    snrs_db: list[float],
    progress: Progress,
) -> Output:
    """Train a code against Eve with this privacy `weight` and `loss`, and measure what leaks.

    Leakage is measured by newly trained eavesdroppers at each of `snrs_db`. The first is that of
    Eve's own channel.
    """
    rng, images = seeded(settings.seed), Images(digits)
    code = Code(images.mean, settings.uses, rng)

    def bob(symbols: Tensor) -> Tensor:
        return code.decode(channel(symbols, settings.bob_snr_db, rng))

    def draw() -> Batch:
        rows = random_rows(images.training, BATCH, rng)
        useful = images.pixels[rows]
        symbols = code.encode(useful)
        return Batch(symbols, images.labels[rows], lambda: mse_loss(bob(symbols), useful))

    overhear = partial(channel, snr_db=settings.eve_snr_db, rng=rng)
    network = training.small_network(settings.uses, rng)
    eve = Adversary(network, rate=3e-3, steps=settings.adversary_steps, view=overhear)
    next_loss = partial(play_round, draw, [eve], DistortionPenalty(1), loss, weight)
    train(code, next_loss, settings.steps, 2e-3, up_to(0.65, progress))

    known = torch.arange(images.training)  # Once each, as the encoder is not random.
    rows = Releases(known, images.labels[known], images.rows.held_out)
    sent = rows.map(lambda batch: code.encode(images.pixels[batch]))
    guesses = []
    for done, snr_db in enumerate(snrs_db):
        progress(0.65 + 0.35 * done / len(snrs_db), f"fresh Eves at {snr_db:g} dB")
        guesses.append(_eavesdrop(sent, snr_db, rng, settings.fresh_steps))
    with torch.no_grad():
        decoded = bob(sent.held_out)
        co_trained = network(overhear(sent.held_out)).argmax(dim=1)
    return {
        **images.evaluate(decoded, guesses[0]),
        "psnr_db": _psnr(decoded, images),
        "mean_image_psnr_db": _psnr(images.mean.expand_as(decoded), images),
        "co_trained": np.array(images.accuracy(co_trained)),
        **_identify_image(sent.held_out, overhear(sent.held_out), images),
        "snrs_db": np.array(snrs_db),
        "leakage_by_snr": np.array([max(map(images.accuracy, one.values())) for one in guesses]),
    }


def _eavesdrop(sent: Releases, snr_db: float, rng: Generator, steps: int) -> dict[str, Tensor]:
    """The eavesdropper's guesses of the labels, by a network and by Bayes' rule.

    Eve knows the code, so she has the training images' symbols before any noise is added.
    """
    overhear = partial(channel, snr_db=snr_db, rng=rng)
    heard = replace(sent, held_out=overhear(sent.held_out))
    return {
        "network": training.network_guesses(heard, rng, steps, overhear),
        "likelihood": training.likelihood_guesses(heard, 10 ** (-snr_db / 20)),
    }


def _identify_image(sent: Tensor, heard: Tensor, images: Images) -> Output:
    """Measure how often Eve, given every held-out image, picks the one sent, or one of its digit.

    She picks the image whose symbols are nearest to what she heard, which is the likeliest one
    under Gaussian noise.
    """
    each_once = sent[: len(images.labels) - images.training]
    nearest = [torch.cdist(batch, each_once).argmin(dim=1) for batch in heard.split(2000)]
    picked = images.training + torch.cat(nearest)
    return {
        "image_right": (picked == images.rows.held_out).double().mean().numpy(),
        "label_right": np.array(images.accuracy(images.labels[picked])),
    }


def _psnr(decoded: Tensor, images: Images) -> Array:
    """The peak signal-to-noise ratio in dB over all held-out pixels, whose peak is 1."""
    return np.array(-10 * mse_loss(decoded, images.pixels[images.rows.held_out]).log10().item())
