"""A project's status, for people."""

from collections.abc import Collection
from typing import Any

from skseed.cli._output import counted, one_line, say, show_table

SETTLED = "More labels have stopped changing the predictions: a good place to stop."
_MOST_SUSPECTS = 10


def accuracy_line(estimate: float, low: float, high: float, *, given: Collection[int]) -> str:
    """Word an estimate. `given` is the number of labels in each class."""
    line = f"Estimated accuracy: {estimate:.0%}, likely {low:.0%} to {high:.0%}"
    # The share of labels that are alone in their class estimates how much is unseen.
    unseen = sum(count == 1 for count in given) / sum(given)
    return line + ("." if unseen < 0.05 else ", but lower if classes are missing.")


def show_status(status: dict[str, Any]) -> None:
    rows = counted(status["rows"], "row")
    say(f"{rows}: {status['labelled']:,} labelled, {status['skipped']:,} skipped.")
    if status["classes"]:
        say()
        show_table(
            ["Class", "Given", "Predicted", "Top words"],
            [
                (name, f"{c['given']:,}", f"{c['predicted']:,}", ", ".join(c["top_words"]))
                for name, c in status["classes"].items()
            ],
        )
        say()
    if accuracy := status["accuracy"]:
        say(accuracy_line(**accuracy, given=[c["given"] for c in status["classes"].values()]))
        say(SETTLED if status["settled"] else "More labels are still changing the predictions.")
    else:
        say("There are too few labels to estimate the accuracy.")
    if suspects := status["suspects"]:
        more = "; --json lists them all" if len(suspects) > _MOST_SUSPECTS else ""
        say(f"\n{counted(len(suspects), 'given label')} may be wrong{more}:")
        show_table(
            ["Id", "Given", "Suggested", "Text"],
            [
                (row["id"], row["label"], row["suggested"], one_line(row["text"], 80))
                for row in suspects[:_MOST_SUSPECTS]
            ],
        )
        say("To correct one, teach its id again.")
