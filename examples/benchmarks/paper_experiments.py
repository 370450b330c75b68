"""The four experiments of Ehara et al. (2013) on stand-in corpora, with skseed's default beside.

Without --data, the three newsgroup experiments run through scikit-learn's downloader.
docs/paper.rst describes the corpora and sets the results against the paper's claims.
"""

import re
import time
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import snowballstemmer
from _common import items, parser, records, seconds
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer, TfidfTransformer

from skseed import (
    LaplacianLabelPropagation,
    PMITransformer,
    SeedSelector,
    Simulation,
    emr_sampling,
    margin_sampling,
    mean_reciprocal_rank,
    random_sampling,
    simulate,
)

# In the imbalanced sets, the first group is the large one.
SEPARATED = [
    "rec.sport.hockey",
    "comp.graphics",
    "misc.forsale",
    "rec.motorcycles",
    "sci.crypt",
    "sci.med",
    "soc.religion.christian",
    "talk.politics.mideast",
]
OVERLAPPING = [
    "comp.sys.ibm.pc.hardware",
    "comp.sys.mac.hardware",
    "comp.graphics",
    "comp.windows.x",
    "talk.politics.guns",
    "talk.politics.misc",
    "alt.atheism",
    "talk.religion.misc",
]
BUDGETS = [8, 16, 30, 50, 100, 200, 300, 500, 750, 1000]
# For each set: a description, the budgets to score at, and the paper's winner at its budgets.
EXPERIMENTS = {
    "nell": ("entities", [23, 46, 100, 200, 300, 460], {46: "EMR", 460: "EMR"}),
    "sb": ("separated, balanced", BUDGETS[:8], {500: "Margin"}),
    "sl": ("separated, imbalanced", BUDGETS[:8], {100: "EMR"}),
    "ol": ("overlapping, imbalanced", BUDGETS, {100: "EMR", 1000: "Margin"}),
}
WEIGHTS = {
    "counts": lambda X: X,
    "binary": lambda X: X.sign(),
    "tfidf": lambda X: TfidfTransformer(sublinear_tf=True).fit_transform(X),
    "pmi": lambda X: PMITransformer().fit_transform(X),
}
# The paper does not say which of these its MRR ranks the classes by.
RANKINGS = {"mrr": "score per seed", "raw": "raw score"}
STRATEGIES = {"Random": random_sampling, "Margin": margin_sampling, "EMR": emr_sampling}

stem = cache(snowballstemmer.stemmer("porter").stemWord)
records = cache(records)


def stems(text):
    return [stem(w) for w in re.findall("[a-z]{2,}", text.lower()) if w not in ENGLISH_STOP_WORDS]


def load(name, folder):
    """Return the rows as a user would pass them, their counts of patterns, and their labels."""
    if name == "nell":
        patterns, labels = items("nell995_entities", folder, max_classes=23)
        counts = CountVectorizer(analyzer=list).fit_transform(patterns)
        return counts, counts, labels
    groups = OVERLAPPING if name == "ol" else SEPARATED
    posts = pd.DataFrame(records("20ng", folder)).sample(frac=1, random_state=0)
    large = (posts["label"] == groups[0]).sum()
    sizes = [500] * 8 if name == "sb" else [large] + [round(large * 0.4 / 0.6 / 7)] * 7
    parts = [posts[posts["label"] == g][:size] for g, size in zip(groups, sizes, strict=True)]
    posts = pd.concat(parts).sample(frac=1, random_state=0)
    texts = [text.replace("<EMAIL>", "") for text in posts["text"]]
    return texts, CountVectorizer(analyzer=stems, min_df=3).fit_transform(texts), posts["label"]


def mrr_of_raw_scores(model, X, y):
    """Rank the classes by Eq. 3 as it stands, not divided by their numbers of seeds."""
    selector = model.selector
    seeds = np.unique(selector.transduction_[selector.labelled_], return_counts=True)[1]
    return mean_reciprocal_rank(y, model.predict_proba(X) * seeds, model.classes_)


def run(name, learner, options):
    rows, counts, labels = load(name, options.data)
    if learner == "paper":
        rows, model = WEIGHTS[options.weights](counts), LaplacianLabelPropagation(beta=0.01)
        selectors = {key: SeedSelector(model, strategy) for key, strategy in STRATEGIES.items()}
    else:
        selectors = {"Default": SeedSelector()}
    start = time.perf_counter()
    # The same random_state gives both learners the same starting seeds and test rows.
    result = simulate(
        rows,
        labels,
        selectors,
        budgets=EXPERIMENTS[name][1],
        n_trials=options.trials,
        batch_size=1 if learner == "paper" else options.default_batch,
        scoring={"mrr": "mrr", "raw": mrr_of_raw_scores if learner == "paper" else "mrr"},
        all_used=learner == "paper",
        n_jobs=options.jobs,
        progress=True,
        random_state=0,
    )
    print(f"{name}, {learner}: {counts.shape}, {time.perf_counter() - start:.0f} s", flush=True)
    return result


