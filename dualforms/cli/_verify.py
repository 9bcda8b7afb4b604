"""`dualforms verify`."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from dualforms._core.files import STANDARD
from dualforms.cli import _console, _options, _proofs, _vector, _verdict
from dualforms.cli._program import examples
from dualforms.cli._recipe import TASKS, Recipe, flag
from dualforms.cli._source import Source, targets
from dualforms.data import Dataset
from dualforms.errors import InputError
from dualforms.post.certificate import Certificate
from dualforms.problem import Problem

if TYPE_CHECKING:
    from dualforms.interop.liblinear_file import LinearModel
    from dualforms.interop.libsvm_file import Model

Judged = tuple[Certificate, Dataset, Problem | None, _proofs.Proofs]
NOT_IN_THE_FILE = ("C", "epsilon", "nu", "class_weight")
IN_THE_FILE = ("method", "kernel", "gamma", "degree", "coef0")
VECTORS = ("alpha", "w", "coef")
NUMBER = _options.Number("a number", lambda _: True)


@click.command(
    short_help="Judge a model file or your own answer, and name the fault.",
    epilog=examples(
        "verify heart_scale --model heart_scale.model -C 1",
        "verify cpusmall --model svr.model -C 10 --epsilon 0.5 --json",
        "verify normal.txt --model one_class.model --nu 0.1",
        "verify points.csv -C 10 --w w.txt --w0=-1.67 --decimals 2",
        "verify points.csv -C inf --alpha alpha.txt --w0=-1/3",
    ),
)
@click.argument("data")
@click.option(
    "--model", metavar="FILE", help="A model of LIBSVM or LIBLINEAR. Pass -C and --nu as in training."
)
@click.option("--alpha", metavar="FILE", help="Multipliers, one for each row of DATA, not multiplied by y.")
@click.option("--w", metavar="FILE", help="Weights, one for each feature of a linear or poly kernel.")
@click.option("--coef", metavar="FILE", help="The c of f = sum c_i K(x_i, x) + w0, from a primal solver.")
@click.option(
    "--w0",
    type=NUMBER,
    help="The offset, which is minus LIBSVM's rho. [default: the best one]",
)
@click.option("--rho", type=NUMBER, help="The margin of nu_svm or one_class. [default: the best one]")
@click.option("--radius", type=NUMBER, help="The R of svdd. [default: the best one]")
@click.option(
    "--decimals",
    type=click.IntRange(0, 15),
    metavar="N",
    help="Take the answer as rounded to N places, and pass it if some optimum rounds to it.",
)
@click.option("--prove", is_flag=True, help="Also bound the optimum by ball arithmetic, which is slower.")
@_options.problem("linear")
@_options.data
@_options.tol
@_options.jobs
@_options.as_json
@_options.report
def verify(model: str | None, prove: bool, as_json: bool, report: str | None, **options: Any) -> int:
    """Judge an answer that was computed elsewhere, on the DATA that it was trained on.

    One of the files may be -, for standard input. The exit status is 0 for optimal or inexact, 1 for any
    other verdict, and 2 for bad input.
    """
    source = _options.gathered(Source, options)
    recipe = _options.gathered(Recipe, options)
    parts = (*VECTORS, "w0", "rho", "radius", "decimals")
    answer = {name: options[name] for name in parts if options[name] is not None}
    _console.check_files(report, source.data, model, *map(options.get, VECTORS), as_json=as_json)
    how = {"tol": options["tol"], "n_jobs": options["jobs"]}
    with _console.working("verifying", options["jobs"]):
        if model is None:
            certificate, dataset, problem, proofs = _plain(source, recipe, answer, how, prove)
        else:
            _refuse_with_model([*answer, *recipe.given()])
            certificate, dataset, problem, proofs = _libsvm(source, recipe, model, how, prove)
    _console.write_report(report, _verdict.with_lines(certificate, dataset), problem)
    if as_json:
        _console.json_result(_proofs.added_to_figures(_verdict.figures(certificate, dataset), proofs))
    else:
        text = _proofs.added_to_text(_verdict.text(certificate, dataset), proofs)
        _console.result(text, aside=report == STANDARD)
    return _verdict.status(certificate)


def _plain(
    source: Source, recipe: Recipe, answer: dict[str, Any], how: dict[str, Any], prove: bool
) -> Judged:
    from dualforms import verifying

    has_offset = answer.keys() - {"decimals"} or (recipe.method == "nu_svr" and recipe.epsilon is not None)
    if answer.keys().isdisjoint(VECTORS) and not ("decimals" in answer and has_offset):
        raise InputError(
            "There is no answer to judge. Pass --model FILE, --alpha FILE, --w FILE or --coef FILE."
        )
    if "alpha" not in answer:  # the size of the multipliers depends on whether C or lam is meant
        recipe = recipe.in_own_terms()
    if recipe.method == "nu_svr" and recipe.epsilon is not None:  # there, it is part of the answer
        answer["epsilon"] = recipe.epsilon
        recipe = replace(recipe, epsilon=None)
    recipe, dataset = recipe.read(source, "linear", signs=True)
    problem = recipe.problem(dataset, source.scaled(dataset)[0])
    if "alpha" in answer:
        answer["alpha"] = _vector.read(answer["alpha"], problem.n, "row of the data, with 0 off the support")
    if "coef" in answer:
        answer["coef"] = _vector.read(answer["coef"], problem.n, "row of the data")
    if "w" in answer:
        size = problem.kernel.n_features(dataset.schema.n_features)
        if size is None:
            raise InputError(
                f"--w needs explicit features, and {problem.kernel} has none. Pass --kernel linear."
            )
        answer["w"] = _vector.read(answer["w"], size, "feature of the kernel")
    if problem.classes is not None and problem.classes.tolist() != [-1, 1]:
        _console.note("The label {!r} counts as -1, and {!r} as +1.".format(*problem.classes.tolist()))
    if recipe.kernel == "rbf" and recipe.gamma is None:
        _console.note(f"The kernel is taken to be {problem.kernel}. State yours with --gamma.")
    certificate = verifying.verify(problem, **answer, **how)
    # A proof bounds the optimum, so it can do without the parts that it does not take.
    claim = {name: answer[name] for name in ("alpha", "w0", "w") if name in answer}
    if not claim.keys() & {"alpha", "w"} or "coef" in answer:
        claim = {"alpha": certificate.rows.alpha}
    return certificate, dataset, problem, {None: verifying.prove(problem, **claim)} if prove else {}


def _refuse_with_model(given: list[str]) -> None:
    if spare := [name for name in given if name not in (*NOT_IN_THE_FILE, *IN_THE_FILE)]:
        raise InputError(
            f"{flag(spare[0])} does not apply with --model, whose file holds the method, the kernel and the "
            "answer. Leave it out."
        )


def _held(model: Model | LinearModel) -> dict[str, Any]:
    """What the file says of the options of training."""
    from dualforms.interop.libsvm_file import KERNELS, Model

    if not isinstance(model, Model):
        return {"method": model.method, "kernel": "linear"}
    kernel = next(name for name, (kind, _) in KERNELS.items() if isinstance(model.kernel, kind))
    held = {"method": model.method, "kernel": kernel}
    if model.is_constant:
        return held | {"kernel": "polynomial", "degree": 0}
    return held | {name: getattr(model.kernel, name) for name in KERNELS[kernel][1]}


def _require_agreement(recipe: Recipe, held: dict[str, Any]) -> None:
    """The options of training may be typed again, if they say what the file says."""
    kernel = held["kernel"]
    given = [name for name in recipe.given() if name in IN_THE_FILE]
    if held.get("degree") == 0:
        given = [name for name in given if name in held]  # gamma and coef0 make no difference
    for name in given:
        typed = getattr(recipe, name)
        stored = held.get(name)
        typed = "polynomial" if typed == "poly" else typed
        numbers = isinstance(typed, float) and stored is not None
        # Older versions of LIBSVM write six digits.
        if not (math.isclose(float(typed), held[name], rel_tol=1e-5) if numbers else typed == stored):
            has = f"a {kernel} kernel" if stored is None else f"{name} {stored}"
            raise InputError(f"{flag(name)} is {typed}, but the model file has {has}. Leave it out.")


def _libsvm(source: Source, recipe: Recipe, path: str, how: dict[str, Any], prove: bool) -> Judged:
    from dualforms import libsvm, verifying
    from dualforms.interop import libsvm_file
    from dualforms.interop.training import OPTIONS, Settings

    model = libsvm_file.read(path)
    _require_agreement(recipe, _held(model))
    if source.sequence is not None:
        raise InputError("--sequence does not apply with --model: LIBSVM has no kernel for strings.")
    if spare := [
        name for name in recipe.given() if name in set(NOT_IN_THE_FILE) - set(OPTIONS[model.method])
    ]:
        raise InputError(f"{flag(spare[0])} does not apply to this {model.method} model. Leave it out.")
    dataset = source.read(TASKS[model.method])
    X, _ = source.scaled(dataset)
    weights = recipe.class_weights(dataset)
    settings = Settings(recipe.C, recipe.epsilon, recipe.nu, weights, dataset.schema.first_index)
    fits = libsvm._fits(model, X, None if model.method == "one_class" else targets(dataset), settings)
    certificate, problem = libsvm._judge(fits, **how)
    proofs = {}
    if prove:
        for part, build in fits.items():
            fit = build()
            proofs[part] = verifying.prove(fit.problem, fit.alpha, fit.w0, fit.w)
    return certificate, dataset, problem, proofs
