"""Pictures of rules and of their figures."""

from importlib.util import find_spec

from treerules.errors import OptionError
from treerules.messages import _
from treerules.util.files import StrPath, suffix_among

SUFFIXES = (".svg", ".png")


def has_fonts() -> bool:
    """Whether the `fonts` extra is installed. Without it no font is embedded, and there is no PNG."""
    return all(map(find_spec, ("noto_cjk_sans_otc", "uharfbuzz", "resvg_py")))


def picture_suffix(path: StrPath) -> str:
    """The ending of a picture's name, which must be of a format that can be written."""
    if (suffix := suffix_among(path, SUFFIXES)) == ".png" and not has_fonts():
        raise OptionError(_('{path}: PNG needs an extra: pip install ".[fonts]"; or write .svg', path=path))
    return suffix
