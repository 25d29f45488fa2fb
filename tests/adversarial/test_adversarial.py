import gzip
import hashlib
import json
import os
import re

import numpy as np
import pytest
import torch
from scipy.optimize import minimize

from leaklab import InputError, Study
from leaklab.adversarial import codebook, optima, plan, wiretap
from leaklab.adversarial.gaussian import estimate_leakage
from leaklab.adversarial.settings import Release, Wiretap
from leaklab.adversarial.training import Batch, seeded
from leaklab.data.digits import IDX_FILES, as_arrays, fetch_openml, read_idx_folder, shipped_digits
from leaklab.report.charts import release as figures
from leaklab.report.outline import outline
from leaklab.storage.kinds import plan_work
from tests.tables import ROLES, compute, mean, people, quiet


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.mark.parametrize("sees", ["useful", "both"])
@pytest.mark.parametrize("distortion", [0.1, 0.3])
def test_a_numerical_optimiser_confirms_the_optima(sees, distortion):
    pair, shape = optima.pair_distribution(3, 0.25), (3, 3 if sees == "both" else 1, 3)

    def joint(flat):
        return pair[:, :, None] * flat.reshape(shape).clip(1e-12)

    found = minimize(
        lambda flat: optima.mutual_information(joint(flat).sum(axis=0)),
        np.broadcast_to(0.85 * np.eye(3)[:, None] + 0.05, shape).ravel(),
        bounds=[(0, 1)] * np.prod(shape),
        constraints=[
            {"type": "eq", "fun": lambda flat: flat.reshape(-1, 3).sum(axis=1) - 1},
            {"type": "ineq", "fun": lambda flat: np.einsum("usu->", joint(flat)) - 1 + distortion},
        ],
    )
    assert optima.pair_optimum(distortion, 3, 0.25, sees) == pytest.approx(found.fun, abs=2e-3)

    # X = a U + b S + c Z, as a vector in the basis of U, the rest of S, and the noise Z.
    useful, secret, noise = np.array([[1, 0, 0], [0.85, (1 - 0.85**2) ** 0.5, 0], [0, 0, 1]])
    basis = np.array([useful, secret * (sees == "both"), noise])
    found = minimize(
        lambda w: -np.log(1 - (w @ basis @ secret) ** 2 / ((w @ basis) ** 2).sum()) / 2,
        [0.9, -0.1, 0.1],
        constraints={
            "type": "ineq",
            "fun": lambda w: distortion - ((w @ basis - useful) ** 2).sum(),
        },
    )
    assert optima.gaussian_optimum(distortion, 0.85, sees) == pytest.approx(found.fun, abs=2e-3)


@pytest.mark.parametrize("source", ["gaussian", "pair"])
def test_learned_mechanisms_reach_the_optimum(paths, source):
    result = compute(Release(source=source, budgets=0.3), paths)
    rows = result.frames["tradeoff"]
    assert list(rows["sees"]) == ["useful", "both"]
    assert list(rows["distortion"]) == pytest.approx([0.3, 0.3], abs=0.03)
    assert list(rows["leakage"]) == pytest.approx(list(rows["optimum"]), abs=0.03)
    assert "of the known optimum" in outline(result).answers[0].text


@pytest.mark.parametrize("kind", [Release, Wiretap])
def test_a_new_point_or_name_retrains_no_other_point(kind, paths):
    def keys(**settings):
        return {task.key for task in plan_work(kind(**settings), paths).goals}

    assert keys(weights=1) < keys(weights=(1, 2), name="More")
    assert keys(weights=1) != keys(weights=1, adversary_steps=2)


def test_the_gaussian_estimator_sees_a_non_linear_leak():
    rng = seeded(0)
    secrets = torch.randn(2, 4000, generator=rng)
    draws = [
        Batch(s.abs()[:, None] + 0.1 * torch.randn(4000, 1, generator=rng), s, None)
        for s in secrets
    ]
    found = estimate_leakage(*draws, rng, 300)
    assert found["correlation"] < 0.01 and found["nearest neighbours"] > 1


@pytest.mark.parametrize("snr_db", [-5, 5, 10])
def test_the_channels_noise_matches_its_setting(snr_db):
    rng = seeded(0)
    code = wiretap.Code(torch.full([784], 0.1), 32, rng)
    symbols = code.encode(torch.rand(4000, 784, generator=rng)).detach()
    noise = wiretap.channel(symbols, snr_db, rng) - symbols
    assert symbols.square().mean(dim=1).tolist() == pytest.approx([1] * 4000, abs=1e-4)
    assert -10 * noise.square().mean().log10().item() == pytest.approx(snr_db, abs=0.05)


def test_a_privacy_weight_costs_bob_and_hinders_eve(paths, monkeypatch):
    monkeypatch.setattr(plan, "_OTHER_CHANNELS_DB", (15,))
    result = compute(Wiretap(weights=(0, 1), losses="equalise", steps=150, fresh_steps=20), paths)
    plain, private = result.frames["tradeoff"].itertuples()
    assert plain.bob_psnr_db > private.bob_psnr_db + 1
    assert plain.eve_accuracy > 0.75 > private.eve_accuracy
    assert 0.6 < plain.image_right < plain.label_right and private.image_right < private.label_right
    assert len(outline(result).charts) == 6


