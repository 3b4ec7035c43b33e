"""From a study's entries to its list of runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from marginlab.catalog import find_builder
from marginlab.errors import InputError, SolverError
from marginlab.files import match_keys, match_names, name_key
from marginlab.reduction import Builder, takes
from marginlab.solving import SOLVERS, Solver, find_solver
from marginlab_models import Lq, as_norm

from . import axes
from .axes import as_axis, as_word
from .fingerprint import Pickled, digest
from .instances import inputs
from .instances.instance import Instance
from .results.table import PROBLEM
from .running.machine import AUTO
from .running.run import SolverConfig, Task


@dataclass(frozen=True)
class Variant:
    """A builder with one value for each of its settings, the norm among them."""

    name: str
    norm: str
    builder: Builder
    settings: Mapping[str, Any]
    #: The builder with its settings.
    recipe: Pickled
    instances: Sequence[Instance]


def read_variants(
    entry: Any, norms: Sequence[Any], instances: list[Instance], own: Mapping[str, Builder]
) -> list[Variant]:
    entry = entry if isinstance(entry, Mapping) else {"builder": entry}
    spec = axes.with_keys(entry, "builder", "name", "instances", "norm")
    if "builder" not in spec:
        raise InputError(f"A formulation needs the key builder, and this one has {list(spec)}.")
    given, name, groups = (spec.pop(key, None) for key in ("builder", "name", "instances"))
    if groups is not None:
        axes.expand({"instances": groups})  # refuses an empty list
        wanted = match_names(as_axis(groups), {i.group: None for i in instances}, "instance")
        instances = [instance for instance in instances if instance.group in wanted]
    stated, norms = list(spec), as_axis(spec.pop("norm", norms))
    variants = []
    for choice in as_axis(given):
        builder = find_builder(choice, {**inputs.OWN, **own})
        stem = choice if isinstance(choice, str) else as_word(getattr(builder, "func", builder))
        suited = inputs.suited(stem, builder, spec, instances)
        for held in {tuple(instance.holds) for instance in suited}:
            inputs.check_settings(builder, held, stated)
        axis = _named_norms(norms)
        for chosen in axes.expand(spec):
            for word, norm in axis.items() if takes(builder, "norm") else [("", None)]:
                settings = chosen if norm is None else chosen | {"norm": norm}
                title = axes.label(stem, name, spec, chosen)
                recipe = Pickled.of((builder, settings), f"The formulation {title}")
                variants.append(Variant(title, word, builder, settings, recipe, suited))
    return variants


def variants_as_given(instances: list[Instance], variants: list[Variant]) -> list[Variant]:
    """For the whole models that no formulation takes, the formulation that changes nothing."""
    taken = {instance.name for variant in variants for instance in variant.instances}
    left = [i for i in instances if "model" in i.holds and i.name not in taken]
    return read_variants("as_given", [2], left, {}) if left else []


def _named_norms(norms: Sequence[Any]) -> dict[str, Any]:
    """Two weighted norms print alike, so the later one gets its place in the list as well."""
    named: dict[str, Any] = {}
    for place, given in enumerate(norms, 1):
        norm = as_norm(given)
        word = as_word(norm)
        # A number stays a number, for builders that write the norm themselves.
        named[f"{word} #{place}" if word in named else word] = norm.q if type(norm) is Lq else norm
    if not named:
        raise InputError("The list of norms is empty.")
    return named


def read_solver_configs(
    entry: Any, raw: bool, reduce: bool, own: Mapping[str, Any]
) -> list[SolverConfig]:
    spec = dict(entry) if isinstance(entry, Mapping) else {"solver": entry}
    known = ("solver", "name", "options", "raw", "reduce")
    spec = match_keys(spec, known, "key of a solver,")
    name, options = spec.pop("name", None), spec.pop("options", {})
    if "solver" not in spec or not isinstance(options, Mapping):
        raise InputError(
            'Write a solver as "highs", or as {solver = "highs", options = {presolve = "off"}}.'
        )
    configs = []
    for how, chosen in product(axes.expand(spec), axes.expand(options)):
        given = how["solver"]
        word, solver = _find_solver(given, own)
        if solver == AUTO and chosen:
            raise InputError(f"Options belong to one solver, and not to {AUTO}.")
        reduced = axes.check_flag(how.get("reduce", reduce), "reduce")
        automatic = reduced or solver == AUTO
        if automatic and how.get("raw"):
            raise InputError(
                f"raw needs a named solver and the whole model, unlike {given}'s entry."
            )
        is_raw = not automatic and axes.check_flag(how.get("raw", raw), "raw")
        flags = {key: value for key, value in how.items() if key != "solver"}
        # A name for several solvers has to say which.
        stem = name if name is None or len(as_axis(spec["solver"])) == 1 else f"{word} {name}"
        title = axes.label(word, stem, {**spec, **options}, flags | chosen)
        configs.append(SolverConfig(title, solver, chosen, is_raw, reduced))
    return configs


def _find_solver(given: Any, own: Mapping[str, Any]) -> tuple[str, str | Solver]:
    """Its name in the results, and the solver: by name, or whole if it is the user's own."""
    if isinstance(given, str) and given in own:
        return given, replace(find_solver(own[given]), name=given)
    if callable(given) or (isinstance(given, Solver) and given.adapter):
        name = given.name if isinstance(given, Solver) else as_word(getattr(given, "func", given))
        return name, replace(find_solver(given), name=name)
    try:
        name = AUTO if given is None or name_key(given) == AUTO else find_solver(given).name
    except SolverError as error:
        raise SolverError(f"{error} Pass one of your own from Python, or with --code.") from None
    return name, name


