"""Give each class one spelling, however its labels were typed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from skseed.project import _limits
from skseed.project._names import fold, tidy


def class_key(label: str) -> str:
    """Return a key that is equal for two spellings of a class, like "Card " and "card"."""
    # pandas writes the label 1 as 1.0 in a column with gaps, and phones end words with a stop.
    return re.sub(r"\A(-?[0-9]+)\.0\Z|(?<=\w)[.,;]\Z", r"\1", fold(label))


def unify(labels: Sequence[str], classes: Iterable[str] = ()) -> list[str | None]:
    """Spell each label as in `classes`, or else as most of its class are. A blank is None."""
    spellings: dict[str, str | None] = {"": None} | {class_key(name): name for name in classes}
    for name, _ in Counter(map(tidy, labels)).most_common():
        remedy = "Is this the right column?"
        subject = f"The label {name[:40]!r}..."
        _limits.check(len(name), _limits.LABEL_CHARACTERS, subject, "characters", remedy)
        spellings.setdefault(class_key(name), name)
        _limits.check(len(spellings) - 1, _limits.CLASSES, "The labelling", "classes", remedy)
    spelt = {label: spellings[class_key(label)] for label in set(labels)}
    return [spelt[label] for label in labels]
