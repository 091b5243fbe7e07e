"""The embedding space, and each event's response by profile."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.manifold import TSNE

from ledgerwatch_models.embeddings.artefact import LAGS
from ledgerwatch_models.embeddings.baseline import mean

KINDS = {"holiday": "#0072b2", "promotion": "#d55e00"}
PROFILES = ("#999999", "#0072b2", "#009e73", "#d55e00")


def _save(figure, path):
    figure.savefig(path, dpi=80)
    plt.close(figure)


def draw_space(embeddings, names, path):
    projection = TSNE(metric="cosine", perplexity=min(18, len(embeddings.vectors) - 1), random_state=0)
    points = projection.fit_transform(embeddings.vectors)
    figure, axes = plt.subplots(figsize=(10, 6.5), layout="constrained")
    for kind, colour in KINDS.items():
        axes.scatter(
            *points[[o.kind == kind for o in embeddings.occurrences]].T, color=colour, s=22, label=kind
        )
    for key in sorted(embeddings.keys):
        own = points[[o.key == key for o in embeddings.occurrences]]
        axes.fill(*own.T, color="#bbbbbb", alpha=0.5, zorder=0)
        top = own[:, 0].mean(), own[:, 1].max()
        axes.annotate(names[key], top, (0, 6), textcoords="offset points", ha="center", fontsize=9)
    axes.set(xticks=[], yticks=[], title="Event embeddings under t-SNE: one point for each year's occurrence")
    axes.margins(0.08)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    _save(figure, path)


def draw_responses(embeddings, names, path):
    keys = list(dict.fromkeys(occurrence.key for occurrence in embeddings.occurrences))
    figure, grid = plt.subplots(-(-len(keys) // 4), 4, figsize=(11, 9), sharex=True, layout="constrained")
    for axes, key in zip(grid.flat, keys, strict=False):
        own = [occurrence.key == key for occurrence in embeddings.occurrences]
        lifts = mean(np.moveaxis(embeddings.lifts[own], 0, -1))
        last = embeddings.occurrences[own.index(True)]
        axes.axvspan(-0.5, (last.end - last.start).days + 0.5, color="#eeeeee")
        for profile, colour, lift in zip(embeddings.profiles, PROFILES, lifts, strict=True):
            axes.plot(LAGS, lift, color=colour, linewidth=1.2, label=profile)
        axes.set_title(names[key], fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *grid.flat[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    figure.supxlabel("Days from the event's start. The event is shaded; other events show in its window")
    figure.supylabel("Actual less baseline, in typical days")
    _save(figure, path)
