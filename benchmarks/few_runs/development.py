"""The problems that `auto` is tuned on. A function gives the goal, and then the constraints."""

from functools import partial

import ioh
import numpy as np

from askeval import problems
from benchmarks.fronts.problems import UNIT, Problem, water_mains

OneGoal = partial(Problem, goals=1)
PI = np.pi


def bbob(number, n):
    found = ioh.get_problem(number, 20 + number, n)

    def function(*x):
        return [np.array(found(np.column_stack(x)))]

    function.least = found.optimum.y
    return OneGoal(function, [(-5.0, 5.0)] * n)


def bundled(name, *size, **options):
    found = problems.get(name, *size, **options)

    def function(*columns):
        x = np.column_stack(columns)
        return [found(x), *(found.constraint_values(x).T if found.constraints else ())]

    function.least = found.optimum_value
    bounds = [(float(low), float(high)) for low, high in found.bounds]
    return OneGoal(function, bounds, constraints=len(found.constraints))


def gauges(*x):
    """Rain gauges are placed so that the towns' mean squared distance to the nearest is least."""
    towns = np.random.default_rng(3).beta(1.5, 2, (40, 2))
    places = np.column_stack(x).reshape(len(x[0]), -1, 1, 2)
    return [((places - towns) ** 2).sum(axis=3).min(axis=1).mean(axis=1)]


def ringing(frequency, damping, phase, height):
    """The misfit of a damped wave to a record."""
    t = np.linspace(0, 4, 60)[:, None]
    record = 1.3 * np.exp(-0.35 * t) * np.sin(4.4 * t + 1.1) + 0.1 * np.sin(17 * t**2)
    wave = height * np.exp(-damping * t) * np.sin(frequency * t + phase)
    return [np.sqrt(((wave - record) ** 2).mean(axis=0))]


def chain(*x):
    """The energy of three weights that hang between four springs."""
    ends = np.broadcast_to([[0.0, 0.0], [4.0, 0.7]], (len(x[0]), 2, 2))
    weights = np.column_stack(x).reshape(-1, 3, 2)
    links = np.diff(np.concatenate([ends[:, :1], weights, ends[:, 1:]], axis=1), axis=1)
    stretch = np.linalg.norm(links, axis=2) - 0.9
    return [stretch**2 @ [9, 14, 6, 11] + weights[:, :, 1] @ [3, 5, 2]]


def ladder(*parts):
    """The largest departure of a low-pass ladder filter from the gain that is wanted."""
    w = np.r_[np.linspace(0.05, 1, 15), np.linspace(1.8, 4, 8)][:, None]
    volts = amps = np.ones((len(w), len(parts[0])), complex)
    for place, part in enumerate(parts):
        if place % 2:
            volts = volts + 1j * w * part * amps
        else:
            amps = amps + 1j * w * part * volts
    return [np.abs(2 / np.abs(volts + amps) - (w <= 1)).max(axis=0)]


def reactor(first, second, third, time):
    """Minus the yield of B in A → B → C, at three temperatures in turn."""
    a, b = np.ones_like(time), np.zeros_like(time)
    for kelvin in (first, second, third):
        forms, decays = 4000 * np.exp(-2500 / kelvin), 620_000 * np.exp(-5000 / kelvin)
        for _ in range(20):
            reacted = a - a / (1 + forms * a * time / 60)
            a, b = a - reacted, (b + reacted) * np.exp(-decays * time / 60)
    return [0.04 * time - b]


def jet(speed, angle, spin):
    """The miss of a thrown body with drag and lift, and what the throw costs."""
    place, velocity = np.zeros_like(speed, complex), speed * np.exp(1j * angle)
    nearest = np.full(len(speed), np.inf)
    for _ in range(150):
        velocity = velocity + 0.04 * ((0.01j * spin - 0.012) * np.abs(velocity) * velocity - 9.81j)
        start, place = place, place + 0.04 * velocity
        along = ((38 + 9j - start) / (place - start)).real.clip(0, 1)
        nearest = np.minimum(nearest, np.abs(start + along * (place - start) - 38 - 9j))
    return [np.hypot(nearest, 1) + 0.002 * speed**2 + spin**2]


