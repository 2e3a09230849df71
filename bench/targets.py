"""Lays out the costs, and holds gpumeter's against its targets."""

from collections.abc import Callable, Iterator
from math import isnan

from bench.costs import BARE, Cost
from bench.nodes import EIGHT, EIGHTY, HUNDRED, ONE, THOUSAND, Shape
from bench.results import COUNT, KIB, MIB, MILLISECOND, TIMES, Target, Unit, print_table
from bench.servers import GPUMETER, NVITOP

Figure = Callable[[Cost], float]


def of_load(scrapers: int, name: str) -> Figure:
    return lambda cost: getattr(cost.loads.get(scrapers), name, float("nan"))


PSS: tuple[str, Figure] = ("Memory, PSS", lambda cost: cost.pss)
UNSHARED: tuple[str, Figure] = ("Memory, with nothing shared", lambda cost: cost.unshared)
CPU: tuple[str, Figure] = ("CPU a second", lambda cost: cost.cpu)
REPEATED: tuple[str, Figure] = ("Scrape, repeated", of_load(1, "median"))
FRESH: tuple[str, Figure] = ("Scrape, fresh", lambda cost: cost.fresh_scrape)
FRESH_GZIP: tuple[str, Figure] = ("Scrape, fresh with gzip", lambda cost: cost.fresh_gzip_scrape)
ROWS: list[tuple[str, Figure, Unit]] = [
    (*PSS, MIB),
    ("Memory, peak PSS with 10 scrapers", lambda cost: cost.peak_pss, MIB),
    (*UNSHARED, MIB),
    ("Driver's memory, apart", lambda cost: cost.driver_memory, MIB),
    (*CPU, MILLISECOND),
    ("Simulator's CPU a second, apart", lambda cost: cost.driver_cpu, MILLISECOND),
    ("Driver calls a second", lambda cost: cost.calls, COUNT),
    ("Wake-ups a second", lambda cost: cost.wake_ups, COUNT),
    ("First data", lambda cost: cost.first_data, MILLISECOND),
    ("Series", lambda cost: cost.series, COUNT),
    ("Size of a scrape", lambda cost: cost.size, KIB),
    (*REPEATED, MILLISECOND),
    (*FRESH, MILLISECOND),
    (*FRESH_GZIP, MILLISECOND),
    ("Scrapes a second, 10 scrapers", of_load(10, "rate"), COUNT),
]


def print_costs(shape: Shape, costs: dict[str, Cost]) -> None:
    rows = [
        (title, *(unit.show(figure(cost)) for cost in costs.values()))
        for title, figure, unit in ROWS
        if not isnan(figure(costs[GPUMETER.name]))
    ]
    print_table(shape.title, ("", *costs), rows)


def against_others(shape: Shape, costs: dict[str, Cost]) -> Iterator[Target]:
    ours = costs[GPUMETER.name]
    peers = [cost for name, cost in costs.items() if name not in (GPUMETER.name, BARE, "nginx")]
    for title, figure in (PSS, UNSHARED):
        yield Target(f"{title}, over the best peer's", figure(ours) / min(map(figure, peers)), 1 / 3, TIMES)
        yield Target(f"{title}, beyond the driver", figure(ours), 10 * MIB.size, MIB)
    if shape.gpus:
        yield Target("CPU, over nvitop-exporter's", ours.cpu / costs[NVITOP.name].cpu, 1 / 8, TIMES)
    else:
        yield Target("CPU with the driver's, over the bare calls", ours.cpu / costs[BARE].cpu, 1.2, TIMES)
    for title, figure in (REPEATED, FRESH, FRESH_GZIP):
        yield Target(f"{title}, over the best peer's", figure(ours) / min(map(figure, peers)), 1 / 10, TIMES)
        yield Target(f"{title}, over nginx's", figure(ours) / figure(costs["nginx"]), 2, TIMES)
    yield Target("First data after the driver is ready", ours.first_data, 0.1, MILLISECOND)
    yield Target("10 to 100 scrapes a second: CPU", ours.cpu_when_scraped[100] / ours.cpu_when_scraped[10], 10, TIMES)
    few, many = ours.loads[10], ours.loads[100]
    yield Target("10 to 100 scrapers: peak memory", many.peak_pss / few.peak_pss, 1.1, TIMES)


def growth(results: dict[Shape, dict[str, Cost]]) -> Iterator[Target]:
    steps = [
        ("1 to 8 GPUs", ONE, EIGHT, 8),
        ("8 to 80 devices", EIGHT, EIGHTY, 10),
        ("100 to 1,000 workloads", HUNDRED, THOUSAND, 10),
    ]
    for step, small, large, factor in steps:
        for title, figure in (PSS, CPU, REPEATED) if small in results and large in results else ():
            ratio = figure(results[large][GPUMETER.name]) / figure(results[small][GPUMETER.name])
            yield Target(f"{step}: {title}", ratio, factor, TIMES)
