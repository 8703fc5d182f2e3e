"""One patient's results, risk over time and planned visit."""

import numpy as np

from ras_cli.core.cohort import Cohort
from ras_cli.report.patient import Patient
from ras_cli.spec.errors import InvalidInput, Problem
from ras_cli.steps.choice import Goal
from ras_cli.steps.schedule import Adviser, Moment
from ras_cli.store.generation import Generation
from ras_cli.tables.feed import Feed
from ras_cli.tables.source import Source
from ras_cli.tables.times import parse_moment, to_arrow


def show(
    generation: Generation,
    patient: str,
    source: Source,
    goal: Goal,
    *,
    episode: str | None = None,
    as_of: Moment | None = None,
    allow_missing: bool = False,
) -> Patient:
    """Of a patient with several episodes, the one named or else the latest."""
    reading, point = generation.reading, goal.point(generation)
    cutoff = None if as_of is None else parse_moment(as_of, reading, "--as-of")
    with Feed(source, reading, as_of=cutoff, allow_missing=allow_missing) as feed:
        histories = _find(feed, patient)
    history = histories.take(np.array([_episode(histories, episode)]))
    today = reading.clock.today() if reading.clock and cutoff is None else cutoff
    advice = Adviser(generation, point, today, until=None, explain=True, device="cpu")(history)
    return Patient(
        history=history,
        reading=reading,
        currency=generation.terms.currency,
        times=to_arrow(history.time, reading.clock).to_pylist() if reading.clock else [None],
        risks=generation.model().fitted.predict(history)[:, reading.task.target.alert].tolist(),
        threshold=point.threshold,
        advice=advice.to_pylist()[0],
        episodes=len(histories),
    )


def _find(feed: Feed, patient: str) -> Cohort:
    for piece in feed.pieces():
        cohort = piece.load().cohort
        if len(found := np.flatnonzero(cohort.patients == patient)):
            return cohort.take(found)
    remedy = "Give the id exactly as the table has it, and no --as-of before the patient's first row"
    raise InvalidInput(Problem("no patient has that id", remedy))


def _episode(histories: Cohort, episode: str | None) -> int:
    if episode is None:
        return int(histories.time[histories.offsets[:-1]].argmax())
    if histories.episodes is None or episode not in histories.episodes:
        raise InvalidInput(Problem("the patient has no episode with that id", "Leave out --episode to see the latest"))
    return list(histories.episodes).index(episode)