def rational(a, b, c, d):
    """The largest error of a ratio of polynomials that stands in for a curve."""
    t = np.linspace(0, 1, 41)[:, None]
    return [np.abs((a * t + b * t**2) / (1 + c * t + d * t**2) - np.log1p(9 * t)).max(axis=0)]


def piles(*x):
    """Minus the least clearance of three piles from each other, two old ones and a round edge."""
    new = np.column_stack(x[::2]) + 1j * np.column_stack(x[1::2])
    every = np.hstack([new, np.tile([0.3 + 0.2j, -0.5 - 0.4j], (len(new), 1))])
    gaps = np.abs(new[:, :, None] - every[:, None]) + 9 * np.eye(3, 5)
    return [-np.minimum(gaps.min(axis=(1, 2)), 2 * (1.2 - np.abs(new).max(axis=1)))]


def stock(reorder, batch, rush):
    """The cost of a store over 100 days of fixed random demand, with a slow and a fast supplier."""
    level, cost, orders = 40.0 + 0 * batch, 0.0, [0 * batch] * 4
    for demand in np.random.default_rng(5).gamma(2, 5, 100):
        level = level + orders[-4] - demand
        level = level + (rushed := (rush - level).clip(0.0))
        orders.append(batch * (level + sum(orders[-3:]) < reorder))
        cost = cost + 0.1 * level.clip(0) - 3 * level.clip(max=0) + 1.5 * rushed
        cost = cost + 25 * (orders[-1] > 0)
    return [cost]


def crane(*pushes):
    """What is left of a load's swing, and of the way to go, after five pushes of the trolley."""
    place = speed = angle = spin = 0 * pushes[0]
    for push in np.repeat(pushes, 12, axis=0):
        speed, spin = speed + 0.1 * push, spin - 0.1 * (3 * np.sin(angle) + push * np.cos(angle))
        place, angle = place + 0.1 * speed, angle + 0.1 * spin
    return [np.sqrt((place - 6) ** 2 / 9 + speed**2 + 3 * angle**2 + spin**2 + 0.3)]


def hares(birth, capture, death, growth):
    """The misfit of Lotka and Volterra's model to a record."""
    rates = np.c_[[birth, capture, death, growth], [0.62, 0.021, 0.95, 0.034]]
    prey, predators, records = 30.0 + 0 * rates[0], 6.0, []
    for _ in range(60):
        prey = (prey * np.exp(0.2 * (rates[0] - rates[1] * predators))).clip(1e-3, 1e3)
        predators = (predators * np.exp(0.2 * (rates[3] * prey - rates[2]))).clip(1e-3, 1e3)
        records += [np.log(prey + 5), np.log(predators + 5)]
    errors = np.array(records)[:, :-1] - np.array(records)[:, -1:]
    return [np.sqrt(((errors + 0.1 * np.sin(np.arange(120.0))[:, None]) ** 2).mean(axis=0))]


def suspension(spring, shock, seat_spring, seat_shock):
    """A quarter car's ride, travel and road holding on a rough road."""
    s = 2j * PI * np.geomspace(0.3, 20, 60)[:, None]
    seat = seat_spring + seat_shock * s
    body = 300 * s**2 + 80 * s**2 * (carried := seat / (seat + 80 * s**2))
    follows = (spring + shock * s) / (spring + shock * s + body)
    wheel = 2e5 / (2e5 + 40 * s**2 + body * follows)
    terms = [s**2 * wheel * follows * carried / 60, wheel * (1 - follows), 2 * (1 - wheel)]
    terms.append(2 * wheel * follows * (1 - carried))
    return [sum(np.sqrt((np.abs(term) ** 2 / np.abs(s)).mean(axis=0)) for term in terms)]


def heat_sink(height, thickness, gap, speed):
    """The temperature rise of a row of fins, with prices on their metal and on the fan."""
    fins, transfer = 0.1 / (thickness + gap), 3.9 * np.sqrt(speed / 0.1) * np.tanh(gap / 0.003)
    reach = np.sqrt(2 * transfer / (200 * thickness))
    rise = 50 / (0.2 * fins * transfer * np.tanh(reach * height) / reach)
    fan = 2e-3 * speed**2.5 * height * fins / gap**0.5
    return [rise + 12_000 * fins * thickness * height + fan]


