"""The figures that the reports of `train` and `compare` share."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from pumpwatch.reports import figures
from pumpwatch.reports.chart import Chart
from pumpwatch.window import Floats
from pumpwatch_training.windows import Labels

TSNE_CAPTION = (
    "Each mark is a window, and alike windows lie together. The axes and the gaps between groups "
    "mean nothing. Nothing was held out for it, so it is a picture and no evidence of accuracy."
)
ONE_POINT = "With one training window a class in each fold, there is only one point."


def confusion(labels: Labels, predicted: Labels, classes: Sequence[str]) -> Chart:
    """A confusion matrix. Verdicts that are no class, such as `unknown`, get their own columns."""
    judged = [*classes, *sorted(set(predicted.tolist()) - set(classes))]
    counts = [
        [np.sum((labels == row) & (predicted == column)) for column in judged] for row in classes
    ]
    return figures.confusion(counts, actual=classes, judged=judged)


def learning(
    sizes: Sequence[int],
    accuracies: Mapping[str, Sequence[float]],
    y_label: str = "Balanced accuracy, %",
) -> Chart:
    return figures.curves(
        {name: (sizes, 100 * np.array(shares)) for name, shares in accuracies.items()},
        x_label="Training windows a class, at most",
        y_label=y_label,
        y_range=(0, 100),
        log_x=True,
    )


def ranking(ranks: Mapping[str, float], kept: Collection[str]) -> Chart:
    ordered = dict(sorted(ranks.items(), key=lambda item: item[1]))
    return figures.bars(ordered, label="Rank; 1 is best", highlight=kept, number="{:.2g}")


def tsne(rows: Floats, groups: Labels, names: Sequence[str]) -> Chart:
    embedding = TSNE(
        perplexity=float(np.clip((len(rows) - 1) / 4, 1, 30)),
        learning_rate=min(len(rows), 50),  # the usual least, 50, scatters a handful of points
        init="pca" if rows.shape[1] > 1 else "random",
        max_iter=500,
        random_state=0,
    )
    with threadpool_limits(1):  # on so few points, threads mostly wait for each other
        points = embedding.fit_transform(StandardScaler().fit_transform(rows))
    return figures.scatter({name: points[groups == name] for name in names})
