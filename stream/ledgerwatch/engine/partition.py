"""One inbox partition's stage: an aggregator chained to a detector, and committed together."""

from collections import Counter

from ledgerwatch.engine.aggregate.aggregator import Aggregated, Aggregator, DayClosed, Restated, Strays
from ledgerwatch.engine.detect.totals.detector import Detected, TotalsDetector
from ledgerwatch.engine.intraday.quarters import Timer
from ledgerwatch.engine.lines import Rejected
from ledgerwatch.engine.messages import (
    Forecasts,
    Heirs,
    HistoryLines,
    InitialSeries,
    PlanPart,
    Routed,
    Tick,
    ToPartition,
)
from ledgerwatch.engine.rules import Rules
from ledgerwatch.engine.state import Changes, State
from ledgerwatch.engine.stored import Counted, HistoryBegins

PartitionOutput = Detected | Counted | Rejected | HistoryBegins | PlanPart | Forecasts | Tick


class PartitionStage:
    def __init__(self, rules: Rules, partition: int, state: State) -> None:
        self._state, self._history_parts = state, state.table("history", int)
        self._aggregator = Aggregator(rules, state)
        self.detector = TotalsDetector(rules, partition, state, self._aggregator.windows)
        self._timer = Timer(rules, partition, state)
        self.outputs: list[PartitionOutput] = []

    @property
    def outcomes(self) -> Counter[str]:
        return self._aggregator.outcomes

    def apply(self, message: ToPartition) -> None:
        match message:
            case Routed():
                self.detector.tick(message.progress.wall)
                self._pass_on(self._aggregator.apply(message))
                self.outputs += self._timer.ticks(self._aggregator.watermark, message.progress.wall)
            case InitialSeries() if not self.detector.started:
                self.detector.enrol(message)
            case Heirs():
                self.detector.inherit(message)
            case Forecasts():
                if self.detector.accept(message):
                    self.outputs.append(message)
            case HistoryLines() if not self.detector.started:
                self._take_history(message)
            case PlanPart():
                self.outputs.append(message)
        self._collect()

    def work(self) -> bool:
        busy = self.detector.work()
        self._collect()
        if busy:
            return True
        # Before any line comes, so that no day has a window and lacks its revision.
        self._aggregator.windows.forget_before(self.detector.oldest_needed())
        self._pass_on(closed := self._aggregator.close_next())
        return bool(closed)

    def save(self) -> Changes:
        self._aggregator.save()
        self.detector.save()
        return self._state.take_changes()

    def _pass_on(self, outputs: list[Aggregated]) -> None:
        for output in outputs:
            match output:
                case DayClosed(day):
                    self.detector.close(day)
                case Restated(block, slots, judged=True):
                    self.detector.restate(block, slots)
                case Restated(block, slots):
                    self.detector.republish(block, slots)
                case Strays(days):
                    self.detector.publish_strays(days)
                case _:
                    self.outputs.append(output)

    def _take_history(self, message: HistoryLines) -> None:
        """The first part starts the history afresh, since a forecaster may have been given another file."""
        if message.part == 0:
            self.outputs.append(HistoryBegins(message.handover))
        elif message.part == self._history_parts.get((), int):
            self.outputs.append(Counted(message.lines, message.late))
        else:
            return
        self._history_parts[()] = message.part + 1

    def _collect(self) -> None:
        self.outputs += self.detector.outputs
        self.detector.outputs.clear()
