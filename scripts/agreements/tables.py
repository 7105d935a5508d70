"""The Markdown of docs/agreement.md."""

from dataclasses import dataclass
from typing import Any

POPULATION = ""
GROUPS = "group_"
"""What the keys of a verdict begin with."""


@dataclass(frozen=True)
class Pair:
    """One method's verdicts on one problem."""

    method: str
    checked: str
    compared: str
    borderline: bool

    @property
    def clear(self) -> bool:
        return not self.borderline and "unknown" not in (self.checked, self.compared)

    @property
    def same(self) -> bool:
        return self.checked == self.compared


@dataclass(frozen=True)
class Outcome:
    name: str
    checked: dict[str, Any]
    compared: dict[str, Any]

    def pairs(self, part: str) -> list[Pair]:
        found = []
        for name, one in self.checked["methods"].items():
            if other := self.compared["methods"].get(name):
                near = one[f"{part}borderline"] or other[f"{part}borderline"]
                found.append(Pair(name, one[f"{part}verdict"], other[f"{part}verdict"], near))
        return found

    def importance(self, part: str) -> str:
        """Its verdict against NUTS, where both are trusted."""
        method = self.compared["methods"].get("importance")
        if method is None or not method["converged"]:
            return "not trusted"
        verdict = method[f"{part}verdict"]
        return f"{verdict} (borderline)" if method[f"{part}borderline"] else verdict

    def good(self, parts: list[str]) -> list[str]:
        """The methods that converged and are good against NUTS in every part."""
        return [
            name
            for name, method in self.compared["methods"].items()
            if method["converged"] and all(method[f"{part}verdict"] == "good" for part in parts)
        ]

    def agreement(self, part: str) -> list[str]:
        """Three cells: how many agree, which differ, and the verdict on importance sampling."""
        pairs = self.pairs(part)
        clear = [pair for pair in pairs if pair.clear]
        differing = []
        if self.checked["reference"]["trusted"] and self.compared["reference"]["trusted"]:
            for pair in pairs:
                if not pair.same:
                    mark = "\\*" if pair.borderline else ""
                    differing.append(f"{pair.method}: {pair.checked} / {pair.compared}{mark}")
        agreeing = sum(pair.same for pair in clear)
        return [f"{agreeing} of {len(clear)}", "; ".join(differing), self.importance(part)]

    def references(self) -> list[str]:
        check = self.checked["reference"]
        how = "tempered" if "temper" in check.get("adaptation", "") else "direct"
        return [
            str(len(check["parameters"])),
            "–" if check["khat"] is None else f"{check['khat']:.2f}",
            how if check["trusted"] else "**not trusted**",
            "trusted" if self.compared["reference"]["trusted"] else "**not trusted**",
        ]


_REFERENCES = ["Parameters", "k-hat", "`check`", "NUTS"]
_AGREEMENT = ["Agree", "Differ (`check` / `compare`)", "`importance`"]
_NUMBERS = ("Parameters", "k-hat", "Effects")
_TARGETS = [
    ("The same verdict, where neither is borderline", "95%"),
    ("`good` where NUTS says `poor`", "never"),
    ("`unknown` from `check`", "at most 10%"),
    ("`importance` is `good` against NUTS, where both are trusted", "always"),
    ("Some method other than NUTS is `good`", "always"),
]


def _measured(outcomes: list[Outcome], part: str) -> list[str]:
    """One for each of the targets."""
    pairs = [pair for outcome in outcomes for pair in outcome.pairs(part)]
    clear = [pair for pair in pairs if pair.clear]
    same = sum(pair.same for pair in clear)
    missed = sum((pair.checked, pair.compared) == ("good", "poor") for pair in pairs)
    unknown = sum(not outcome.checked["reference"]["trusted"] for outcome in outcomes)
    verdicts = [outcome.importance(part) for outcome in outcomes]
    graded = [verdict for verdict in verdicts if verdict not in ("not trusted", "unknown")]
    return [
        f"{same / len(clear):.1%} ({same} of {len(clear)})" if clear else "–",
        f"{missed} of {len(pairs)}",
        f"{unknown / len(outcomes):.0%} ({unknown} of {len(outcomes)} problems)",
        f"{sum(verdict.startswith('good') for verdict in graded)} of {len(graded)}",
        f"{sum(bool(outcome.good([part])) for outcome in outcomes)} of {len(outcomes)} problems",
    ]


def _table(header: list[str], rows: list[list[str]]) -> str:
    rule = "".join("--:|" if name in _NUMBERS else "---|" for name in header)
    first, *others = (f"| {' | '.join(cells)} |" for cells in [header, *rows])
    return "\n".join([first, f"|{rule}", *others])


def flat_tables(outcomes: list[Outcome]) -> list[str]:
    totals = [
        [*target, found] for target, found in zip(_TARGETS, _measured(outcomes, POPULATION), strict=True)
    ]
    rows = [[each.name, *each.references(), *each.agreement(POPULATION)] for each in outcomes]
    return [
        # The last target is set only for group effects.
        _table(["Measure", "Target", "Measured"], totals[:-1]),
        _table(["Problem", *_REFERENCES, *_AGREEMENT], rows),
    ]


def grouped_tables(outcomes: list[Outcome]) -> list[str]:
    measured = zip(_TARGETS, _measured(outcomes, POPULATION), _measured(outcomes, GROUPS), strict=True)
    totals = [[*target, population, groups] for target, population, groups in measured]
    population = [[each.name, *each.references(), *each.agreement(POPULATION)] for each in outcomes]
    groups = [
        [
            each.name,
            str(len(each.checked["reference"]["group_effects"])),
            *each.agreement(GROUPS),
            ", ".join(each.good([POPULATION, GROUPS])) or "**none**",
        ]
        for each in outcomes
    ]
    return [
        _table(["Measure", "Target", "Population", "Groups"], totals),
        "The population's verdicts:",
        _table(["Problem", *_REFERENCES, *_AGREEMENT], population),
        "The groups' verdicts:",
        _table(["Problem", "Effects", *_AGREEMENT, "Good for the population and the groups"], groups),
    ]
