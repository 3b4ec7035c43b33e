"""A part of XMCDA is used where its meaning is certain, and is otherwise reported as unread."""

import math

import pytest

import marginlab as ml

ROOTS = {
    2: '<x:XMCDA xmlns:x="http://www.decision-deck.org/2012/XMCDA-2.2.1">{}</x:XMCDA>',
    3: '<x:XMCDA xmlns:x="http://www.decision-deck.org/2019/XMCDA-3.1.1">{}</x:XMCDA>',
    4: '<xmcda xmlns="http://www.decision-deck.org/2021/XMCDA-4.0.0">{}</xmcda>',
}


def tag(path, *content, **attributes):
    """Nested elements, with the attributes on the outermost."""
    name, _, inner = path.partition("/")
    said = "".join(f' {key}="{value}"' for key, value in attributes.items())
    body = tag(inner, *content) if inner else "".join(map(str, content))
    return f"<{name}{said}>{body}</{name}>"


def values(cell):
    kind = {bool: "boolean", int: "integer", float: "real", str: "label"}[type(cell)]
    return tag(f"values/value/{kind}", str(cell).lower())


def table(**rows):
    def row(name, cells):
        cells = zip("xy", cells, strict=True)
        listed = (tag("performance", tag("criterionID", c), values(v)) for c, v in cells)
        return tag("alternativePerformances", tag("alternativeID", name), *listed)

    return tag("performanceTable", *(row(*item) for item in rows.items()))


def pairs(*given, before="", **attributes):
    def pair(first, second, *value):
        ends = tag("initial/alternativeID", first), tag("terminal/alternativeID", second)
        return tag("pair", *ends, *map(values, value))

    listed = tag("pairs", *(pair(*cells) for cells in given))
    return tag("alternativesComparisons", before, listed, **attributes)


def by_alternative(concept, item="alternativeValue", **cells):
    listed = (tag(item, tag("alternativeID", name), values(v)) for name, v in cells.items())
    return tag("alternativesValues", *listed, mcdaConcept=concept)


def interval(concept, **ends):
    value = tag("value/interval", *(tag(f"{end}Bound/real", v) for end, v in ends.items()))
    item = tag("criterionValue", tag("criterionID", "x"), value)
    return tag("criteriaValues", item, mcdaConcept=concept)


@pytest.fixture
def saved(tmp_path):
    def save(*parts, version=2):
        (tmp_path / "p.xml").write_text(ROOTS[version].format("".join(parts)))
        return tmp_path / "p.xml"

    return save


BIPOLAR = tag("valuation/quantitative", tag("minimum/real", -9), tag("maximum/real", 9))
GEQ = tag("comparisonType", "geq")


@pytest.mark.parametrize(
    ("part", "indifferent"),
    [
        (pairs(("a", "b", True), ("c", "d", False)), []),
        (pairs(("a", "b", 9), ("c", "d", -9), ("d", "c", 0), before=BIPOLAR), []),
        (pairs(("a", "b", 1), ("c", "d", 0), name="strictPreferences"), []),
        (pairs("ab", "aa", "cd", "dc", before=GEQ), [("c", "d")]),
        (pairs("ba", before=tag("comparisonType", "leq"), id="list1"), []),
    ],
)
def test_only_the_pairs_that_hold_are_preferences(saved, part, indifferent):
    found = ml.read_xmcda(saved(part))
    assert (found.prefer, found.indifferent, found.unread) == ([("a", "b")], indifferent, [])


@pytest.mark.parametrize(
    "part",
    [
        pairs("ab", before=tag("criterionID", "x")),
        pairs("ab", mcdaConcept="non-preference"),
        pairs("ab", before=GEQ, mcdaConcept="discordance"),
        pairs(("a", "b", 0.7), ("b", "a", 0.4), mcdaConcept="preference"),
        pairs(("a", "b", "incomparable")),
        by_alternative("net outranking flows", a=2, b=1),
        by_alternative("rank acceptability", a=1, b=1),
        by_alternative("ranking", a=0.9, b=0.2),
        interval("vetoThresholds", lower=0.1, upper=0.2),
        interval("weights", lower=10, upper=20),
        tag(
            "criteriaComparisons",
            tag("pairs/pair", tag("initial/criterionID", "x"), tag("terminal/criterionID", "y")),
            mcdaConcept="order of display",
        ),
    ],
)
def test_anything_else_is_reported_as_unread(saved, part):
    found = ml.read_xmcda(saved(part))
    assert len(found.unread) == 1 and "is not read" in found.unread[0]
    assert not (found.prefer or found.ranking or found.shapley_intervals or found.shapley_preorder)


