"""The service's processes, each in its own lane, under a supervisor."""

import asyncio

WORKERS, FORECASTER = ("first", "second", "third"), "forecaster"


class Processes:
    def __init__(self, deployment, network, history, model):
        self._deployment, self._network, self._history, self._model = deployment, network, history, model
        self.by_lane, self._joined, self.failed_starts = {}, set(), 0

    def start(self, lane):
        deployment = self._deployment
        deployment.environment = {"LEDGERWATCH_KAFKA__BOOTSTRAP_SERVERS": self._network.address(lane)}
        if lane != FORECASTER:
            self.by_lane[lane] = deployment.start("worker")
        elif self._model:
            self.by_lane[lane] = deployment.start("forecaster", "--history", self._history)
        else:
            self.by_lane[lane] = deployment.start_plain_forecaster(self._history)
        deployment.environment = {}

    def workers(self):
        return [lane for lane in WORKERS if lane in self.by_lane]

    def has_joined(self, lane):
        process = self.by_lane.get(lane)
        if process and process not in self._joined and "Holds" in process.log.read_text():
            self._joined.add(process)
        return process in self._joined

    def kill(self, lane):
        process = self.by_lane.pop(lane)
        process.kill()
        process.wait()

    async def stop(self, lane):
        process = self.by_lane.pop(lane)
        process.terminate()
        assert await asyncio.to_thread(process.wait, 120) == 0, process.log.read_text()

    def replenish(self):
        if FORECASTER not in self.by_lane:
            self.start(FORECASTER)
        for lane in WORKERS:
            if len(self.workers()) < 2 and lane not in self.by_lane:
                self.start(lane)

    async def supervise(self):
        """A process that cannot reach Kafka at its start exits, to be started again. No other may exit."""
        while True:
            for lane, process in list(self.by_lane.items()):
                if process.poll() is not None:
                    log = process.log.read_text()
                    assert "`ledgerwatch check`" in log and not self.has_joined(lane), (
                        f"{process.log} ended with {process.returncode}:\n{log}"
                    )
                    self._deployment.processes.remove(process)
                    self.failed_starts += 1
                    self.start(lane)
            await asyncio.sleep(0.2)
