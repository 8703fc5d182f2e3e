"""The two settings files together, and what can be wrong in them before any cell is read."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ras_cli.spec import limits
from ras_cli.spec.clock import Clock
from ras_cli.spec.costs import Costs
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.spec.study import Study
from ras_cli.tables.files.part import folded
from ras_cli.tables.names import did_you_mean
from ras_cli.tables.settings import Document, Keys


@dataclass(frozen=True)
class Written:
    study: Study
    costs: Costs
    study_file: Document
    costs_file: Document

    @property
    def columns(self) -> tuple[str, ...]:
        """The predictor's."""
        return (*dict.fromkeys(self.costs.free), *self.costs.measured)

    @property
    def unless(self) -> dict[str, str]:
        return {name: test.unless for name, test in self.costs.tests.items() if test.unless}

    def about(self, column: str, cause: str, remedy: str) -> Problem:
        """A problem that points at where a column is named."""
        if column in self.costs.free:
            return self.costs_file.problem(("free", self.costs.free.index(column)), cause, remedy)
        for name, test in self.costs.tests.items():
            if column in (*self.costs.measures[name], test.unless):
                keys: Keys = ("measures", test.measures.index(column)) if column in test.measures else ()
                return self.costs_file.problem(("tests", name, *keys), cause, remedy)
        return self.study_file.problem(self.study_file.find(column), cause, remedy)

    def check(self) -> None:
        if problems := [*self._in_costs(), *self._giveaways(), *self._in_study()]:
            raise InvalidInput(*problems)

    def _in_costs(self) -> Iterator[Problem]:
        costs = self.costs
        for name, test in costs.tests.items():
            if test.fee and test.fee not in costs.fees:
                remedy = did_you_mean(test.fee, costs.fees, "Give its price under `fees:`")
                yield self.costs_file.problem(("tests", name, "fee"), f"there is no fee named {test.fee}", remedy)
            if ";" in name:
                yield self.costs_file.problem(
                    ("tests", name), "a test's name holds `;`", "Rename it, and use `measures`"
                )
        for column in sorted(set(costs.free) & set(costs.measured)):
            yield self.about(column, f"{column} is both free and measured by a test", "Keep it in one place")
        if len(self.columns) > limits.COLUMNS:
            yield self.costs_file.problem((), f"more than {limits.COLUMNS:,} columns are named", "Keep fewer")

    def _giveaways(self) -> Iterator[Problem]:
        study, outcome = self.study, self.study.outcome
        roles = {
            "the id": (study.id, study.episode),
            "the split": (study.split,),
            "the outcome": (outcome.column if outcome.kind == "state" else None, outcome.event),
            "the time of the outcome, which gives it away": (outcome.at,),
            "how follow-up ends, which gives the outcome away": (
                study.followed_until,
                *((study.exit.column, study.exit.at) if study.exit else ()),
            ),
        }
        forbidden = {folded(name): role for role, names in reversed(roles.items()) for name in names if name}
        for column in dict.fromkeys((*self.columns, *self.unless.values())):
            if role := forbidden.get(folded(column)):
                yield self.about(column, f"{column} is {role}", "Remove it: it can be neither free nor a test")

    def _in_study(self) -> Iterator[Problem]:
        study, problem = self.study, self.study_file.problem
        for name, protocol in study.protocols.items():
            for test in (test for test in protocol.tests if test not in self.costs.tests):
                remedy = did_you_mean(test, self.costs.tests, "Add it to the price list")
                yield problem(("protocols", name, "tests"), f"there is no test named {test}", remedy)
            if study.time and not protocol.every:
                yield problem(
                    ("protocols", name), f"protocol {name} has no `every`", "Give the time between its visits"
                )
        if study.columns and not study.long:
            yield problem(("columns",), "`columns` is for a table with one row per result", "Add `long:`, or remove it")
        codes = Counter(code for feeds in study.columns.values() for code in feeds.codes)
        named = {*self.columns, *self.unless.values(), study.outcome.column or ""}
        codes.update(name for name in named if name not in study.columns or not study.columns[name].codes)
        for name, feeds in study.columns.items():
            for code in (code for code in feeds.codes if codes[code] > 1):
                yield problem(("columns", name), f"code {code} feeds more than one column", "Keep it in one")

    def check_durations(self, clock: Clock | None) -> None:
        study, tests, problems = self.study, self.costs.tests, []
        durations: list[tuple[Document, Keys, str | None]] = [
            *((self.study_file, ("interval", key), text) for key, text in study.interval),
            (self.study_file, ("outcome", "within"), study.outcome.within),
            (self.study_file, ("long", "same_visit"), study.long.same_visit if study.long else None),
            *((self.study_file, ("protocols", name, "every"), p.every) for name, p in study.protocols.items()),
            *((self.costs_file, ("tests", name, "min_gap"), test.min_gap) for name, test in tests.items()),
            *((self.costs_file, ("tests", name, "max_gap"), test.max_gap) for name, test in tests.items()),
        ]
        for document, keys, text in durations:
            if text and clock is None:
                cause = f"{keys[-1]} does not apply to one-visit diagnosis"
                problems.append(document.problem(keys, cause, "Remove it, or name the time column with `time:`"))
            elif text and clock:
                try:
                    clock.length(text)
                except ValueError as error:
                    problems.append(document.problem(keys, str(error), "Set `time_unit` in the study, such as days"))
        if problems:
            raise InvalidInput(*problems)
