"""More models that the search was tuned on: machines and instruments, many with kinks or steps."""

import numpy as np
from scipy.linalg import expm
from scipy.signal import lfilter

from benchmarks.calibration.model import Simulator, linear, log

RNG = np.random.default_rng(11)
SUN = np.sin(np.arange(90) * np.pi / 15).clip(0) * RNG.uniform(0.4, 1.1, 90)
AIR = 12 + lfilter([1], [1, -0.9], RNG.normal(0, 2.5, 150))
CURRENT = np.repeat(RNG.uniform(-1, 3, 15), 8)
STRAIN = np.sin(np.linspace(0, 13, 70)) * np.linspace(0.2, 1, 70)
MARKS = RNG.uniform([-2, -1.5, 4], [2, 1.5, 8], (30, 3))
JOINTS = RNG.uniform(-1.5, 1.5, (25, 6))
ARRIVALS = 0.5 + 0.45 * np.sin(np.linspace(0, 7, 80)) ** 2 + RNG.normal(0, 0.05, 80)


def thermistor(u):
    """The voltage of a divider with a sensor that its own current warms."""
    cold, slope, warming = log(u, [3, 2500, 0.5], [30, 5000, 8])
    kelvin = np.linspace(260, 380, 30)
    for _ in range(3):
        sensor = cold * np.exp(slope * (1 / kelvin - 1 / 298))
        kelvin = np.linspace(260, 380, 30) + 100 * warming * sensor / (sensor + 10) ** 2
    return [sensor / (sensor + 10)]


def solar_plant(u):
    """Power from warm panels, through an inverter that starts at a sill and is full at a limit."""
    area, loss, sill, limit = linear(u, [0.8, 0.002, 0.03, 0.5], [1.4, 0.01, 0.25, 0.9])
    power = area * SUN * (1 - loss * (AIR[:90] + 30 * SUN - 25))
    return [np.minimum(power, limit) * (power > sill)]


def tyre(u):
    """Side force against slip at three loads, by Pacejka's formula."""
    stiffness, shape, peak, bend, softening = linear(
        u, [4, 1.1, 0.6, -1.5, 0], [16, 1.9, 1.3, 0.8, 0.3]
    )
    loads = np.array([[0.5], [1.0], [1.6]])
    slip = stiffness * np.linspace(0.01, 0.4, 14) / loads**0.5
    angle = shape * np.arctan(slip - bend * (slip - np.arctan(slip)))
    return list(peak * loads * (1 - softening * (loads - 1)) * np.sin(angle))


def boiler(u):
    """Fuel and store temperature, with a burner that has two stages, by the air's temperature."""
    loss, inertia, first, second = log(u[:4], [0.05, 3, 1, 1], [0.2, 15, 4, 4]).tolist()
    mild, cold = linear(u[4:], [11, 3], [18, 10]).tolist()
    store, rows = 25.0, []
    for air in AIR.tolist():
        heat = first * (air < mild) + second * (air < cold)
        store += (heat - loss * (store - air)) / inertia
        rows.append((store, heat))
    stores, fuel = np.array(rows).T
    return [stores[1::3], fuel.reshape(-1, 10).sum(axis=1)]


def steel(u):
    """Stress in a cyclic test, of three springs that each yield, beside one that does not."""
    moduli, limits = log(u[:4], 0.3, 3), log(u[4:], [0.03, 0.12, 0.3], [0.12, 0.3, 0.7]).tolist()
    held, rows = [0.0] * 3, []
    for change in np.diff(STRAIN, prepend=0).tolist():
        held = [min(max(h + change, -most), most) for h, most in zip(held, limits, strict=True)]
        rows.append(held)
    return [np.c_[rows, 0.2 * STRAIN] @ moduli]


def battery(u):
    """A cell's voltage under a changing load, with two relaxations."""
    ohmic, fast, slow, capacity = log(u[:4], [0.01, 0.01, 0.01, 170], [0.08, 0.08, 0.08, 400])
    kept = np.exp(-1 / log(u[4:6], [1, 8], [6, 60]))
    full, knee = linear(u[6:], [4.0, 2], [4.2, 8])
    used = CURRENT.cumsum() / capacity
    lags = [lfilter([1 - k], [1, -k], CURRENT) for k in kept]
    rest = full - 0.4 * used - 0.5 * np.exp(knee * (used - 1))
    return [(rest - ohmic * CURRENT - fast * lags[0] - slow * lags[1])[::2]]


