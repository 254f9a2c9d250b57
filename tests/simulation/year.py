"""A year of schedules on two replicas: `python -m tests.simulation.year [SEED]`.

The database's clock leaps from one moment of interest to the next, and the real services live through each.
What is expected is worked out here from a list of the holidays, with neither cron nor a calendar's code.
"""

import asyncio
import sys
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from centercut_shared.platform.loops import in_background
from tests.simulation.cluster import simulated_cluster
from tests.simulation.edges import simulated_edges
from tests.simulation.scenario import scenario_of
from tests.simulation.world import World

LONDON, EPOCH = ZoneInfo("Europe/London"), datetime(2024, 1, 15, 9, tzinfo=UTC)
HOLIDAYS = {
    *map(date.fromisoformat, ("2024-03-29", "2024-04-01", "2024-05-06", "2024-05-27", "2024-08-26")),
    *map(date.fromisoformat, ("2024-12-25", "2024-12-26", "2025-01-01")),
}
DAY, CUTOFF, RECORDS = timedelta(days=1), time(15, 30), 24
_HOURS = {
    "online_service": "bank",
    "calendar": "uk",
    "cutoff": {"at": "15:30"},
    "threads": 1,
    "pace": "fixed",
}
_JOBS = {"HAND": {}, "AUTO": {"auto_execution": "all_day"}, "PLANNED": {}, "EMPTY": {}}
# Clocks skip 01:30 in March, and repeat it in October.
_SCHEDULES = {
    "daily": {"target": "job:EMPTY", "cron": "30 1 * * *", "time_zone": "Europe/London"},
    "open": {"target": "job:EMPTY", "cron": "30 1 * * *", "calendar": "uk"},
    "month-end": {"target": "job:EMPTY", "cron": "30 1 L * *", "calendar": "uk", "when_closed": "before"},
    "first": {"target": "job:EMPTY", "cron": "30 1 1 * *", "calendar": "uk", "when_closed": "after"},
    "pay": {"target": "job:PLANNED", "cron": "29 15 * * *", "time_zone": "Europe/London"},
}


def is_open(day):
    return day.weekday() < 5 and day not in HOLIDAYS


def at(day, hour, minute):
    if (day, hour) == (date(2024, 3, 31), 1):
        hour, minute = 2, 0
    return datetime.combine(day, time(hour, minute), LONDON).astimezone(UTC)


def expected_times(days):
    """Each schedule's name and day, with its moment."""
    times = {}
    for day in days:
        open_of_month = [
            one
            for one in (day.replace(day=1) + n * DAY for n in range(31))
            if one.month == day.month and is_open(one)
        ]
        runs = {
            "daily": True,
            "open": is_open(day),
            "month-end": day == open_of_month[-1],
            "first": day == open_of_month[0],
        }
        times |= {(name, day): at(day, 1, 30) for name, does in runs.items() if does}
        times["pay", day] = at(day, 15, 29)
    return times


