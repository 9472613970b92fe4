from hypothesis import given
from hypothesis import strategies as st

from tallyhop.core.text import label_key, sentences
from tallyhop.core.tokens import count_tokens, truncate


def test_sentences_end_at_stops_but_not_at_initials_or_short_forms():
    text = "Dr. J. Smith runs it every 500 h. It works, e.g. In May.\n- one\n- two\n\n倉庫。次。"
    expected = ["Dr. J. Smith runs it every 500 h.", "It works, e.g. In May.", "- one", "- two", "倉庫。", "次。"]
    assert [text[start:end] for start, end in sentences(text)] == expected


@given(st.text(st.sampled_from("aB .!\n#-。"), max_size=200))
def test_sentences_cover_the_text_in_order(text):
    assert "".join("".join(text[start:end] for start, end in sentences(text)).split()) == "".join(text.split())


@given(st.text(max_size=200), st.integers(0, 40))
def test_a_truncated_text_is_a_start_that_fits(text, tokens):
    assert text.startswith(truncate(text, tokens))
    assert count_tokens(truncate(text, tokens)) <= tokens


def test_a_special_token_is_ordinary_text():
    assert count_tokens("<|endoftext|>") > 1


def test_spellings_of_a_label_share_a_key():
    assert {label_key(label) for label in ("Due_Date", "dueDate", "DUE DATE", "due-date")} == {"due date"}