def microgrid(panels, battery, tilt, reserve):
    """The cost of four days of power, from the sun, a battery and a generator."""
    charge, cost = battery / 2, 0.9 * panels + 0.45 * battery
    for hour in range(96):
        height = np.sin(PI * (hour % 24 - 6) / 12).clip(0.0)
        sun = height * [1, 0.5, 0.8, 0.3][hour // 24] * np.cos(tilt - 1.3 + 0.8 * height)
        charge = charge + panels * sun - 1 - (evening := hour % 24 > 16)
        lack = (reserve * battery * (not evening) - charge).clip(0.0)
        cost, charge = cost + (0.25 + 0.3 * evening) * lack, np.minimum(charge + lack, battery)
    return [cost]


def penalised_beam(*sizes):
    """The welded beam as many users would pose it, with its limits as penalties."""
    cost, *excess = welded_beam(*sizes)
    return [cost + 6 * np.log1p((np.array(excess).T / [13_600, 30_000, 1, 6000]).clip(0)).sum(1)]


def hills(seed, n, waves):
    """A smooth random surface on a slight bowl, with about so many waves across the box."""
    rng = np.random.default_rng(seed)
    slopes = rng.standard_t(5, (n, 60)) * rng.lognormal(0, 0.5, (n, 1)) * 2 * PI * waves / n**0.5
    phases, lowest = rng.uniform(0, 2 * PI, 60), rng.uniform(0.15, 0.85, n)

    def function(*columns):
        x = np.column_stack(columns)
        return [np.cos(x @ slopes + phases).sum(axis=1) / 5 + 6 * ((x - lowest) ** 2).mean(axis=1)]

    return OneGoal(function, [UNIT] * n)


def terraces(seed, n, coupling):
    """A random wavy profile along each parameter, summed, with so much of `hills` on top."""
    rng = np.random.default_rng(seed)
    slopes, phases = rng.standard_t(5, (n, 20)) * 8, rng.uniform(0, 2 * PI, (n, 20))
    heights, joint = rng.lognormal(0, 0.4, n) / (8 * n) ** 0.5, hills(seed, n, 0.6).function

    def function(*columns):
        x = np.column_stack(columns)
        profiles = np.cos(x[:, :, None] * slopes + phases).sum(axis=2) + 16 * (x - 0.5) ** 2
        return [profiles @ heights + coupling * joint(*columns)[0]]

    return OneGoal(function, [UNIT] * n)


def craters(seed, n):
    """Round hollows of different widths and depths in a plain."""
    rng = np.random.default_rng(seed)
    centres, depths = rng.uniform(0.1, 0.9, (8, n)), rng.uniform(0.4, 1, 8)
    widths = rng.uniform(0.06, 0.16, 8) * n**0.5

    def function(*columns):
        squares = ((np.column_stack(columns)[:, None] - centres) ** 2).sum(axis=2)
        return [-((1 + squares / widths**2) ** -2.0) @ depths]

    return OneGoal(function, [UNIT] * n)


def welded_beam(weld, length, height, width):
    """After Ragsdell and Phillips 1976."""
    radius = np.hypot(length, weld + height) / 2
    direct = 6000 / (2**0.5 * weld * length)
    polar = 2**0.5 * weld * length * (length**2 / 12 + (weld + height) ** 2 / 4)
    torsion = 6000 * (14 + length / 2) * radius / polar
    shear = np.sqrt(direct**2 + torsion**2 + direct * torsion * length / radius)
    return (
        1.10471 * weld**2 * length + 0.04811 * height * width * (14 + length),
        shear - 13_600,
        504_000 / (width * height**2) - 30_000,
        weld - width,
        6000 - 64_746 * (1 - 0.0282346 * height) * height * width**3,
    )


def vessel(shell, head, radius, length):
    """A pressure vessel from plates in stock (Sandgren 1990)."""
    cost = 0.6224 * shell * radius * length + 1.7781 * head * radius**2
    return (
        cost + 3.1661 * shell**2 * length + 19.84 * shell**2 * radius,
        0.0193 * radius - shell,
        0.00954 * radius - head,
        1_296_000 - PI * radius**2 * (length + 4 / 3 * radius),
    )


def coil(wire, diameter, turns):
    """The weight of a tension spring (Arora 1989)."""
    shear = (4 * diameter**2 - wire * diameter) / (12_566 * (diameter * wire**3 - wire**4))
    return (
        (turns + 2) * diameter * wire**2,
        1 - diameter**3 * turns / (71_785 * wire**4),
        shear + 1 / (5108 * wire**2) - 1,
        1 - 140.45 * wire / (diameter**2 * turns),
    )


def mains(*sizes):
    """Pipes are sized in pairs, for 25 m of pressure."""
    cost, pressure, _ = water_mains(*np.repeat(sizes, 2, axis=0))
    return cost, pressure + 25


SIXTEENTHS = [sixteenths / 16 for sixteenths in range(4, 33)]
CLASSIC = [
    *[(name,) for name in ("shekel_5", "shekel_10", "hartman_3", "hartman_6", "goldstein_price")],
    *[("six_hump_camel",), ("beale",), ("kowalik",), ("levy", 4), ("ackley", 3), ("zakharov", 5)],
]
PROBLEMS = {
    **{f"f{number}": bbob(number, 2 + 3 * number % 5) for number in range(1, 25)},
    **{case[0]: bundled(*case, shift=3) for case in CLASSIC},
    "gauges": OneGoal(gauges, [UNIT] * 6),
    "ringing": OneGoal(ringing, [(0.5, 12.0), (0.0, 2.0), (-1.0, 5.0), (0.2, 3.0)]),
    "chain": OneGoal(chain, [(-0.5, 4.5), (-3.0, 1.0)] * 3),
    "ladder": OneGoal(ladder, [(0.3, 4.0)] * 5),
    "reactor": OneGoal(reactor, [(298.0, 398.0)] * 3 + [(0.2, 4.0)]),
    "jet": OneGoal(jet, [(10.0, 60.0), (0.0, 1.4), (-1.0, 2.0)]),
    "rational": OneGoal(rational, [(0.0, 12.0), (-2.0, 20.0), (0.0, 12.0), (-0.5, 6.0)]),
    "piles": OneGoal(piles, [(-1.0, 1.0)] * 6),
    "stock": OneGoal(stock, [(0.0, 150.0), (10.0, 250.0), (-40.0, 30.0)]),
    "crane": OneGoal(crane, [(-1.5, 2.0)] * 5),
    "hares": OneGoal(hares, [(0.2, 1.5), (0.005, 0.08), (0.2, 1.5), (0.005, 0.08)]),
    "suspension": OneGoal(suspension, [(5e3, 6e4), (200.0, 6e3), (2e3, 8e4), (50.0, 3e3)]),
    "heat-sink": OneGoal(heat_sink, [(0.01, 0.1), (2e-4, 3e-3), (1e-3, 0.012), (0.5, 12.0)]),
    "microgrid": OneGoal(microgrid, [(0.0, 25.0), (0.0, 50.0), (0.0, 1.5), (0.0, 1.0)]),
    "penalised-beam": OneGoal(penalised_beam, [(0.125, 2.0), (0.1, 10.0), (0.1, 10.0), (0.1, 2.0)]),
    "hills-2": hills(1, 2, 1.5),
    "hills-3": hills(2, 3, 1.0),
    "hills-4": hills(3, 4, 0.8),
    "hills-7": hills(4, 7, 0.6),
    "terraces-3": terraces(5, 3, 0.0),
    "terraces-4": terraces(6, 4, 0.1),
    "terraces-6": terraces(7, 6, 0.3),
    "craters-2": craters(8, 2),
    "craters-4": craters(9, 4),
    **{name: bundled(name) for name in ("g04", "g06", "g08", "g09", "g24")},
    "welded-beam": OneGoal(
        welded_beam, [(0.125, 2.0), (0.1, 10.0), (0.1, 10.0), (0.1, 2.0)], constraints=4
    ),
    "vessel": OneGoal(vessel, [SIXTEENTHS] * 2 + [(10.0, 100.0), (10.0, 200.0)], constraints=3),
    "coil": OneGoal(coil, [(0.05, 0.2), (0.25, 1.3), (2.0, 15.0)], constraints=3),
    "mains": OneGoal(mains, [[80, 100, 150, 200, 250, 300, 400]] * 6, constraints=1),
}
