"""How SQL engines write numbers, text and names."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import groupby

from treerules.ir.values import EXACT_INTEGERS
from treerules.messages import _, is_invisible

NOTHING = "(?!)"  # A pattern that never matches.


def with_exponent(number: float) -> str:
    """An exponent makes a literal a double rather than a decimal."""
    text = repr(number)
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def sqlite_double(number: float) -> str:
    """SQLite rounds a literal twice, so a short one can be read as a neighbouring double."""
    if number.is_integer() and abs(number) <= EXACT_INTEGERS:
        return f"{int(number)}.0"
    if not 1e-250 < abs(number) < 1e250:  # It loses digits out here, but scaling by a power of two is exact.
        sign, power = ("/", 300) if abs(number) < 1 else ("*", -300)
        return f"({math.ldexp(number, power):.16e} {sign} {2.0**300:.16e})"
    digits, exponent = Decimal(repr(number)).as_tuple()[1:]
    off_centre = abs(Fraction(repr(number)) - Fraction(number)) / Fraction(math.ulp(math.nextafter(number, 0)))
    is_safe = len(digits) <= 15 and abs(int(exponent)) <= 22 and off_centre < 0.49
    return repr(number) if is_safe else f"{number:.16e}"


def oracle_double(number: float) -> str:
    """A bare literal must lie in the range of Oracle's NUMBER."""
    in_range = not number or 1e-125 < abs(number) < 1e125
    return f"TO_BINARY_DOUBLE({number!r})" if in_range else f"TO_BINARY_DOUBLE('{number!r}')"


def mysql_comparand(literal: str) -> str:
    """Text is compared as UTF-8 bytes, but a literal is in the connection's character set."""
    return literal if literal.isascii() else f"CONVERT({literal} USING utf8mb4)"


def utf16_units(character: str, pattern: str, separator: str = "") -> str:
    digits = character.encode("utf-16-be").hex(" ", 2).split()
    return separator.join(pattern.format(each.upper()) for each in digits)


def unicode_escape(character: str) -> str:
    return f"\\u{ord(character):04X}" if character <= "\uffff" else f"\\U{ord(character):08X}"


def hive_escape(character: str) -> str:
    """Older releases misread `\\u`, so ASCII goes in octal."""
    return f"\\{ord(character):03o}" if character.isascii() else utf16_units(character, "\\u{}")


def byte_escapes(character: str) -> str:
    return "".join(f"\\x{byte:02X}" for byte in character.encode())


def _runs(text: str, unsafe: str) -> Iterator[tuple[bool, str]]:
    """The text in runs, each with whether it must be escaped: because it is invisible, or matches `unsafe`."""
    marked = {match.start() for match in re.finditer(unsafe, text)}
    for by_code, run in groupby(enumerate(text), lambda each: each[0] in marked or is_invisible(each[1])):
        yield by_code, "".join(character for _, character in run)


@dataclass(frozen=True)
class Joined:
    """Writes text as a concatenation, with a call for each awkward character: `('a' || chr(10))`."""

    character: Callable[[str], str]
    unsafe: str = NOTHING
    quoted: str = "'{}'"
    separator: str = " || "
    whole: str = "({})"

    def __call__(self, text: str) -> str:
        parts: list[str] = []
        for by_code, run in _runs(text, self.unsafe):
            parts += map(self.character, run) if by_code else [self.quoted.format(run.replace("'", "''"))]
        if len(parts) > 1:
            return self.whole.format(self.separator.join(parts))
        return parts[0] if parts else self.quoted.format("")


def by_code_point(function: str) -> Callable[[str], str]:
    return lambda character: f"{function}({ord(character)})"


@dataclass(frozen=True)
class Escaped:
    """Writes text as one literal with backslash escapes."""

    character: Callable[[str], str]
    unsafe: str = NOTHING
    apostrophe: str = "\\'"
    mark: str = ""  # The prefix that turns escapes on.

    def __call__(self, text: str) -> str:
        body = "".join(
            "".join(map(self.character, run)) if by_code else run.replace("\\", "\\\\").replace("'", self.apostrophe)
            for by_code, run in _runs(text, self.unsafe)
        )
        return f"{self.mark if chr(92) in body else ''}'{body}'"


def ascii_lower(name: str) -> str:
    return name.encode().lower().decode()


@dataclass(frozen=True)
class Naming:
    """An engine's rules for identifiers."""

    quotes: str  # The opening and the closing mark.
    fold: Callable[[str], str] = str.lower  # Equal for names that the engine takes for one.
    longest: float = math.inf
    in_bytes: bool = False
    forbidden: str = NOTHING
    escape: Callable[[str], str] | None = None  # Where names have backslash escapes.

    def objection(self, name: str) -> str | None:
        """Why the engine cannot have this name."""
        if not name:
            return _("it is empty")
        if match := re.search(f"\0|{self.forbidden}", name):
            return _("it has {text!r} where none is allowed", text=match[0])
        if self.in_bytes and len(name.encode()) > self.longest:
            return _("it is longer than {limit} bytes", limit=self.longest)
        if len(name) > self.longest:
            return _("it is longer than {limit} characters", limit=self.longest)
        return None

    def quoted(self, name: str) -> str:
        opening, closing = self.quotes[0], self.quotes[1]
        if escape := self.escape:
            runs = _runs(name, rf"[\\{closing}]")
            return opening + "".join("".join(map(escape, run)) if by_code else run for by_code, run in runs) + closing
        return opening + name.replace(closing, closing * 2) + closing