def results_of(name, options):
    """Return one Simulation of the learners asked for, and of any kept from an earlier run."""
    parts = []
    for learner, setting in ("paper", options.weights), ("default", options.default_batch):
        kept = options.keep and options.keep / f"{name}-{learner}-{setting}-{options.trials}.pkl"
        if learner in options.learners:
            parts.append(run(name, learner, options))
            if kept:
                kept.parent.mkdir(parents=True, exist_ok=True)
                joblib.dump(parts[-1], kept)
        elif kept and kept.exists():
            parts.append(joblib.load(kept))
    if not parts:
        raise SystemExit(f"Nothing is kept for {name}. Name a learner to run with --learners.")
    return Simulation(
        pd.concat(part.scores for part in parts),
        pd.concat(part.all_used for part in parts),
        {key: rows for part in parts for key, rows in part.queries.items()},
    )


def report(name, result, metric):
    print(f"{name}, classes ranked by {RANKINGS[metric]}")
    means = result.curves(metric)["mean"].unstack("n_labels")
    if pd.notna(all_used := result.all_used[metric].mean()):
        means[f"labels to reach all used, {all_used:.3f}"] = result.labels_needed(all_used, metric)
    print(means.round(3).to_string())
    tests = result.compare(list(EXPERIMENTS[name][2]), metric)
    print(tests.to_string(index=False, float_format="{:.2g}".format), end="\n\n", flush=True)


def claims(results, metric):
    """Return a row for each claim: the mean scores, and whether its winner wins at p < 0.01."""
    rows = []
    for name, result in results.items():
        for budget, winner in EXPERIMENTS[name][2].items():
            means = result.curves(metric)["mean"].xs(budget, level="n_labels")
            tests = result.compare(budget, metric)
            won = tests.query("better == @winner and worse != 'Default' and p_value < 0.01")
            holds = len(won) == 2 if winner in means else None
            rows.append({"set": name, "labels": budget, "claim": winner, **means, "holds": holds})
    return pd.DataFrame(rows).round(3)


def time_one_trial(folder):
    _, counts, labels = load("sb", folder)
    for name, strategy in STRATEGIES.items():
        selectors = {name: SeedSelector(LaplacianLabelPropagation(beta=0.01), strategy)}
        trial = partial(simulate, counts, labels, selectors, n_trials=1, random_state=0)
        trial(budgets=30)
        spent = seconds(partial(trial, budgets=BUDGETS), repeats=3, warm_up=False)
        print(f"{name}: {spent:.2f} s for 1,000 labels on {len(labels):,} documents", flush=True)


def draw(results, path):
    import matplotlib.pyplot as plt

    height = int(np.ceil(len(results) / 2))
    figure = plt.figure(figsize=(10, 3.8 * height), layout="constrained")
    for place, (name, result) in enumerate(results.items(), 1):
        ax = result.plot(ax=figure.add_subplot(height, 2, place)).ax_
        ax.set_title(f"{name}: {EXPERIMENTS[name][0]}")
    figure.savefig(path, dpi=90)


def main():
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--sets", nargs="+", choices=EXPERIMENTS, help="by default all that are available")
    add("--learners", nargs="*", choices=["paper", "default"], default=["paper", "default"])
    add("--weights", choices=WEIGHTS, default="counts", help="for the paper's learner")
    add("--trials", type=int, default=30)
    add("--default-batch", type=int, default=10, help="labels a round for the default learner")
    add("--jobs", type=int, default=-1)
    add("--keep", type=Path, help="folder to keep scores in, so that one learner can be run again")
    add("--plot", type=Path, help="file to save the curves in")
    add("--speed", action="store_true", help="only time one trial of each strategy")
    options = arguments.parse_args()
    if options.speed:
        return time_one_trial(options.data)
    results = {}
    for name in options.sets or [key for key in EXPERIMENTS if options.data or key != "nell"]:
        results[name] = results_of(name, options)
        for metric in RANKINGS:
            report(name, results[name], metric)
    for metric, ranking in RANKINGS.items():
        print(f"The paper's claims, classes ranked by {ranking}")
        print(claims(results, metric).to_string(index=False))
    if options.plot:
        draw(results, options.plot)


if __name__ == "__main__":
    main()