def motorway(u):
    """Vehicles in four sections of a road that jams, by the cell transmission model."""
    speeds, capacities = linear(u[:4], 0.4, 0.9).tolist(), linear(u[4:8], 0.6, 0.9).tolist()
    wave, jam = linear(u[8:], [0.2, 4], [0.5, 7]).tolist()
    cars, rows = [0.8] * 4, []
    for arriving in ARRIVALS.tolist():
        sent = [
            arriving,
            *(min(v * c, q) for v, c, q in zip(speeds, cars, capacities, strict=True)),
        ]
        flows = [min(s, wave * (jam - c)) for s, c in zip(sent, [*cars, -9], strict=True)]
        cars = [c + a - b for c, a, b in zip(cars, flows, flows[1:], strict=False)]
        rows.append(cars)
    return [np.array(rows)[3::4].ravel()]


def spectrum(u):
    """Four overlapping lines on a sloping background."""
    places = linear(u[:4], [1, 3, 5, 7], [2.6, 4.6, 6.6, 8.6])
    widths, heights = log(u[4:8], 0.4, 1.2), log(u[8:12], 0.5, 3)
    energy = np.linspace(0, 10, 100)[:, None]
    return [1 / (1 + ((energy - places) / widths) ** 2) @ heights + u[12] * energy[:, 0] / 10]


def camera(u):
    """Where thirty marks fall in the picture, for a pose and a lens that distorts."""
    a, b, c = linear(u[:3], -0.25, 0.25)
    seen = MARKS @ expm(np.array([[0, -c, b], [c, 0, -a], [-b, a, 0]])) + linear(u[3:6], -0.8, 0.8)
    flat = seen[:, :2] / seen[:, 2:]
    squares = np.sum(flat**2, axis=1, keepdims=True)
    lens = 1 + linear(u[6], -0.4, 0.2) * squares + linear(u[7], -0.1, 0.1) * squares**2
    return list((flat * lens * log(u[8:10], 0.7, 1.5) + linear(u[10:], -0.1, 0.1)).T)


def organs(u):
    """A tracer in six compartments in a row, of which every other one is sampled."""
    forth, back, out = log(u[:5], 0.2, 2), log(u[5:10], 0.05, 0.8), log(u[10:], 0.01, 0.3)
    rates = np.diag(forth, -1) + np.diag(back, 1)
    hour, amounts = expm(rates - np.diag(rates.sum(axis=0) + out)), [np.eye(6)[0]]
    for _ in range(24):
        amounts.append(hour @ amounts[-1])
    return list(np.array(amounts[1:]).T[1::2])


def robot(u):
    """The tip of a flat arm with six links, each with a length, an offset and a sag."""
    angles = (JOINTS + linear(u[:6], -0.3, 0.3)).cumsum(axis=1)
    angles = angles - (linear(u[12:], 0, 0.2) * np.cos(angles)).cumsum(axis=1)
    tips = np.exp(1j * angles) * linear(u[6:12], 0.5, 1.5)
    middle, end = tips[:, :3].sum(axis=1), tips.sum(axis=1)
    return [middle.real, middle.imag, end.real, end.imag]


def gravimeter(u):
    """Gravity and its gradient along a line, over a buried floor with 22 depths."""
    apart = np.linspace(-1, 22, 45)[:, None] - np.arange(22)
    depths = log(u, 0.5, 4)
    pull = np.log1p(depths**2 / (apart**2 + 0.3))
    return [pull.sum(axis=1), (apart / (apart**2 + 0.3 + depths**2)).sum(axis=1)]


MODELS = {
    "thermistor": Simulator(thermistor, 3, digits=4),
    "solar-plant": Simulator(solar_plant, 4, noise=0.04),
    "tyre": Simulator(tyre, 5, digits=4, noise=0.03),
    "boiler": Simulator(boiler, 6, noise=0.05),
    "steel": Simulator(steel, 7, digits=4),
    "battery": Simulator(battery, 8, digits=5),
    "motorway": Simulator(motorway, 10, noise=0.04),
    "camera": Simulator(camera, 12),
    "spectrum": Simulator(spectrum, 13, digits=4, noise=0.03),
    "organs": Simulator(organs, 16, digits=4),
    "robot": Simulator(robot, 18),
    "gravimeter": Simulator(gravimeter, 22, digits=5, noise=0.03),
}
