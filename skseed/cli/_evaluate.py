"""The commands that replay labelling on data whose labels are known."""

import math
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import skseed
from skseed.cli._app import PATH, app, reading_options
from skseed.cli._output import counted, note, say, show_table
from skseed.project._names import label_like

if TYPE_CHECKING:
    from skseed import SeedSelector, Simulation

_MODELS = {
    "default": "GraphSmoothedClassifier, with variance sampling unless named otherwise",
    "paper": "LaplacianLabelPropagation, the model of Ehara et al. (2013)",
    "logistic": "scikit-learn's LogisticRegression, which ignores unlabelled rows",
}
_USUAL = (
    *("default", "default-random"),
    *("paper-emr", "paper-margin", "paper-random"),
    *("logistic-margin", "logistic-random"),
)
_PAIRS = *_USUAL, "default-margin", "default-emr"
_METRICS = {"accuracy": "Accuracy", "mrr": "Mean reciprocal rank", "f1_macro": "Macro F1"}

_seed = click.option(
    "--seed", "random_state", type=click.IntRange(0, 2**32 - 1), default=0, help="Seeds the trials."
)
_plot = click.option("--plot", type=PATH, help="A .png, .svg or .pdf file for the learning curves.")
_force = click.option("--force", is_flag=True, help="Replace files that exist.")


def _trials(default: int) -> Any:
    return click.option(
        "--trials",
        "n_trials",
        type=click.IntRange(1, 1000),
        default=default,
        show_default=True,
        help="How often to repeat.",
    )


@app.command()
@_trials(3)
@_seed
@_plot
@_force
def demo(plot: Path | None, force: bool, **options: Any) -> None:
    """Compare the strategies on SciPy's docstrings, offline."""
    if plot:
        _check_picture(plot, force)
    corpus = skseed.load_scipy_docstrings()
    say(
        f"Sorting {len(corpus.data):,} of SciPy's docstrings into their "
        f"{len(set(corpus.target))} subpackages."
    )
    say("Each strategy starts from one label a class and asks for five more at a time.")
    say("It is scored on a quarter of the rows, which it may not ask for.")
    budgets = [10, 20, 30, 50, 70, 100]
    result = skseed.simulate(
        corpus.data,
        corpus.target,
        _selectors(_USUAL),
        budgets=budgets,
        batch_size=5,
        progress=True,
        **options,
    )
    _show_scores(result, ["accuracy", "mrr"], budgets)
    _show_sample(corpus, result.queries["default"][0, :50])
    if plot:
        _save_picture(result, "accuracy", plot)
    say("\nOn a labelled file of yours:    skseed simulate FILE --label COLUMN")
    say("To label an unlabelled one:     skseed init PROJECT FILE")


@app.command()
@click.argument("file", type=PATH)
@click.option("--label", metavar="COL", help="The column of true labels; by default 'label'.")
@click.option("--text", metavar="COL", multiple=True, help="The column of text, or several.")
@click.option("--missing", metavar="LABEL", multiple=True, help="A label that means unlabelled.")
@click.option("--header/--no-header", default=True, help="Whether a row names the columns.")
@reading_options
@click.option(
    "--strategy",
    "names",
    type=click.Choice(_PAIRS),
    metavar="NAME",
    multiple=True,
    help=f"One of {', '.join(_PAIRS)}. Repeat it for more; by default all but the last two.",
)
@click.option(
    "--budget", type=click.IntRange(1), help="The most labels; by default 10 a class, or 100."
)
@click.option(
    "--batch", type=click.IntRange(1), default=10, show_default=True, help="Labels a round."
)
@click.option(
    "--start", type=click.IntRange(0), default=1, show_default=True, help="Given labels a class."
)
@click.option(
    "--metric", type=click.Choice(list(_METRICS)), default="accuracy", help="Accuracy by default."
)
@click.option(
    "--target",
    type=float,
    help="A score to reach; by default two that suit the results.",
)
@_trials(5)
@click.option("--jobs", "n_jobs", type=click.IntRange(1), help="How many trials run at once.")
@_seed
@_plot
@click.option("-o", "--output", type=PATH, help="A table file for the score of every trial.")
@_force
def simulate(
    file: Path,
    names: tuple[str, ...],
    budget: int | None,
    batch: int,
    start: int,
    metric: str,
    target: float | None,
    plot: Path | None,
    output: Path | None,
    force: bool,
    **options: Any,
) -> None:
    """See how many labels each strategy needs on a labelled file.

    A quarter of FILE is kept for testing. The other labels are hidden until a strategy asks for
    them. Without --plot, the curves go to a new file such as learning-curves.png.
    """
    from skseed.project._writing import check_writable, write_table

    if target is not None and not 0 < target <= 1:
        raise ValueError(f"--target is a score between 0 and 1, such as 0.9, not {target:g}.")
    if plot:
        _check_picture(plot, force, [file])
    if output:
        check_writable(output, overwrite=force, inputs=[file])
    running = {key: options.pop(key) for key in ("n_trials", "n_jobs", "random_state")}
    texts, labels = _read_labelled(file, **options)
    metrics = list(dict.fromkeys([metric, "accuracy", "mrr"]))
    result = skseed.simulate(
        texts,
        labels,
        _selectors(names or _USUAL),
        budgets=budget,
        n_seeds=start,
        batch_size=batch,
        scoring=metrics,
        missing_label=None,
        progress=True,
        **running,
    )
    say(f"{file} has {len(texts):,} rows in {len(set(labels)):,} classes.")
    *earlier, last = result.scores.index.unique("n_labels")
    round_ones = [n for n in earlier if str(n).rstrip("0") in ("1", "2", "5")]
    _show_scores(result, metrics, [*round_ones[-5:], last])
    _show_verdict(result, metric, target)
    if output:
        write_table(result.scores.reset_index(), output, overwrite=force)
        note(f"Wrote the scores to {output}.")
    try:
        _save_picture(result, metric, plot or _unused_name())
    except ImportError as error:
        note(f"No curves were drawn. {error}")


