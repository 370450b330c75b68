"""
Why does Margin get stuck, and EMR not?
=======================================

Margin asks for the row nearest the boundary. Where the boundary runs through a mixed patch, the
answers are close to coin flips, the boundary stays in the patch, and Margin keeps asking there.
Expected Model Rotation (EMR) asks for the row whose label would turn the boundary most. This is
the situation in Figures 2 and 3 of Ehara et al. (2013), on data made up to show it.
"""

# %%
# Each class has a clean cluster, and the two share a mixed patch. Label propagation takes
# non-negative patterns, so each point is described by its closeness to the points of a grid.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from skseed import LaplacianLabelPropagation, SeedSelector, emr_sampling, margin_sampling, simulate

rng = np.random.default_rng(0)
centres = np.repeat([[-2, -1], [2, 1], [0, 0], [0, 0]], [70, 70, 60, 60], axis=0)
labels = np.repeat([0, 1, 0, 1], [70, 70, 60, 60])
points = rng.normal(centres, np.where(centres.any(axis=1), 0.6, 0.3)[:, None])
grid = np.mgrid[-4:5:2, -4:5:2].reshape(2, -1).T
X = rbf_kernel(points, grid, gamma=0.1)

model = LaplacianLabelPropagation()
selectors = {
    "Margin": SeedSelector(model, margin_sampling),
    "EMR": SeedSelector(model, emr_sampling),
}
result = simulate(X, labels, selectors, budgets=20, n_trials=20, random_state=0)

# %%
# The rings are the rows that each strategy asked for in the first trial, and the line is the
# boundary that they lead to.
_, axes = plt.subplots(1, 3, figsize=(12, 3.8), layout="constrained")
mesh = np.mgrid[-4:4:80j, -3:3:60j]
for ax, (name, orders) in zip(axes, result.queries.items(), strict=False):
    asked = orders[0]
    selector = selectors[name].fit(X).teach(asked, labels[asked])
    proba = selector.predict_proba(rbf_kernel(mesh.reshape(2, -1).T, grid, gamma=0.1))
    ax.contour(*mesh, proba[:, 0].reshape(80, 60), [0.5], colors="0.3")
    ax.scatter(*points.T, c=np.where(labels, "tab:green", "tab:purple"), s=10)
    ax.scatter(*points[asked[2:]].T, s=80, facecolors="none", edgecolors="black")
    ax.set(title=name, xticks=[], yticks=[])
result.plot(ax=axes[2]).ax_.set_title("Mean of 20 trials")
plt.show()

# %%
# Where the classes are well separated, the rows near the boundary are the informative ones, and
# Margin can win. :doc:`/paper` shows how the two fare on real data.
