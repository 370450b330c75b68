"""The largest input that is accepted."""

FILE_BYTES = 2_000_000_000
ROWS = 2_000_000
#: Rows of instance and pattern, which cost far less than documents.
PAIRS = 20_000_000
COLUMNS = 2_000
CELL_CHARACTERS = 1_000_000
CLASSES = 1_000
LABEL_CHARACTERS = 200
BATCH = 10_000


def check(size: int, limit: int, subject: object, unit: str, remedy: str) -> None:
    if size > limit:
        raise ValueError(f"{subject} is over the limit of {limit:,} {unit}. {remedy}")
