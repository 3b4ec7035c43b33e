"""Drawing that would only clutter the notebooks."""

import matplotlib.pyplot as plt
import numpy as np

from marginlab_models import as_norm

# Okabe and Ito's colours, which the colour-blind can tell apart.
BLUE, ORANGE, GREEN, PINK, GREY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#777777"
COLOURS = (BLUE, ORANGE, GREEN, PINK, "#E69F00", "#000000")


def panels(count=1, width=4.4, height=4.0, **shared):
    """A row of axes, or a single one."""
    size = (count * width, height)
    return plt.subplots(1, count, figsize=size, layout="constrained", **shared)[1]


def arrow(ax, start, end, colour=GREY, gap=0):
    style = {"arrowstyle": "-|>", "color": colour, "lw": 1.5, "shrinkA": gap, "shrinkB": gap}
    ax.annotate("", end, start, arrowprops=style)


def name_point(ax, point, text, colour="black", offset=(6, 5)):
    ax.plot(*point, "o", color=colour, zorder=4)
    ax.annotate(text, point, xytext=offset, textcoords="offset points", color=colour)


def actions(ax, table, pairs):
    """Actions in the plane, with an arrow from the worse of each pair to the better."""
    for better, worse in pairs:
        arrow(ax, table.loc[worse], table.loc[better], gap=5)
    for name, scores in table.iterrows():
        outwards = (scores - table.mean()).to_numpy()  # away from the arrows
        name_point(ax, scores, name, offset=12 * outwards / np.linalg.norm(outwards) - 4)
    ax.set(xlabel=table.columns[0], ylabel=table.columns[1], aspect="equal")
    ax.margins(0.15)


def weight_plane(ax, D, lead, top):
    """The line ω·d = lead for each row of D, and in grey the weights that satisfy them all."""
    w1, w2 = np.meshgrid(*2 * [np.linspace(0, top, 400)])
    leads = np.stack([w1, w2], axis=-1) @ D.to_numpy().T
    ax.contourf(w1, w2, leads.min(axis=-1), [lead, np.inf], colors="#e4e4e4")
    for (name, d), colour in zip(D.iterrows(), COLOURS, strict=False):
        normal_line(ax, d, lead, color=colour, lw=1.3, label=name)
    ax.set(xlim=(0, top), ylim=(0, top), aspect="equal")
    ax.set(xlabel=f"weight of {D.columns[0]}", ylabel=f"weight of {D.columns[1]}")


def ball(ax, norm, radius=1.0, centre=(0, 0), **style):
    """The points at this distance from the centre."""
    angles = np.linspace(0, 2 * np.pi, 721)
    rays = np.c_[np.cos(angles), np.sin(angles)]
    lengths = np.array([as_norm(norm)(ray) for ray in rays])
    ax.plot(*(np.asarray(centre) + radius * rays / lengths[:, None]).T, **style)
    ax.set_aspect("equal")


def normal_line(ax, w, level=0.0, **style):
    """The line ω·x = level."""
    w = np.asarray(w, dtype=float)
    foot = level * w / (w @ w)
    ax.axline(foot, foot + np.array([-w[1], w[0]]) / np.linalg.norm(w), **style)


def contours(ax, function, levels, **style):
    """Level curves on [−1, 1]² of a function that takes a row for each point."""
    f1, f2 = np.meshgrid(*2 * [np.linspace(-1, 1, 151)])
    values = np.asarray(function(np.c_[f1.ravel(), f2.ravel()])).reshape(f1.shape)
    ax.contour(f1, f2, values, levels, **{"colors": "black", "linestyles": "solid", **style})
    ax.plot([-1, 1], [-1, 1], ":", color=GREY, lw=0.8)
    ax.set(xlabel="$f_1$", ylabel="$f_2$", aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])


def classes(ax, X, y):
    for label, colour, marker in [(1, BLUE, "o"), (-1, ORANGE, "s")]:
        ax.scatter(*X[y == label].T, s=16, color=colour, marker=marker, label=f"y = {label:+d}")
