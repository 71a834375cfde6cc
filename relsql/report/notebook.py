"""How a ranking shows in a notebook."""

import weakref
from html import escape

import pandas as pd

from relsql.report.ranking import short_list_sentences
from relsql.report.sentences import findings

_FINDINGS_SHOWN = 3


def with_summary(ranking: pd.DataFrame) -> pd.DataFrame:
    """The same frame, which now shows its leading findings above its rows.

    A subclass would fail callers' checks of its type, and would be named in their pickles. So the method is
    set on this one frame, and whatever is made from it is a plain table again.
    """
    frame, whole = weakref.ref(ranking), ranking.copy()

    def as_html() -> str:
        said = (" ".join([each.sentence, *each.caveats]) for each in findings(whole)[:_FINDINGS_SHOWN])
        items = "".join(f"<li>{escape(each)}</li>" for each in said)
        table = pd.DataFrame._repr_html_(whole if (now := frame()) is None else now)
        return f"<p>{escape(short_list_sentences(whole)[0])}</p><ol>{items}</ol>{table or ''}"

    object.__setattr__(ranking, "_repr_html_", as_html)
    return ranking
