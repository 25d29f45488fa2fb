import math

import numpy as np

from leaklab.generators.private.graphical_model import GraphicalModel, JunctionTree, Marginal


def test_the_model_is_the_joint_distribution_that_its_marginals_describe():
    """A ring of four columns, which needs a junction tree, and a fifth on its own."""
    rng, sizes = np.random.default_rng(0), (2, 3, 2, 3, 2)
    cliques = [(0, 1), (1, 2), (2, 3), (0, 3), (4,)]
    factors = [rng.random([sizes[i] for i in clique]) + 0.1 for clique in cliques]
    joint = np.einsum("ab,bc,cd,ad,e->abcde", *factors)
    joint /= joint.sum()
    seen = [Marginal(clique, np.einsum(joint, range(5), clique), 1) for clique in cliques]
    model = GraphicalModel(sizes, seen)
    np.testing.assert_allclose(model.shares((1,)), np.einsum("abcde->b", joint), atol=1e-4)
    cells = np.ravel_multi_index(model.sample(100_000, rng).T, sizes)
    shares = np.bincount(cells, minlength=math.prod(sizes)) / 100_000
    np.testing.assert_allclose(shares, joint.ravel(), atol=0.003)


def test_large_potentials_that_cancel_across_the_tree_lose_nothing():
    tilt = np.array([[0.0, 900], [0, 900]])
    tree = JunctionTree((2, 2, 2), [(0, 1), (1, 2)])
    beliefs = tree.propagate({(0, 1): tilt, (1, 2): -tilt.T})[1]
    for clique in ((0, 1), (1, 2)):
        np.testing.assert_allclose(tree.marginal(beliefs, clique), 0.25)
