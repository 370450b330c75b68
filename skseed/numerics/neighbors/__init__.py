"""Nearest neighbours by inner product, which is the cosine for rows of unit length.

Equal rows are searched once (`_copies`). An index proposes a shortlist for each row, at a cost that
does not grow with the number of rows (`_postings` for sparse rows, `_cells` for dense ones), and
exact similarities rank it (`_ranking`). On small input the index reads everything. On large input,
rows then look among their neighbours' neighbours for as long as that pays (`_descent`).
"""

from skseed.numerics.neighbors._search import NeighborIndex

__all__ = ["NeighborIndex"]