def _read_labelled(file: Path, **options: Any) -> tuple[list[str], list[str | None]]:
    from skseed.project._items import read_items

    items = read_items(file, id="", **options)
    if items.columns.label is None:
        likely = label_like(items.columns.names)
        raise ValueError(
            f"Name the column of {file} that holds the true labels, as in --label "
            f"{likely or 'topic'!r}."
        )
    if items.columns.label in items.columns.text:
        raise ValueError(f"The column {items.columns.label!r} cannot be both --label and --text.")
    if blanks := items.labels.count(None):
        raise ValueError(
            f"{file} has {counted(blanks, 'row')} without a label, first row "
            f"{items.table.index[items.labels.index(None)]}. A simulation needs the true label of "
            "every row: save the labelled ones in a file of their own."
        )
    return items.texts, items.labels


def _selectors(names: Iterable[str]) -> dict[str, "SeedSelector"]:
    from sklearn.linear_model import LogisticRegression

    models = {
        "default": None,
        "paper": skseed.LaplacianLabelPropagation(),
        # With scikit-learn's defaults, so few labels would make it predict the largest class.
        "logistic": LogisticRegression(C=10, class_weight="balanced", solver="newton-cg"),
    }
    selectors = {}
    for name in names:
        model, _, strategy = name.partition("-")
        sampling = getattr(skseed, f"{strategy}_sampling") if strategy else None
        selectors[name] = skseed.SeedSelector(models[model], sampling)
    return selectors


def _show_scores(result: "Simulation", metrics: list[str], budgets: list[int]) -> None:
    names, trials = list(result.queries), len(result.scores.index.unique("trial"))
    for metric in metrics:
        table = result.curves(metric)["mean"].unstack().loc[names, budgets]
        table["all"] = result._ceilings(metric)
        say(f"\n{_METRICS[metric]} by labels spent, mean of {counted(trials, 'trial')}")
        rows = table.map("{:.3f}".format).itertuples()
        show_table(["Strategy", *map(str, table.columns)], rows)
    say()
    for model in dict.fromkeys(name.partition("-")[0] for name in names):
        say(f"{model + ':':10}{_MODELS[model]}")


def _show_verdict(result: "Simulation", metric: str, target: float | None) -> None:
    """Print the labels that each strategy needs, and whether the best one's lead is luck."""
    last, tests = result.scores.index.unique("n_labels")[-1], result.compare(metric=metric)
    # By default, one score that half the strategies reach, and one close to the best possible.
    typical = result.curves(metric)["mean"].xs(last, level="n_labels").median()
    usual = {math.floor(100 * s) / 100 for s in (typical, 0.9 * result._ceilings(metric).max())}
    targets = [target] if target else sorted(usual)
    needed = [result.labels_needed(score, metric) for score in targets]
    # Pairs come in the order of their means, so the first names the best.
    leads = tests[tests["better"].isin(tests["better"][:1])].set_index("worse")
    rows = []
    for name in result.queries:
        counts = [f"over {last:,}" if math.isnan(n[name]) else f"{n[name]:,.0f}" for n in needed]
        gap = ["best", ""]
        if name in leads.index:
            gap = [f"{leads.difference[name]:.3f}", f"{leads.p_value[name]:.2g}"]
        rows.append([name, *counts, *gap])
    say(f"\n{_METRICS[metric]}: the labels needed, and the gap to the best at {last:,} labels")
    show_table(["Strategy", *(f"To reach {s:g}" for s in targets), "Gap", "p (Mann-Whitney)"], rows)
    if needed[-1].isna().all():
        say(f"To see what {targets[-1]:g} takes, raise --budget.")


def _show_sample(corpus: Any, asked: Any) -> None:
    """Label the corpus from the rows that were asked for, and print the first few of the rest."""
    selector = skseed.SeedSelector().fit(corpus.data).teach(asked, corpus.target[asked])
    rest, predicted = (~selector.labelled_).nonzero()[0], selector.transduction_
    right = int((predicted == corpus.target)[rest].sum())
    say(f"\nFrom {len(asked)} labels, the default got {right:,} of the other {len(rest):,} right.")
    rows = [
        (corpus.names[row], predicted[row], ", ".join(word for word, _ in selector.explain(row, 3)))
        for row in rest[:5].tolist()
    ]
    show_table(["Docstring of", "Predicted", "Because of"], rows)


def _check_picture(path: Path, force: bool, inputs: Iterable[Path] = ()) -> None:
    from skseed.evaluation._plots import require_pyplot
    from skseed.project._writing import check_writable

    check_writable(path, overwrite=force, inputs=inputs, suffixes=(".png", ".svg", ".pdf"))
    require_pyplot()


def _unused_name() -> Path:
    paths = (Path(f"learning-curves{f'-{n}' * (n > 1)}.png") for n in count(1))
    return next(path for path in paths if not path.exists())


def _save_picture(result: "Simulation", metric: str, path: Path) -> None:
    from skseed.evaluation._plots import require_pyplot
    from skseed.project._writing import _replacing

    # Without pyplot's own figures, no window system is needed.
    figure = require_pyplot().Figure(figsize=(8, 4.5), layout="constrained")
    result.plot(metric, ax=figure.add_subplot())
    with _replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:], dpi=110)
    note(f"Drew the learning curves in {path}.")
