"""Follows a policy text as a person would. It imports nothing from treerules."""

import re
import struct

TEXT = r"“(?:[^”]|””)*”(?!”)"
FIELD = r"(?:\[(?:[^\]]|\]\])*\](?!\])|【(?:[^】]|】】)*】(?!】))"
CONSTANT = rf"(?:{TEXT}|-?\d+(?:\.\d+)?(?:e[-+]\d+)?|yes \(TRUE\)|no \(FALSE\)|是（TRUE）|否（FALSE）)"
VALUE = rf"(?:{TEXT} \(recorded as {CONSTANT}\)|{TEXT}（记录为{CONSTANT}）|{CONSTANT})"
VALUES = rf"({VALUE}(?:(?:; |、| to |至| or |或){VALUE})*)"

MEANINGS = [
    ("is a number that is not whole()", "带有小数()", lambda x, v: x % 1 > 0),
    ("is not {}", "不是{}", lambda x, v: x != v[0]),
    ("is less than {}", "小于{}", lambda x, v: x < v[0]),
    ("is at most {}", "不超过{}", lambda x, v: x <= v[0]),
    ("is more than {}", "大于{}", lambda x, v: x > v[0]),
    ("is at least {}", "不低于{}", lambda x, v: x >= v[0]),
    ("is one of {}", "属于{}之一", lambda x, v: x in v),
    ("is none of {}", "不属于{}中的任何一个", lambda x, v: x not in v),
    ("is from {} inclusive", "在{}之间（含两端）", lambda x, v: v[0] <= x <= v[1]),
    ("is {}", "为{}", lambda x, v: x == v[0]),
    ("is filled in()", "已填写()", lambda x, v: True),
    ("is blank()", "为空()", None),
]
CLAUSES = [
    (re.compile(rf"({FIELD}) ?{phrase.format(VALUES)}(, or is blank|，或为空)?"), holds)
    for *phrases, holds in MEANINGS
    for phrase in phrases
]
RESULT = re.compile(rf"(?:he decision is |决定为)({VALUE})(?:(?:, with the reason |，理由是)({TEXT}))?")
HEADING = re.compile(r"(?:Rule |第)(\d+)条?(?: ?[(（](?:id |编号)(.+?)[)）])?(?:\. |　)")
EVERY = ("all of these are true:", "同时满足以下各项")
SOME = ("at least one of these is true:", "满足以下至少一项")


def unquoted(text):
    inner = text[1:-1].replace(text[-1] * 2, text[-1])
    return re.sub(r"⟨U\+(\w+)⟩", lambda match: chr(int(match[1], 16)), inner)


def constants(text):
    found = [re.findall(CONSTANT, value)[-1] for value in re.findall(VALUE, text)]
    truths = {"yes (TRUE)": True, "是（TRUE）": True, "no (FALSE)": False, "否（FALSE）": False}
    return [unquoted(each) if each[0] == "“" else truths[each] if each in truths else float(each) for each in found]


def single(number):
    try:
        return struct.unpack("<f", struct.pack("<f", number))[0]
    except OverflowError:
        return number * float("inf")


class Policy:
    def __init__(self, text):
        sections = {
            heading: lines for heading, *lines in (part.split("\n") for part in text.strip("\n").split("\n\n")[1:])
        }

        def section(*headings):
            return next((sections[heading] for heading in headings if heading in sections), [])

        blanks, *codes = section("Blank fields", "空值")
        assert (
            "meets a condition only if that condition says “is blank”" in blanks or "只满足写明“为空”的条件" in blanks
        )
        self.codes = {}
        for line in codes:
            field, values = re.fullmatch(
                rf"({FIELD})(?: also counts as blank when it is recorded as |记录为){VALUES}(?:\.|时，也视为空。)",
                line,
            ).groups()
            self.codes[field] = constants(values)
        self.rounded, self.columns = set(), {}
        for line in section("Reading the fields", "字段说明"):
            if match := re.match(rf"({FIELD})(?: is the column |即数据中的)({TEXT})", line):
                self.columns[match[1]] = unquoted(match[2])
            elif match := re.match(rf"({FIELD}).*(single precision|单精度)", line):
                self.rounded.add(match[1])
        self.lines = section("The rules", "规则")[::-1]
        if self.lines:
            assert re.search(
                "The first rule that applies gives|以第一条适用的规则为准",
                section("How to apply this policy", "适用方法")[0],
            )
        self.rules = []
        if unexpected := section("Before the rules: unexpected values", "适用规则之前：异常取值"):
            rules, (opening, *self.lines) = self.lines, unexpected
            result = RESULT.search(opening)
            assert result or "no decision" in opening or "不作出决定" in opening
            self.lines.reverse()
            breaks = self.read_list(opening.replace(result[0], "") if result else opening, 1)
            self.rules.append((breaks, self.verdict(result, "UNEXPECTED") if result else (None, "UNEXPECTED", None)))
            self.lines = rules
        while self.lines:
            self.rules.append(self.read_rule(self.lines.pop()))
        [last] = section("When no rule applies", "没有规则适用时")
        result = RESULT.search(last)
        assert result or "no decision" in last or "不作出决定" in last
        self.otherwise = self.verdict(result, "ELSE") if result else (None, None, None)

    def explain(self, row):
        return next((verdict for holds, verdict in self.rules if holds(row)), self.otherwise)

    def verdict(self, result, rule):
        return constants(result[1])[0], rule, result[2] and unquoted(result[2])

    def read_rule(self, line):
        heading = HEADING.match(line)
        rule, rest = heading[2] or f"#{heading[1]}", line[heading.end() :]
        if not (opening := re.match("If |如果", rest)):
            result = RESULT.search(rest)
            return self.read_list(rest[: result.start()] + rest[result.end() :], 1), self.verdict(result, rule)
        clauses, joins, rest = [], set(), rest[opening.end() :]
        while True:
            clause, rest = self.read_clause(rest)
            clauses.append(clause)
            if not (join := re.match(" and |，并且| or |，或者", rest)):
                break
            joins.add(all if join[0] in (" and ", "，并且") else any)
            rest = rest[join.end() :]
        [combine] = joins or [all]
        return lambda row: combine(each(row) for each in clauses), self.verdict(RESULT.search(rest), rule)

    def read_list(self, introduction, depth):
        [combine] = [how for how, words in ((all, EVERY), (any, SOME)) if any(each in introduction for each in words)]
        bullet, parts = "  " * depth + "- ", []
        while self.lines and self.lines[-1].startswith(bullet):
            line = self.lines.pop().removeprefix(bullet)
            part, rest = self.read_clause(line) if re.match(FIELD, line) else (self.read_list(line, depth + 1), "")
            assert not rest
            parts.append(part)
        assert parts
        return lambda row: combine(part(row) for part in parts)

    def read_clause(self, text):
        match, holds = next((match, holds) for pattern, holds in CLAUSES if (match := pattern.match(text)))
        field, values, or_blank = match.groups()
        scale = single if field in self.rounded else lambda value: value
        values, codes = list(map(scale, constants(values))), list(map(scale, self.codes.get(field, [])))
        column = self.columns.get(field, unquoted(field))

        def clause(row):
            value = row[column]
            if value is None or value != value or value == "" or scale(value) in codes:
                return holds is None or bool(or_blank)
            return holds is not None and holds(scale(value), values)

        return clause, text[match.end() :]