@dataclass
class Year:
    world: World
    leapt_s: float = 0
    # When each call left, by the wall clock, with its execution and record.
    calls: list = field(default_factory=list)
    # The moments for which a replica was up in time.
    seen: set = field(default_factory=set)
    deeds: Counter = field(default_factory=Counter)

    @property
    def now(self):
        """What the database's clock reads, in seconds."""
        return self.world.clock.now + self.leapt_s

    @property
    def wall(self):
        return EPOCH + timedelta(seconds=self.now)

    def rows(self, query):
        return self.world.server.inspector.rows(query)

    def note_call(self, request):
        self.calls.append(
            (self.wall, request.headers["x-centercut-execution"], request.headers["x-centercut-record"])
        )

    async def live(self, days):
        world, chance = self.world, self.world.chance_for("year")
        async with in_background(world.supervise()):
            await self._leap_to(at(days[0], 0, 10))
            await self._define()
            for day in days:
                if chance.random() > 0.1 or day.isoformat() in ("2024-03-31", "2024-10-27"):
                    await self._night(day, chance)
                if day in HOLIDAYS or day + DAY in HOLIDAYS or chance.random() < 0.08:
                    await self._afternoon(day, chance)
            await self._leap_to(at(days[-1], 23, 0))
            await self._until(
                lambda: (
                    not self.rows(
                        "SELECT 1 AS one FROM schedule_progress WHERE look_at < " + f"'{self.wall}'"
                    )
                )
            )
        for process in world.living():
            process.kill()
        while any(process.loop.tasks for process in world.processes):
            await asyncio.sleep(0.1)

    async def _define(self):
        definitions = {"online-services/bank": self.world.scenario.service}
        definitions["calendars/uk"] = {"holidays": "GB-ENG", "time_zone": "Europe/London"}
        definitions |= {f"jobs/{name}": {"name": name, **_HOURS, **job} for name, job in _JOBS.items()}
        definitions |= {f"schedules/{name}": schedule for name, schedule in _SCHEDULES.items()}
        for path, body in definitions.items():
            assert await self.world.operator.ask("control", "PUT", f"/{path}", body)

    async def _night(self, day, chance):
        moment = at(day, 1, 30)
        await self._leap_to(moment - timedelta(seconds=0.1))
        if chance.random() < 0.15:
            await asyncio.sleep(chance.uniform(0.1, 0.4))
            self._kill(chance.sample(self.world.living("replica"), chance.choice([1, 2])))
        await self._see(moment)
        if day == date(2024, 10, 27):
            await self._leap_to(moment + timedelta(hours=1))
            await asyncio.sleep(1)

    async def _afternoon(self, day, chance):
        """Starts a file by each route, too late for all of it to go before the cut-off."""
        ask = self.world.operator.ask
        await self._leap_to(at(day, 15, 28))
        rows = "n,key\n" + "".join(f"{n},{day}\n" for n in range(1, RECORDS + 1))
        for job in ("HAND", "PLANNED"):
            assert await ask("control", "POST", f"/jobs/{job}/acceptances?processing_date={day}", rows)
        await self._leap_to(at(day, 15, 30) - timedelta(seconds=3))
        assert await ask("control", "POST", f"/jobs/AUTO/acceptances?processing_date={day}", rows)
        is_started = await ask(
            "replica", "POST", "/executions", {"job_id": "HAND", "processing_date": str(day)}
        )
        self.deeds["started by hand" if is_started else "refused"] += 1
        await asyncio.sleep(1.5)
        if chance.random() < 0.5:  # The nodes must then stop by themselves.
            self._kill(self.world.living("replica"))
        await asyncio.sleep(3)
        await self._see(at(day, 15, 29))
        self.deeds["cut off"] += len(
            self.rows("SELECT id FROM executions WHERE reason_code = 'out_of_hours'")
        )

    def _kill(self, replicas):
        for replica in replicas:
            replica.kill()
            self.deeds["replica killed"] += 1

    async def _see(self, moment):
        await self._until(
            lambda: not self.rows(f"SELECT 1 AS one FROM schedule_progress WHERE look_at <= '{moment}'")
        )
        await asyncio.sleep(0.6)
        self.seen.add(moment)

    async def _leap_to(self, moment):
        """Only while nothing is being sent: a node reads the database's clock only now and then."""
        world = self.world
        await self._until(
            lambda: (
                len([each for each in world.living() if each.is_listening]) == 3 + world.scenario.nodes
                and not self.rows("SELECT id FROM executions WHERE status IN ('running', 'stopping')")
            )
        )
        self.leapt_s += (moment - self.wall).total_seconds()

    async def _until(self, condition):
        for _ in range(1200):
            if condition():
                return
            await asyncio.sleep(0.1)
        raise AssertionError(f"Nothing moves at {self.wall}.")

    def faults(self, days):
        runs = self.rows(
            "SELECT substr(started_by, 10) AS name, processing_date::text AS day,"
            " simulated.seconds(started_at) AS at FROM runs WHERE origin = 'schedule'"
        )
        missed = self.rows(
            "SELECT schedule AS name, (at AT TIME ZONE time_zone)::date::text AS day FROM missed_times"
        )
        self.deeds.update(started=len(runs), missed=len(missed), calls=len(self.calls))
        expected = expected_times(days)
        started, listed = (
            [(row["name"], date.fromisoformat(row["day"])) for row in rows] for rows in (runs, missed)
        )
        found = Counter(started + listed)
        yield from (
            f"{one} came {found[one]} times" for one in {*expected, *found} if found[one] != (one in expected)
        )
        yield from (f"{one} was missed for no reason" for one in listed if expected.get(one) in self.seen)
        for one, row in zip(started, runs, strict=True):
            if one in expected and not 0 <= row["at"] - (expected[one] - EPOCH).total_seconds() < 3600:
                yield f"{one} was not started in time"
        for local in (moment.astimezone(LONDON) for moment, *_ in self.calls):
            if not is_open(local.date()) or local.time() >= CUTOFF:
                yield f"a call left at {local}"
        yield from (
            f"{call} was sent twice"
            for call, times in Counter(call[1:] for call in self.calls).items()
            if times > 1
        )


def live_through(cluster, first, last, seed=1):
    """Gives what went wrong, and how often each thing happened."""
    days = [first + n * DAY for n in range((last - first).days + 1)]
    service = {"url": "http://bank/debits", "timeout_s": 4, "idempotent": False}
    scenario = replace(scenario_of(seed), service=service, nodes=1, lease_s=2, latency_s=0.2, network_s=0.003)
    cluster.copy("year")
    world = World(scenario, cluster, "year")
    year = world.server.wall_clock = Year(world)
    world.bank.expect = year.note_call
    with closing(world.server), simulated_edges(world):
        world.clock.run(year.live(days))
        return list(year.faults(days)), year.deeds


if __name__ == "__main__":
    with simulated_cluster() as running:
        faults, deeds = live_through(running, date(2024, 1, 16), date(2025, 1, 15), *map(int, sys.argv[1:]))
    print(dict(deeds), *faults, sep="\n")
    sys.exit(bool(faults))
