"""Checks for notebook 5."""

import numpy as np

from .marking import call, exercise, need, numbers, show, solved


@exercise("5.1")
def weight_interval(points, target, lowest, highest):
    ends = numbers([lowest, highest], (2,), "two numbers")
    need(0 <= ends[0] <= ends[1] <= 1, "Shares lie between 0 and 1, the lowest first.")
    rivals = points[(points != target).any(axis=1)]

    def winner(share):
        w = np.array([share, 1 - share])
        best = rivals[np.argmax(rivals @ w)]
        return best.tolist() if best @ w > np.dot(target, w) else None

    for share, outwards in zip(ends, [-0.002, 0.002], strict=True):
        rival = winner(share - outwards)
        need(rival is None, f"Near s = {share:.3f}, the point {rival} is worth more.")
        need(
            winner(share + outwards) is not None,
            f"It still wins beyond s = {share:.3f}. Each end is a tie with a hull neighbour.",
        )
    return "Every s in there gives the same decision, so there is no need to ask for more."


@exercise("5.2")
def beaten_by_a_mixture(points, target, first, second, share):
    pair = numbers([first, second], (2, 2), "two points, each with two objectives")
    share = numbers(share, (), "one share")
    for point in pair:
        need((points == point).all(axis=1).any(), f"No feasible choice scores {show(point)}.")
    need(0 <= share <= 1, "The share of a mixture lies between 0 and 1.")
    mixture = share * pair[0] + (1 - share) * pair[1]
    need(
        (mixture > target).all(),
        f"Your mixture scores {show(mixture)}, which is not above {show(target)} on both "
        "objectives. Try the ends of the hull's edge that passes over the point.",
    )
    return f"Any weights prefer {show(mixture)} to it, and so prefer one of your two points."


@exercise("5.3")
def chebyshev(profits, points, front, builder):
    ideal = points.max(axis=0) + 1
    for point in front:
        importance = 1 / (ideal - point)
        model = call(builder, importance, ideal)
        solved(model, "MILP")
        need(hasattr(model, "x"), "Keep the knapsack's variable model.x.")
        found = profits.to_numpy() @ [round(x.value) for x in model.x.values()]
        need(
            (found == point).all(),
            f"With importance {show(importance)} your model picks {show(found)}, whose largest "
            f"weighted shortfall is {max(importance * (ideal - found)):.4g}. That of {show(point)} "
            "is 1. Bound each shortfall separately; their sum is a weighted sum again.",
        )
    return f"It reached all {len(front)} efficient points, supported or not."
