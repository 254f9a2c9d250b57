"""How an execution's threads and rate are shared among nodes, and how long it waits for missing ones."""

from dataclasses import dataclass

from centercut_main_service.pace.controller import Decision
from centercut_shared.contracts.job import Job
from centercut_shared.contracts.pace import Terms

# A node gets as much of the rate as the others if none has more than so many times its threads.
_ALIKE = 1.25


@dataclass(frozen=True)
class Share:
    url: str
    threads: int
    rate: float | None
    rate_offset_s: float


Assignment = dict[str, Share]


def missing_nodes(job: Job, urls: dict[str, str]) -> list[str]:
    return sorted(name for name, count in job.node_threads.items() if count and name not in urls)


def assign(job: Job, max_rate: float | None, urls: dict[str, str], execution_id: int) -> Assignment:
    if job.assignment == "manual":
        counts = {name: count for name, count in job.node_threads.items() if name in urls}
    else:
        counts = _spread(job.threads, sorted(urls), execution_id)
    working = sorted(name for name, count in counts.items() if count)
    return {
        name: Share(
            url=urls[name],
            threads=counts[name],
            rate=max_rate and max_rate * counts[name] / job.threads,
            rate_offset_s=place / max_rate if max_rate else 0,
        )
        for place, name in enumerate(working)
    }


def terms_of_nodes(decision: Decision, assigned: dict[str, int], run: tuple[int, int]) -> dict[str, Terms]:
    """Each node's part of the pace, by the threads that it was assigned. One with no call has no rate."""
    at_once = apportion(decision.at_once, assigned, run[0])
    working = {name: assigned[name] for name, count in at_once.items() if count}
    unused = {name: count - at_once[name] for name, count in working.items()}
    waiting = apportion(decision.threads - decision.at_once, unused, run[0])
    # The threads of a node with no call take no turns, so the others must come round sooner.
    rest_s = decision.rest_s * (sum(at_once.values()) + sum(waiting.values())) / (decision.threads or 1)
    terms = {name: Terms(*run, decision.epoch, 0, None, 0) for name in assigned}
    for place, (name, part) in enumerate(_parts_of_rate(working).items()):
        rate = decision.rate and decision.rate * part
        # The nodes' slots are evenly staggered, and carry on from those that the rate has had so far.
        slot_in_s = (place / len(working) - decision.slots * part) % 1 / rate if rate else 0
        threads = at_once[name] + waiting[name]
        terms[name] = Terms(*run, decision.epoch, threads, rate, at_once[name], rest_s, slot_in_s)
    return terms


def _parts_of_rate(threads: dict[str, int]) -> dict[str, float]:
    """Nodes that are nearly alike get equal parts, since only equal rates keep their slots apart."""
    if threads and max(threads.values()) <= _ALIKE * min(threads.values()):
        return dict.fromkeys(threads, 1 / len(threads))
    return {name: count / sum(threads.values()) for name, count in threads.items()}


def apportion(threads: int, most: dict[str, int], rotation: int) -> dict[str, int]:
    """Threads for each node, in proportion to the most that it may have, and no more than that."""
    names = list(most)
    first = rotation % (len(names) or 1)
    total, so_far, counts = sum(most.values()) or 1, 0, {}
    threads = min(threads, total)
    for name in names[first:] + names[:first]:
        counts[name] = threads * (so_far + most[name]) // total - threads * so_far // total
        so_far += most[name]
    return counts


def _spread(threads: int, names: list[str], rotation: int) -> dict[str, int]:
    """The odd threads rotate with the execution, so that small jobs do not all land on one node."""
    each, odd = divmod(threads, len(names) or 1)
    return {name: each + ((place - rotation) % len(names) < odd) for place, name in enumerate(names)}


class NodeWatch:
    def __init__(self, now: float, patience_s: float) -> None:
        self._patience_s = patience_s
        self._had_nodes_at = now

    def reason_to_stop(
        self,
        now: float,
        job: Job,
        urls: dict[str, str],
        refusal: tuple[float, str] | None,
        *,
        is_sure: bool,
        drained: set[str],
    ) -> str | None:
        """`is_sure` once server-mgmt has said which nodes there are."""
        if urls:
            self._had_nodes_at = now
        if is_sure and (missing := missing_nodes(job, urls)):
            names = (f"{name} (drained)" if name in drained else name for name in missing)
            return f"not available for processing service {job.processing_service}: {', '.join(names)}"
        if now - self._had_nodes_at > self._patience_s:
            return f"no node of processing service {job.processing_service} for {self._patience_s:g} s"
        if refusal and now - refusal[0] > self._patience_s:
            return f"the nodes took no chunk for {self._patience_s:g} s: {refusal[1]}"
        return None