def installed_solvers() -> list[str]:
    return [name for name, solver in SOLVERS.items() if solver.version]


def list_tasks(
    instances: list[Instance],
    variants: list[Variant],
    configs: list[SolverConfig],
    repeats: int,
    limits: Mapping[str, float],
) -> list[Task]:
    """The runs. Solvers take turns, so that a slow spell of the machine falls on all alike."""
    axes.check_count(sum(len(v.instances) for v in variants) * len(configs) * repeats)
    axes.check_distinct((instance.name for instance in instances), "instances")
    axes.check_distinct((f"{v.name} {v.norm}".strip() for v in variants), "formulations")
    axes.check_distinct((config.name for config in configs), "solvers")
    used: dict[str, list[Variant]] = {instance.name: [] for instance in instances}
    for variant in variants:
        for instance in variant.instances:
            used[instance.name].append(variant)
    ways = [Pickled.of(config, f"The solver {config.name}") for config in configs]

    tasks = []
    for instance in instances:
        if not used[instance.name]:
            raise InputError(f"No formulation of the study takes the instance {instance.name}.")
        data = instance.pickled()
        for variant, repeat in product(used[instance.name], range(1, repeats + 1)):
            settings = {k: axes.as_cell(v) for k, v in variant.settings.items() if k != "norm"}
            problem = {"instance": instance.name, "formulation": variant.name, "norm": variant.norm}
            for config, way in zip(configs, ways, strict=True):
                options = {key: axes.as_cell(value) for key, value in config.options.items()}
                labels = {
                    **problem,
                    "solver": config.name,
                    "repeat": repeat,
                    "raw": config.raw,
                    "reduce": config.reduce,
                    **limits,
                    "settings": {**options, **instance.settings, **settings},
                }
                key = run_key(
                    labels, data.digest, variant.recipe.digest, digest([way.digest, repr(limits)])
                )
                tasks.append(
                    Task(key, labels, data, variant.recipe, way, config.software, **limits)
                )
    return tasks


def run_key(labels: Mapping[str, Any], *digests: str) -> str:
    """What names a run in the store, from the digests of its data, its builder and its solver."""
    return digest([*(str(labels[name]) for name in (*PROBLEM, "repeat")), *digests])
