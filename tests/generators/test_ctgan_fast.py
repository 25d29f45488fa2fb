import numpy as np
import pytest
import torch
from torch.nn.functional import leaky_relu, one_hot

from leaklab import Study
from leaklab.data.folds import outer_folds
from leaklab.generators.ctgan_fast import FastCtganSettings, model
from leaklab.generators.ctgan_fast.critic import Critic
from leaklab.generators.ctgan_fast.network import SegmentSoftmax
from leaklab.protocol.steps.generation import training_data
from leaklab.runs.cache import StageCache
from leaklab.store.kinds import plan_work
from tests.tables import coded, people, quiet

PAC, WIDTH, CONDITIONS, PACKS = 3, 5, 4, 6
SMALL = FastCtganSettings(
    batch_size=100, generator_dim=(32, 32), discriminator_dim=(32, 32), embedding_dim=8
)


def plain_critic(weights, biases, packs, masks):
    for weight, bias, mask in zip(weights, biases, masks, strict=False):
        packs = leaky_relu(packs @ weight + bias, 0.2) * mask
    return packs @ weights[-1]


@pytest.mark.parametrize("hidden", [(7,), (7, 6), (7, 6, 5)])
def test_the_critics_gradients_equal_autograds(hidden):
    rng = torch.Generator().manual_seed(0)
    critic = Critic(WIDTH, CONDITIONS, PAC, hidden, rng).double()
    real, fake = torch.rand(2, PAC * PACKS, WIDTH, generator=rng, dtype=torch.double)
    conditions = torch.randint(CONDITIONS, (PAC * PACKS,), generator=rng)
    mix = torch.rand(PACKS, 1, generator=rng, dtype=torch.double)
    masks = critic.dropout_masks(3 * PACKS, np.random.default_rng(0))
    critic.set_gradients(real, fake, conditions, mix, masks)

    weights, biases = (
        [p.clone().requires_grad_() for p in ps] for ps in (critic.weights, critic.biases)
    )
    hot = one_hot(conditions, CONDITIONS).view(PACKS, -1)
    fake.requires_grad_()
    packs = [torch.cat([rows.view(PACKS, -1), hot], dim=1) for rows in (real, fake)]
    packs.append(mix * packs[0] + (1 - mix) * packs[1])
    thirds = list(zip(*(mask.split(PACKS) for mask in masks), strict=True))
    scores = [plain_critic(weights, biases, p, m) for p, m in zip(packs, thirds, strict=True)]
    [slope] = torch.autograd.grad(scores[2].sum(), packs[2], create_graph=True)
    loss = scores[1].mean() - scores[0].mean() + 10 * ((slope.norm(dim=1) - 1) ** 2).mean()
    expected = torch.autograd.grad(loss, [*weights, *biases], retain_graph=True)
    for own, wanted in zip([*critic.weights, *critic.biases], expected, strict=True):
        torch.testing.assert_close(own.grad, wanted)
    _, own_slope = critic.score_and_slope(fake.detach(), conditions, list(thirds[1]))
    torch.testing.assert_close(own_slope, torch.autograd.grad(scores[1].mean(), fake)[0])


def test_the_segmented_softmax_and_its_gradient():
    logits = torch.randn(4, 6, dtype=torch.double, generator=torch.Generator().manual_seed(0))
    segment = torch.tensor([0, 0, 1, 2, 2, 2])
    plain = torch.cat([part.softmax(1) for part in logits.split([2, 1, 3], 1)], 1)
    torch.testing.assert_close(SegmentSoftmax.apply(logits, segment, 3), plain)
    assert torch.autograd.gradcheck(SegmentSoftmax.apply, (logits.requires_grad_(), segment, 3))


def test_a_paused_fit_resumes_to_the_same_result():
    training = training_data(outer_folds(coded(people(400)), 200, 0)[0], 2)
    whole = model.train(training, SMALL, 0, quiet, 5)
    resumed = model.train(training, SMALL, 0, quiet, 5, model.train(training, SMALL, 0, quiet, 2))
    assert all(np.array_equal(whole[name], resumed[name], equal_nan=True) for name in whole)
    averaged = SMALL.replace(average_weights=True)
    last, mean = (model.generate(training, s, 0, quiet, whole)["rows"] for s in (SMALL, averaged))
    assert not np.array_equal(last, mean)


def test_it_learns_a_link_between_columns():
    frame = people(1300)[["group", "town", "hired"]]
    frame["hired"] = np.where(frame["town"].isin(["north", "east"]), "yes", "no")
    table = coded(frame)
    training = training_data(outer_folds(table, 1000, 0)[0], 4)
    settings = SMALL.replace(generator_lr=2e-3, discriminator_lr=2e-3)
    rows = model.generate(
        training, settings, 0, quiet, model.train(training, settings, 0, quiet, 20)
    )
    made = table.schema.decode(rows["rows"])
    assert (made["town"].isin(["north", "east"]) == (made["hired"] == "yes")).mean() > 0.8


def test_sampling_favours_rare_categories_as_sdv_does_unless_told_not_to():
    frame = people(1300)[["group", "town", "hired"]]
    frame["group"] = np.where(frame.index % 20 == 0, "b", "a")
    training = training_data(outer_folds(coded(frame), 1000, 0)[0], 4)
    settings = SMALL.replace(generator_lr=2e-3, discriminator_lr=2e-3)
    fit = model.train(training, settings, 0, quiet, 10)
    usual, real = (
        model.generate(training, settings.replace(real_frequencies=flag), 0, quiet, fit)["rows"]
        for flag in (False, True)
    )
    assert usual[:, 0].mean() > real[:, 0].mean() + 0.05


def test_one_training_run_serves_a_list_of_epochs(home):
    def cost(epochs):
        goals = plan_work(Study(generators="ctgan-fast", epochs=epochs), home).goals
        tasks = StageCache(home.stages).missing(goals)
        return sum(task.cost[1] for task in tasks if task.function.endswith(":train"))

    assert cost((20, 50)) == pytest.approx(cost(50), rel=0.02)


def test_only_a_setting_of_training_retrains(home):
    def keys(**options):
        study = Study(generators="ctgan-fast", epochs=1, options={"ctgan-fast": options})
        tasks = StageCache(home.stages).missing(plan_work(study, home).goals)
        fits = {task.key for task in tasks if task.function.endswith(":train")}
        return fits, {task.key for task in tasks if "checkpoint" in task.needs}

    fits, samples = keys()
    same_fits, other_samples = keys(average_weights=True, real_frequencies=True)
    assert len(fits) == len(samples) == 5
    assert same_fits == fits
    assert other_samples.isdisjoint(samples)
    assert keys(pac=5)[0].isdisjoint(fits)