@pytest.fixture(scope="module")
def digits():
    torch.set_num_threads(1)
    return as_arrays(digits=shipped_digits(), progress=quiet)


def trivial_rival(distortion):
    """The digits read from a true image (95.2%) or the mean image, mixed to this distortion."""
    return np.interp(distortion, [0.0592, 0.2643], [0.952, 0.1])


def test_a_release_of_digits_has_a_curve_for_each_mechanism(paths, tmp_path, monkeypatch):
    """On 400 training images, which makes the fresh adversaries quick."""
    monkeypatch.setattr(plan, "_CODEBOOK_SHARES", (0.2,))
    monkeypatch.setattr(plan, "_NOISE_DEVIATIONS", (0.7,))
    write_idx(tmp_path, shipped_digits().pixels[:500], shipped_digits().labels[:500], 400)
    settings = {"weights": 30, "steps": 10, "fresh_steps": 10, "digits": str(tmp_path)}
    result = compute(Release(wiring=("free", "bottleneck", "discrete"), **settings), paths)
    assert list(figures.curves(result)) == list(figures.CURVES)
    copies = figures.points(result, "mean-image")
    assert list(copies["distortion"].iloc[[0, -1]]) == pytest.approx([0.0593, 0.2722], abs=1e-4)
    assert copies["leakage"].iloc[0] > 0.7 and copies["leakage"].iloc[-1] < 0.2
    assert re.search(
        "paper's PPAN: compared with the better trivial rival, .* more", figures.verdict(result)
    )
    (grid,) = figures.noise_chart(result, 0, digit=7).panels[0].marks
    assert grid.pixels.shape == (6, 9, 28, 28)
    assert all(row[0] == "" for row in grid.texts)
    assert all((text == "7 ✓") == (text[0] == "7") for row in grid.texts for text in row[1:])


def test_a_codebook_beats_the_trivial_rival_by_seven_points(digits, monkeypatch):
    """Against count tables, the best adversaries. The benchmark adds the networks, and seeds."""
    monkeypatch.setattr(codebook, "fresh_guesses", lambda *_: {})
    classifier = codebook.guess_digits(digits=digits, progress=quiet)
    for share, expected in ((0, 0.236), (0.35, 0.152)):
        point = codebook.fit_codebook(
            digits=digits, classifier=classifier, share=share, fresh_steps=0, seed=0, progress=quiet
        )
        assert point["distortion"] == pytest.approx(expected, abs=0.004)
        assert share < point["leakages"].max() < trivial_rival(point["distortion"]) - 0.07


def test_defences_hide_the_attribute(paths):
    study = Study(
        data=people(2500), **ROLES, n=300, m=300, generators=(), attacks="aia", targets="logistic"
    )
    result = compute(study.replace(defences=("ppan", "quantile")), paths)
    assert mean(result, "aia_strong", defence="none") > 0.65
    for defence in ("ppan", "quantile"):
        assert mean(result, "aia_strong", defence=defence) < 0.56
        assert mean(result, "utility", defence=defence) > 0.65
    assert "at prediction time" in " ".join(result.manifest.notes)


def write_idx(folder, pixels, labels, training):
    images = pixels.reshape(-1, 28, 28)
    parts = [images[:training], labels[:training], images[training:], labels[training:]]
    for name, part in zip(IDX_FILES, parts, strict=True):
        head = bytes([0, 0, 8, part.ndim]) + np.array(part.shape, ">u4").tobytes()
        (folder / f"{name}.gz").write_bytes(gzip.compress(head + part.tobytes()))


def test_full_mnist_loads_from_idx_files_and_openml(tmp_path, web):
    pixels, labels = shipped_digits().pixels[:140], (np.arange(140) % 10).astype(np.uint8)
    write_idx(tmp_path, pixels, labels, 120)
    local = read_idx_folder(tmp_path)
    assert np.array_equal(local.pixels, pixels) and local.training == 120

    address = os.environ["LEAKLAB_OPENML_URL"]
    with pytest.raises(InputError, match="Use the shipped digits"):
        fetch_openml(address=address, progress=quiet)
    rows = "\n".join(",".join(map(str, row)) for row in np.column_stack([pixels, labels]))
    arff = f"@relation mnist\n@data\n{rows}\n".encode()
    about = {"url": f"{address}/mnist", "md5_checksum": hashlib.md5(arff).hexdigest()}
    body = json.dumps({"data_set_description": about}).encode()
    web |= {"/api/v1/json/data/554": (200, body, len(body)), "/mnist": (200, arff, len(arff))}
    fetched = fetch_openml(address=address, progress=quiet)
    assert np.array_equal(fetched["pixels"], pixels) and fetched["training"] == 120
