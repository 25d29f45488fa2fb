"""A joint source-channel code for images, trained against an eavesdropper (after Marchioro)."""

from dataclasses import replace

import numpy as np
import torch
from torch import Generator, Tensor, nn
from torch.nn.functional import mse_loss, normalize

from leaklab.adversarial import fresh_adversaries
from leaklab.adversarial.fresh_adversaries import BATCH, Releases
from leaklab.adversarial.networks import Images, Shift, mlp, pick, seeded
from leaklab.adversarial.trainer import Adversary, Batch, Weighted, part, train
from leaklab.utils.arrays import Output, Progress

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
    *,
    digits: Output,
    weight: float,
    loss: str,
    uses: int,
    bob_snr_db: float,
    eve_snr_db: float,
    other_snrs_db: list[float],
    steps: int,
    adversary_steps: int,
    fresh_steps: int,
    seed: int,
    progress: Progress,
) -> Output:
    """Train an encoder and decoder against an eavesdropper (Eve), and measure what leaks.

    Leakage is measured by newly trained eavesdroppers, at `eve_snr_db` and at each of
    `other_snrs_db`.
    """
    rng, images = seeded(seed), Images(digits)
    code = Code(images.mean, uses, rng)

    def bob(symbols: Tensor) -> Tensor:
        return code.decode(channel(symbols, bob_snr_db, rng))

    def draw() -> Batch:
        rows = pick(images.training, BATCH, rng)
        useful = images.pixels[rows]
        symbols = code.encode(useful)
        return Batch(symbols, images.labels[rows], lambda: mse_loss(bob(symbols), useful))

    eve = Adversary(
        fresh_adversaries.small_network(uses, rng),
        rate=3e-3,
        steps=adversary_steps,
        view=lambda symbols: channel(symbols, eve_snr_db, rng),
    )
    train(
        code,
        draw,
        [eve],
        Weighted(1),
        steps=steps,
        rate=2e-3,
        loss=loss,
        privacy=weight,
        progress=part(progress, 0, 0.65),
    )

    rows = Releases(
        torch.arange(images.training), images.labels[: images.training], images.held_out
    )
    sent = rows.through(lambda chosen: code.encode(images.pixels[chosen]))
    attempts = []
    for done, snr_db in enumerate([eve_snr_db, *other_snrs_db]):
        progress(0.65 + 0.35 * done / (1 + len(other_snrs_db)), f"fresh Eves at {snr_db:g} dB")
        attempts.append(
            fresh_adversaries.evaluate(_eavesdrop(sent, snr_db, rng, 3 * fresh_steps), images.truth)
        )
    (scores, guesses), *others = attempts
    with torch.no_grad():
        decoded = bob(sent.held_out)
        co_trained = eve.network(eve.view(sent.held_out)).argmax(dim=1)
    return {
        **scores,
        **images.pictures(decoded, guesses),
        "psnr_db": _psnr(decoded, images),
        "mean_image_psnr_db": _psnr(images.mean.expand_as(decoded), images),
        "co_trained": np.array(fresh_adversaries.accuracy(co_trained, images.truth)),
        **_pick_image(sent.held_out, images, eve_snr_db, rng),
        "other_leakages": np.array([other["leakages"].max() for other, _ in others]),
    }


def _eavesdrop(sent: Releases, snr_db: float, rng: Generator, steps: int) -> dict[str, Tensor]:
    """The eavesdropper's guesses of the labels, by a network and by Bayes' rule.

    Eve knows the code, so she has the training images' symbols before any noise is added.
    """
    heard = replace(sent, held_out=channel(sent.held_out, snr_db, rng))
    return {
        "network": fresh_adversaries.network_guesses(
            heard, rng, steps, lambda rows: channel(rows, snr_db, rng)
        ),
        "likelihood": fresh_adversaries.likelihood_guesses(heard, 10 ** (-snr_db / 20)),
    }


def _pick_image(symbols: Tensor, images: Images, snr_db: float, rng: Generator) -> Output:
    """Measure how often Eve, given every held-out image, picks the one sent, or one of its digit.

    She picks the image whose symbols are nearest to what she heard, which is the likeliest one
    under Gaussian noise.
    """
    heard, offered = channel(symbols, snr_db, rng), symbols[: len(images.labels) - images.training]
    picks = torch.cat([torch.cdist(some, offered).argmin(dim=1) for some in heard.split(2000)])
    picked = images.training + picks
    return {
        "image_right": np.array(fresh_adversaries.accuracy(picked, images.held_out)),
        "label_right": np.array(fresh_adversaries.accuracy(images.labels[picked], images.truth)),
    }


def _psnr(decoded: Tensor, images: Images) -> np.ndarray:
    """The peak signal-to-noise ratio in dB over all held-out pixels, whose peak is 1."""
    return np.array(-10 * mse_loss(decoded, images.pixels[images.held_out]).log10().item())
