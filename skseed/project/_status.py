"""How far the labelling has come."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from skseed.project._store import Store

if TYPE_CHECKING:
    from skseed.project._model import Model


def summarise(model: "Model", store: Store) -> dict[str, Any]:
    """Return what `Project.status` describes, in types that JSON has."""
    selector, given = model.selector, Counter(model.answers.values())
    skipped = given.pop(None, 0)
    status: dict[str, Any] = {
        "rows": len(selector.labelled_),
        "labelled": given.total(),
        "skipped": skipped,
        "classes": {},
        "accuracy": None,
        "settled": False,
        "suspects": [],
    }
    if not given:
        return status
    totals, words = Counter(selector.transduction_.tolist()), model.top_words(8)
    status["classes"] = {
        name: {"given": given[name], "predicted": totals[name] - given[name], "top_words": top}
        for name, top in words.items()
    }
    if len(given) < 2:
        return status
    status["accuracy"] = dict(
        zip(["estimate", "low", "high"], map(float, selector.estimate_accuracy()), strict=True)
    )
    status["settled"] = bool(selector.has_settled())
    rows, suggestions = selector.suspect_labels()
    with store.reading() as tables:
        for row, suggested in zip(rows.tolist(), suggestions.tolist(), strict=True):
            id, text = tables.item(row)
            suspect = {"id": id, "text": text, "label": model.answers[row], "suggested": suggested}
            status["suspects"].append(suspect)
    return status
