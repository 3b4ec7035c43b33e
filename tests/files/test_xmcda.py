import pytest

from marginlab.errors import InputError
from marginlab.files import read_table, read_xmcda
from marginlab.measures import Measure


def performances(name, **values):
    cells = "".join(
        f"<performance><criterionID>{criterion}</criterionID><value>{value}</value></performance>"
        for criterion, value in values.items()
    )
    row = f"<alternativeID>{name}</alternativeID>{cells}"
    return f"<alternativePerformances>{row}</alternativePerformances>"


def comparisons(kind, *pairs):
    listed = "".join(
        f"<pair><initial><alternativeID>{first}</alternativeID></initial>"
        f"<terminal><alternativeID>{second}</alternativeID></terminal></pair>"
        for first, second in pairs
    )
    content = f"<comparisonType>{kind}</comparisonType><pairs>{listed}</pairs>"
    return f"<alternativesComparisons>{content}</alternativesComparisons>"


@pytest.fixture
def saved(tmp_path):
    def save(*parts, prolog=""):
        root = '<x:XMCDA xmlns:x="http://www.decision-deck.org/2009/XMCDA-2.1.0">'
        (tmp_path / "p.xml").write_text(f"{prolog}{root}{''.join(parts)}</x:XMCDA>")
        return tmp_path / "p.xml"

    return save


def test_directions_inactive_items_and_relations(saved):
    one, half = (
        "<integer>1</integer>",
        "<rational><numerator>1</numerator><denominator>2</denominator></rational>",
    )
    found = read_xmcda(
        saved(
            "<performanceTable>",
            performances("a", cost=one, look="<label>fair</label>", old=one),
            performances("b", cost=half, look="<label>good</label>", old=one),
            performances("c", cost=one),
            '</performanceTable><criteria><criterion id="cost" name="Cost"><scale><quantitative>',
            "<preferenceDirection>min</preferenceDirection></quantitative></scale></criterion>",
            '<criterion id="look"><scale><qualitative>',
            "<preferenceDirection>min</preferenceDirection>",
            "<rankedLabel><label>good</label><rank>1</rank></rankedLabel>",
            "<rankedLabel><label>fair</label><rank>2</rank></rankedLabel></qualitative></scale>",
            '</criterion><criterion id="old"><active>false</active></criterion></criteria>',
            '<alternatives><alternative id="a"/><alternative id="b"/>',
            '<alternative id="c"><active>false</active></alternative></alternatives><categories/>',
            comparisons("leq", "ab", "ac"),
            comparisons("indif", "ab"),
            comparisons("incomparability", "ab"),
        )
    )
    assert found.table.to_dict() == {"cost": {"a": 1, "b": 0.5}, "look": {"a": "fair", "b": "good"}}
    assert (found.minimize, found.ordinal) == (["cost"], {"look": ["fair", "good"]})
    assert (found.prefer, found.indifferent) == ([("b", "a")], [("a", "b")])
    for remark, word in zip(found.unread, ["categories", "inactive", "not known"], strict=True):
        assert word in remark


@pytest.mark.parametrize(
    ("value", "message"),
    [("<real>1,5</real>", "'a' on 'x': <real> holds '1,5'"), ("<NA/>", "'a' has no value on 'x'")],
)
def test_a_bad_value_is_named(saved, value, message):
    with pytest.raises(InputError, match=message):
        read_table(saved("<performanceTable>", performances("a", x=value), "</performanceTable>"))


def test_entities_are_refused(saved):
    with pytest.raises(InputError, match="cannot be read as XML"):
        read_xmcda(saved("&a;", prolog='<!DOCTYPE x [<!ENTITY a "text">]>'))


def test_the_inputs_of_a_kappalab_service(shared_data):
    found = read_xmcda(shared_data / "xmcda/ls_ranking/in")
    assert found.table.shape == (15, 5) and found.table.loc["S021", "Lab"] == 0.875
    assert found.prefer[0] == ("S021", "S051") and found.thresholds["S021", "S051"] == 0.01
    assert found.shapley_preorder == [("Lon", "Hea", 0.05, False)]
    assert found.interaction_preorder == [(("Con", "Env"), ("Con", "Lon"), 0.01, False)]
    assert found.shapley_intervals == [("Lon", 0, 1)]
    assert found.interaction_intervals == [(("g1", "g2"), 0, 0.5)]
    assert (found.k_additivity, found.unread) == (2, [])


def test_the_stored_masses_give_the_stored_shapley_values(shared_data):
    found = read_xmcda([shared_data / "xmcda/shapley/in", shared_data / "xmcda/shapley/out"])
    shares = {
        name: sum(
            mass / len(members) for members, mass in found.capacity.items() if name in members
        )
        for name in found.criteria
    }
    assert len(shares) == 3 and shares == pytest.approx(found.shapley)


def criteria(*names):
    return "".join(f"<criterionID>{name}</criterionID>" for name in names)


def test_statements_about_a_capacity(saved):
    def pair(first, second):
        ends = f"<initial>{criteria(*first)}</initial><terminal>{criteria(*second)}</terminal>"
        return f"<pair>{ends}<value><real>0.05</real></value></pair>"

    def value(members, content):
        return f"<criterionValue>{criteria(*members)}<value>{content}</value></criterionValue>"

    ends = "<lowerBound><real>0</real></lowerBound><upperBound><real>0.5</real></upperBound>"
    masses = {"a": 0.2, "b": 0.5, "ab": 0.3}
    found = read_xmcda(
        saved(
            f"<criteriaComparisons><pairs>{pair('a', 'b')}{pair('ab', 'bc')}</pairs>",
            "</criteriaComparisons><criteriaValues>",
            *(value(members, f"<interval>{ends}</interval>") for members in ("a", "ab")),
            '</criteriaValues><criteriaValues mcdaConcept="mobiusValues">',
            *(value(members, f"<real>{mass}</real>") for members, mass in masses.items()),
            '</criteriaValues><criteriaValues mcdaConcept="shapleyValues">',
            value("a", "<real>0.35</real>"),
            '</criteriaValues><methodParameters><parameter name="kAdditivity">',
            "<value><integer>2</integer></value></parameter></methodParameters>",
        )
    )
    assert found.shapley_preorder == [("a", "b", 0.05, False)]
    assert found.interaction_preorder == [(("a", "b"), ("b", "c"), 0.05, False)]
    assert found.shapley_intervals == [("a", 0, 0.5)]
    assert found.interaction_intervals == [(("a", "b"), 0, 0.5)]
    assert (found.k_additivity, found.unread, found.shapley) == (2, [], {"a": 0.35})
    assert Measure.from_mobius(found.capacity).shapley()["a"] == pytest.approx(0.35)