def test_an_interval_with_one_end_is_one_bound(saved):
    path = saved(table(a=(1, 9), b=(0, 0)), pairs("ab"), interval("importance", lower=0.8))
    assert ml.read_xmcda(path).shapley_intervals == [("x", 0.8, math.inf)]
    assert ml.learn_weights(ml.read_problem(path).problem).weights["x"] == pytest.approx(0.8)


EACH = (tag("criterionValue", tag("criterionID", name), values(2)) for name in "xy")


@pytest.mark.parametrize(
    "segments",
    [
        tag("methodParameters", tag("parameter", values(2), name="criteriaSegments")),
        tag("criteriaValues", *EACH, mcdaConcept="numberOfSegments"),
    ],
)
def test_segments_give_value_curves(saved, segments):
    scores = table(even=(3, 3), left=(8, 0), right=(0, 8))
    loaded = ml.read_problem(
        saved(scores, by_alternative("ranks", even=1, left=2, right=3), segments)
    )
    assert ml.learn_weights(loaded.problem).ranking.tolist() == [1, 2, 3] and not loaded.remarks


@pytest.mark.parametrize(("version", "s"), [(3, ""), (4, "s")])
def test_later_versions(saved, version, s):
    def scale(name, kind, *content):
        inner = tag(f"scales/scale/{kind}", tag("preferenceDirection", "min"), *content)
        return tag(f"criterionScale{s}", tag("criterionID", name), inner)

    def row(kind, first, second, value):
        return tag("row", tag(kind, first), tag("column", tag(kind, second), values(value)))

    ranks = {"fair": 2, "good": 1}.items()
    levels = (tag("valuedLabel", tag("label", k), tag("value/integer", v)) for k, v in ranks)
    members = (tag("element/criterionID", name) for name in "xy")
    mass = tag(f"criteriaSetValue{s}", tag("criteriaSetID", "both"), values(0.25))
    assigned = (
        tag("alternativeAssignment", tag("alternativeID", a), tag("categoryID", grade))
        for a, grade in (("a", "pass"), ("b", "fail"))
    )
    parameter = tag("programParameter" if s else "parameter", values(2), id="k_additivity")
    path = saved(
        tag("criteriaSets", tag("criteriaSet", *members, id="both")),
        table(a=(1, "good"), b=(2, "fair")),
        tag("alternativesAssignments", *assigned),
        tag("alternativesMatrix", row("alternativeID", "a", "b", True), name="preferences"),
        tag("alternativesMatrix", row("alternativeID", "b", "a", 1)),
        by_alternative("alternativesRanks", f"alternativeValue{s}", a=1, b=2),
        tag("criteriaMatrix", row("criterionID", "x", "y", 0.1), name="shapleyPreorderConstraints"),
        tag(
            "criteriaScales",
            scale("x", "quantitative"),
            scale("y", "qualitative", tag("valuedLabels", *levels)),
        ),
        tag("criteriaSetsValues", mass, mcdaConcept="mobiusValues"),
        tag("programParameters", parameter),
        version=version,
    )
    found = ml.read_xmcda(path)
    assert found.table.to_dict("list") == {"x": [1, 2], "y": ["good", "fair"]}
    assert (found.minimize, found.ordinal) == (["x"], {"y": ["fair", "good"]})
    assert (found.prefer, found.ranking) == ([("a", "b")], {"a": 1, "b": 2})
    assert found.shapley_preorder == [("x", "y", 0.1, False)]
    assert (found.capacity, found.k_additivity) == ({frozenset("xy"): 0.25}, 2)
    assert len(found.unread) == 1 and "<alternativesMatrix> is not read" in found.unread[0]
    graded = ml.read_problem(path, grade_levels=["fail", "pass"]).problem.statements.orders[-1]
    assert graded.level.tolist() == [1, 0] and not graded.ties
