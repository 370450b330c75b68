import pytest

from skseed import text_vectorizer


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("我的卡丢了", "卡丢"),
        ("カードをなくしたiPhone", "iphone"),
        ("मेरा कार्ड खो गया", "कार्ड"),
        ("Ｒｅｆｕｎｄ please", "refund"),
        ("Cafe\u0301 fermé", "café"),
        ("thanks 👍", "👍"),
    ],
)
def test_words_are_found_in_any_script(text, word):
    assert word in text_vectorizer().build_analyzer()(text)
