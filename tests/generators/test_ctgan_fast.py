import numpy as np
import pytest
import torch
from sklearn.mixture import BayesianGaussianMixture
from torch.nn.functional import batch_norm, cross_entropy, leaky_relu, one_hot

from leaklab.generators.ctgan_fast import FastCtganSettings, model
from leaklab.generators.ctgan_fast.model import Conditions, fit_mixture
from leaklab.generators.ctgan_fast.network import Activation, Critic, RowGenerator
from leaklab.study.steps import training_data
from tests.generators.making import fit, fold_of, make
from tests.tables import people, quiet

PAC, WIDTH, CONDITIONS, PACKS = 3, 5, 4, 6
SMALL = {
    "batch_size": 100,
    "generator_dim": (32, 32),
    "discriminator_dim": (32, 32),
    "embedding_dim": 8,
    "generator_lr": 2e-3,
    "discriminator_lr": 2e-3,
}
DEPTHS = pytest.mark.parametrize("hidden", [(7,), (7, 6), (7, 6, 5)])


@pytest.fixture
def rng():
    return torch.Generator().manual_seed(0)


def leaves(weights):
    return [part.clone().requires_grad_() for part in weights.matrices]


def plain_critic(parts, packs, masks):
    for weight, bias, mask in zip(parts[:-1:2], parts[1::2], masks, strict=True):
        packs = leaky_relu(packs @ weight + bias, 0.2) * mask
    return packs @ parts[-1]


@DEPTHS
def test_the_critics_gradients_equal_autograds(hidden, rng):
    critic = Critic(WIDTH, CONDITIONS, PAC, hidden, rng, torch.double)
    rows = torch.rand(2 * PAC * PACKS, WIDTH, generator=rng, dtype=torch.double)
    conditions = torch.randint(CONDITIONS, (len(rows),), generator=rng)
    mix = torch.rand(PACKS, 1, generator=rng, dtype=torch.double)
    masks = critic.dropout_masks(3 * PACKS, rng)
    distance = critic.set_gradients(rows, conditions, mix, masks)

    parts, hot = leaves(critic.weights), one_hot(conditions, CONDITIONS).view(2 * PACKS, -1)
    real, fake = torch.cat([rows.requires_grad_().view(2 * PACKS, -1), hot], dim=1).split(PACKS)
    packs = real, fake, mix * real + (1 - mix) * fake
    thirds = list(zip(*(mask.split(PACKS) for mask in masks), strict=True))
    scores = [plain_critic(parts, p, m) for p, m in zip(packs, thirds, strict=True)]
    [slope] = torch.autograd.grad(scores[2].sum(), packs[2], create_graph=True)
    torch.testing.assert_close(distance, scores[1].mean() - scores[0].mean())
    loss = scores[1].mean() - scores[0].mean() + 10 * ((slope.norm(dim=1) - 1) ** 2).mean()
    expected = torch.autograd.grad(loss, parts, retain_graph=True)
    torch.testing.assert_close(critic.weights.gradients, list(expected))
    fakes = slice(PAC * PACKS, None)
    _, own = critic.score_and_gradient(rows.detach()[fakes], conditions[fakes], list(thirds[1]))
    torch.testing.assert_close(own, torch.autograd.grad(scores[1].mean(), rows)[0][fakes])


def test_dropout_keeps_half_of_the_units_and_doubles_them(rng):
    [mask] = Critic(WIDTH, CONDITIONS, PAC, [101], rng, torch.float).dropout_masks(101, rng)
    assert mask.unique().tolist() == [0, 2]
    assert mask.mean().item() == pytest.approx(1, abs=0.03)


@DEPTHS
def test_the_generators_gradients_equal_autograds(hidden, rng):
    network = RowGenerator(CONDITIONS, 3, hidden, WIDTH, rng, torch.double)
    noise, error = torch.randn(20, 3 + WIDTH, generator=rng, dtype=torch.double).split([3, 5], 1)
    conditions = torch.randint(CONDITIONS, (20,), generator=rng)
    done = network.forward(noise, conditions)
    network.set_gradients(done, error)

    parts, seen = leaves(network.weights), noise
    for k in range(0, len(parts) - 3, 3):
        sums = parts[k][conditions] + seen @ parts[k + 1]
        seen = torch.cat([seen, batch_norm(sums, None, None, *parts[k + 2], True).relu()], 1)
    logits = (parts[-3][conditions] + seen @ parts[-2] + parts[-1])[:, :WIDTH]
    torch.testing.assert_close(done.logits, logits)
    expected = torch.autograd.grad(logits, parts, error)
    torch.testing.assert_close(network.weights.gradients, list(expected))


