"""The tables that a project hands out: a batch, an export, and predictions for new rows."""

import logging
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skseed.project._advisor import Advisor, Question
from skseed.project._items import Items
from skseed.project._names import fold
from skseed.project._store import Answers, Store

if TYPE_CHECKING:
    from skseed.project._model import Model

BATCH_COLUMNS = ["id", "text", "suggested", "confidence", "label"]
#: A spreadsheet spills a much longer cell into the rows below.
_LONGEST_TEXT = 30_000

logger = logging.getLogger(__name__)


def batch_table(questions: list[Question]) -> pd.DataFrame:
    rows = []
    for id, text, ranking, _ in questions:
        suggested, confidence = ranking[0] if ranking else ("", np.nan)
        text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} ..."
        rows.append((id, text, suggested, round(confidence, 3), ""))
    return pd.DataFrame(rows, columns=BATCH_COLUMNS)


def taught_model(advisor: Advisor, answers: Answers) -> "Model":
    """Return the model, if it has anything to predict."""
    classes = set(filter(None, answers.values()))
    if not classes:
        raise ValueError("No row has a label yet. Give some with skseed label or skseed teach.")
    if len(classes) == 1:
        logger.warning("Only the class %r has been named, so every row gets it.", *classes)
    return advisor.model(answers)


def export_table(model: "Model", store: Store) -> pd.DataFrame:
    with store.reading() as tables:
        ids, table, id = tables.column("id"), tables.table(), tables.columns().id
    selector = model.selector
    confidence = selector.label_distributions_.max(axis=1)
    return _joined(ids, selector.transduction_, confidence, selector.labelled_, table, id)


def prediction_table(model: "Model", items: Items) -> pd.DataFrame:
    proba = model.selector.predict_proba(model.vectorizer().transform(items.texts))
    labels, given = model.selector.classes_[proba.argmax(axis=1)], np.zeros(len(proba), dtype=bool)
    return _joined(items.ids, labels, proba.max(axis=1), given, items.table, items.columns.id)


def _joined(
    ids: list[str], labels: Any, confidence: Any, given: Any, table: pd.DataFrame, id: str | None
) -> pd.DataFrame:
    """Put the results before the columns of `table`, renaming any of those that would clash."""
    ours = {
        "id": ids,
        "label": labels,
        "confidence": np.round(np.asarray(confidence, dtype=float), 3),
        "source": np.where(given, "given", "predicted"),
    }
    result = dict(ours)
    for name, cells in table.items():
        if name == id and fold(name) == "id":
            continue
        while fold(name) in ours or (name != cells.name and name in table) or name in result:
            name = f"original_{name}"
        result[name] = cells.to_numpy()
    return pd.DataFrame(result)
