"""`build`: every form of some rules, written to a folder and verified."""

import hashlib
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from treerules.api.importing import import_model, is_model
from treerules.api.train import TrainedRules, train
from treerules.data.opening import Data, open_table
from treerules.errors import OptionError
from treerules.forms import BACKENDS
from treerules.ir.diagnostics import Diagnostic
from treerules.language.parser import parse
from treerules.language.saving import save_rules
from treerules.messages import _, option
from treerules.report.contents import compose
from treerules.report.formats import to_html
from treerules.ruleset import RuleSet, load
from treerules.util.encoding import encoded
from treerules.util.files import StrPath, is_among, read_bytes, require_replaceable, write_file
from treerules.verify.comparison import Verification

RULES_FILE = "policy.rules"
RECEIPT_FILE = ".policy.rules.sha256"
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".sas7bdat", ".xpt", ".sav", ".dta", ".arff", ".gz")


@dataclass(frozen=True)
class Build:
    rules: RuleSet
    files: list[Path]
    findings: list[Diagnostic]
    verification: Verification
    trained: TrainedRules | None

    @property
    def ok(self) -> bool:
        return self.verification.ok and all(finding.severity != "error" for finding in self.findings)


def build(
    source: Data | RuleSet,
    output: StrPath,
    *,
    target: str | None = None,
    data: Data | None = None,
    lang: str | None = None,
    table: str | None = None,
    **options: Any,
) -> Build:
    """`source` is a table to learn from, with `target` and the options of `train`, or a saved model, or rules.

    The forms are verified on generated rows, and on `data` or the training table.
    """
    trained, rules_file = None, Path(output, RULES_FILE)
    is_rules = isinstance(source, RuleSet) or (
        isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".rules"
    )
    if isinstance(source, str | os.PathLike) and is_model(source):
        figures: dict[str, Any] = {"target": target, "positive": options.get("positive", options.get("score"))}
        if "cutoff" not in options:
            options.pop("positive", None)
        rules = RuleSet(parse(import_model(source, data=data, **options).to_text(), str(rules_file)))
        figures = {} if data is None or target is None else figures
    elif target is not None and not is_rules:
        training = open_table(source, [target])  # type: ignore[arg-type]
        trained = train(training, target, **options)
        # Read back from its text, so that the saved file is what gets compared with the tree.
        rules = RuleSet(parse(trained.to_text(), str(rules_file)), trained.tree)
        figures = {"positive": options.get("positive", options.get("score"))} if data is None else {}
        data = training if data is None else data
    else:
        figures = {"target": target, "positive": options.pop("positive", None)}
        rules = _given_rules(source, options)
    original = None if rules.saved is None else rules.document.source.name  # The file that the rules were loaded from.
    in_place, rules_text = is_among(rules_file, [original]) and read_bytes(rules_file) == rules.saved, rules.to_text()
    saved = rules.saved if in_place else encoded(rules_text)  # The file in the folder is what the report is of.
    rules = RuleSet(rules.document, rules.tree, saved)
    texts, shared = {RULES_FILE: rules_text}, {"lang": lang, "table": table}
    for form, backend in BACKENDS.items():
        given = {name: value for name, value in shared.items() if name in backend.options}
        texts |= {
            name: rules.export(form, **own, **given).removesuffix("\n") + "\n"
            for name, own in backend.build_files.items()
        }
    evidence = rules.evidence(data, lang=lang, **figures)
    evidence = replace(evidence, version=replace(evidence.version, name=RULES_FILE))
    texts["report.html"] = to_html(compose(evidence, lang))
    built = Build(rules, [Path(output, name) for name in texts], evidence.findings, evidence.verification, trained)

    del texts[RULES_FILE]
    for name in texts:
        require_replaceable(Path(output, name), [source, data])
    if not in_place:
        _copy_rules(rules_file, rules_text, [source, data], has_original=original is not None)
    for name, text in texts.items():
        write_file(Path(output, name), text)
    return built


def _copy_rules(path: Path, text: str, inputs: list[object], has_original: bool) -> None:
    """A hidden file keeps the hash of a mere copy, so that building again backs it up only if it was edited."""
    receipt = path.with_name(RECEIPT_FILE)
    save_rules(path, text, inputs, read_bytes(receipt).decode(errors="replace") if receipt.is_file() else "")
    if has_original:
        write_file(receipt, hashlib.sha256(encoded(text)).hexdigest())


def _given_rules(source: Data | RuleSet, options: dict[str, Any]) -> RuleSet:
    is_rules = isinstance(source, str | os.PathLike) and Path(source).suffix.lower() not in TABLE_SUFFIXES
    if not (is_rules or isinstance(source, RuleSet)):
        raise OptionError(_("to learn from a table, name the column to decide with --target"))
    if options:
        raise OptionError(
            _("{options} only applies when learning from a table", options=", ".join(map(option, options)))
        )
    return load(source) if isinstance(source, str | os.PathLike) else source  # type: ignore[return-value]