def test_the_activations_are_a_tanh_and_gumbel_softmaxes_with_their_gradients(rng):
    widths = [2, 1, 3]
    activation = Activation(1, torch.tensor(np.repeat(np.eye(3), widths, axis=1)))
    logits, slope = 3 * torch.randn(2, 4, 7, dtype=torch.double, generator=rng)
    uniform = torch.rand(4, 6, dtype=torch.double, generator=rng)
    segment, position = torch.tensor([0, 2, 2, 1]), torch.tensor([1, 0, 2, 0])
    rows = activation.rows(logits, uniform)
    loss, correction = activation.condition_loss(logits, segment, torch.tensor([1, 3, 5, 2]))

    leaf = logits.clone().requires_grad_()
    noisy = (leaf[:, 1:] - (-uniform.log()).log()) / 0.2
    plain = torch.cat([leaf[:, :1].tanh(), *(s.softmax(1) for s in noisy.split(widths, 1))], 1)
    torch.testing.assert_close(rows, plain)
    [expected] = torch.autograd.grad(plain, leaf, slope)
    torch.testing.assert_close(activation.backward(rows, slope), expected)
    parts = leaf[:, 1:].split(widths, 1)
    entropy = sum(cross_entropy(parts[segment[i]][i], position[i]) for i in range(4)) / 4
    torch.testing.assert_close(loss, entropy)
    torch.testing.assert_close(correction, torch.autograd.grad(entropy, leaf)[0][:, 1:])


def test_conditions_come_by_log_frequency_and_with_rows_that_match():
    places = np.array([[0, 2]] * 7 + [[1, 2]])
    conditions = Conditions(places, [0, 1], True, torch.tensor)
    even = (torch.arange(1600, dtype=torch.double) + 0.5) / 1600
    drawn = conditions.for_training(even)
    assert drawn.bincount().tolist() == [600, 200, 800]  # log 8 against log 2, in one half.
    assert conditions.as_real(even).bincount().tolist() == [700, 100, 800]
    rows = conditions.matching_rows(drawn, even)
    assert (places[rows, conditions.segment[drawn]] == conditions.position[drawn].numpy()).all()


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_the_mixture_is_scikit_learns_on_the_repeated_values():
    values, counts = np.unique(people(300)["skill"].round(1), return_counts=True)
    clusters = np.arange(len(values)) * 5 // len(values)

    class SameStart(BayesianGaussianMixture):
        def _initialize_parameters(self, rows, *_, **__):
            self._initialize(rows, np.eye(5)[np.repeat(clusters, 3 * counts)])

    theirs = SameStart(n_components=5, weight_concentration_prior=1e-3, tol=0)
    theirs.fit(np.repeat(values, 3 * counts)[:, None])
    expected = theirs.means_.ravel(), theirs.covariances_.ravel() ** 0.5, theirs.weights_
    np.testing.assert_allclose(fit_mixture(values, 3 * counts, clusters), expected, atol=1e-8)


@pytest.mark.parametrize("device", ["cpu", "cpu-bfloat16"])
def test_it_learns_a_link_between_columns(device):
    frame = people(1300)[["group", "town", "hired"]]
    frame["hired"] = np.where(frame["town"].isin(["north", "east"]), "yes", "no")
    given = training_data(fold_of(frame, 1000), 4), FastCtganSettings(**SMALL), 0, quiet
    rows = model.generate(*given, device, model.train(*given, 25, device))["rows"]
    made = given[0].schema.decode(rows)
    assert (made["town"].isin(["north", "east"]) == (made["hired"] == "yes")).mean() > 0.8


def test_sampling_favours_rare_categories_as_sdv_does_unless_told_not_to():
    frame = people(1300)[["group", "town", "hired"]]
    frame["group"] = np.where(frame.index % 20 == 0, "b", "a")
    fold = fold_of(frame, 1000)
    checkpoint = fit("ctgan-fast", fold, 10, repeats=4, **SMALL)
    default, real, averaged = (
        make("ctgan-fast", fold, repeats=4, checkpoint=checkpoint, **SMALL, **how)["rows"]
        for how in ({}, {"real_frequencies": True}, {"average_weights": True})
    )
    assert default[:, 0].mean() > real[:, 0].mean() + 0.05
    assert not np.array_equal(default, averaged)
