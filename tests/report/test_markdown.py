from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from tunebench.report.blocks import Bullets, Callout, Code, Heading, Paragraph, Table
from tunebench.report.markdown import render_markdown_page

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKUP_FRAGMENTS = [*"\\`*_[]()<>|&$~#!-+=.:@ \na1é", "1. ", "<b>", "&amp;", "```", "---", "http://a.b", "a_b"]
TEXTS = st.lists(st.sampled_from(MARKUP_FRAGMENTS), max_size=8).map("".join).filter(str.strip)


@settings(derandomize=True, database=None, max_examples=300, deadline=None)
@given(TEXTS)
def test_render_markdown_page_escapes_text_in_every_block(text):
    blocks = [Heading(text), Paragraph(text), Bullets([Paragraph(text)]), Table([text], [[text]])]
    inline_tokens = [token.children for token in PARSER.parse(render_markdown_page(blocks)) if token.type == "inline"]
    parsed_texts = [[(child.type, child.content) for child in children] for children in inline_tokens]
    assert parsed_texts == [[("text", " ".join(text.split()))]] * 5


@settings(derandomize=True, database=None, deadline=None)
@given(TEXTS)
def test_render_markdown_page_keeps_code_inside_fence(text):
    (fence,) = PARSER.parse(render_markdown_page([Code(text, "sh")]))
    assert fence.content == text + "\n"


def test_render_markdown_page_renders_callout_as_blockquote():
    html = PARSER.render(render_markdown_page([Callout("Tie: use *a*", "Why.")]))
    assert html == "<blockquote>\n<p><strong>Tie: use *a*</strong></p>\n<p>Why.</p>\n</blockquote>\n"
