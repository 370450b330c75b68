"""The vectoriser for raw text, in any script."""

import re
import unicodedata

from sklearn.feature_extraction.text import TfidfVectorizer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not separate their words or endings.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)
# Python's \w leaves out combining marks, at which it would cut Hindi or Arabic words apart.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x1E00)) if unicodedata.category(c)[0] == "M")
_ASCII_WORD = re.compile(r"\w\w+", re.ASCII)
_RUN = re.compile(f"[{_UNSPACED}]+")
_WORD = re.compile(f"[\\w{_MARKS}]{{2,}}|[\u2600-\u27bf\U0001f300-\U0001faff]")


def split_words(text: str) -> list[str]:
    """Return the words and emoji; where spaces do not mark words, characters and their pairs."""
    if text.isascii():
        return _ASCII_WORD.findall(text)
    text = unicodedata.normalize("NFKC", text).lower()
    words = _WORD.findall(_RUN.sub(" ", text))
    for run in _RUN.findall(text):
        words += [*run, *map(str.__add__, run, run[1:])]
    return words


def text_vectorizer() -> TfidfVectorizer:
    """Return the vectoriser that `SeedSelector` applies to raw text.

    It gives sublinear TF-IDF weights to words of two or more characters. Chinese, Japanese,
    Korean, Thai and similar scripts are split into characters and pairs of characters.

    Returns
    -------
    TfidfVectorizer
        Not yet fitted.

    Examples
    --------
    >>> from skseed import text_vectorizer
    >>> text_vectorizer().fit(["Lost card", "退款"]).get_feature_names_out().tolist()
    ['card', 'lost', '款', '退', '退款']
    """
    return TfidfVectorizer(tokenizer=split_words, token_pattern=None, sublinear_tf=True)
