"""Reading the three formats of the report back, as lists of the texts that a reader sees."""

from html.parser import HTMLParser
from pathlib import Path

import docx
from docx.oxml.ns import qn
from markdown_it import MarkdownIt

FORMATS = ["html", "docx", "md"]
MARKUP = [
    "<script>alert(1)</script>",
    "</style></title><img src=x onerror=alert(1)>",
    "**b** _i_ `c` [a](b) ![a](b) ~~s~~ | # x",
    "a\\N\\l&amp;  {{ 7*7 }} ]]> $x$",
    "1. www.example.org https://example.org",
    "```",
]
# Each text is a title, a column, its words, a value, a decision and a reason.
MARKUP_RULES = "\n".join(
    [
        f'META title "{MARKUP[1]}"',
        *(f'COLUMN `{text.replace("`", "``")}` AS "{text}" TEXT' for text in MARKUP),
        *(f'OVERRIDE IF `{text.replace("`", "``")}`="{text}" THEN "{text}" BECAUSE "{text}"' for text in MARKUP),
        'ELSE E"nul\\u0000\\uFFFF\\nend"',
    ]
)


class Page(HTMLParser):
    BLOCKS = frozenset({"h1", "h2", "h3", "p", "li", "td", "th", "figcaption"})
    UNSEEN = frozenset({"head", "svg", "pre", "nav"})

    def __init__(self, html):
        super().__init__()
        self.texts, self.tags, self.hidden = [""], set(), 0
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.hidden += tag in self.UNSEEN
        self.texts += [""] * (tag in self.BLOCKS)

    def handle_endtag(self, tag):
        self.hidden -= tag in self.UNSEEN
        self.texts += [""] * (tag in self.BLOCKS)

    def handle_data(self, data):
        self.texts[-1] += "" if self.hidden else data.replace("\n", "").replace("\xa0", " ")


def page_of(path):
    text = Path(path).read_text(encoding="utf-8")
    return Page(MarkdownIt().enable(["table", "strikethrough"]).render(text) if str(path).endswith(".md") else text)


def texts_of(path):
    if str(path).endswith(".docx"):
        texts = [paragraph.text for paragraph in docx.Document(path).element.body.iter(qn("w:p"))]
    else:
        texts = [text.removeprefix("⚠ ").removeprefix("✗ ") for text in page_of(path).texts]
    return [text for text in texts if text.strip("_")]
