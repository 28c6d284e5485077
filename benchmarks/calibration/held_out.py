"""The models that were first run when the search was finished."""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from benchmarks.calibration.model import CrashError, Simulator, linear, log, storms

SNOWFALL = storms(200, 3, wet=0.35, mean=7)
AIR = 4 - 9 * np.sin(np.linspace(0, 1.3 * np.pi, 200)) + np.random.default_rng(4).normal(0, 3, 200)
RECHARGE = storms(300, 5)


def streambed(u):
    """Stallman's daily wave of temperature at three depths below a stream."""
    flux, amplitude = linear(u[:2], [-1.0, 1], [2.0, 6])
    diffusivity, days = log(u[2], 0.02, 0.15), np.linspace(0, 1, 24, endpoint=False)
    root = (flux - np.sqrt(flux**2 + 8j * np.pi * diffusivity)) / (2 * diffusivity)
    waves = amplitude * np.exp(root * np.c_[[0.05, 0.15, 0.3]] + 2j * np.pi * days)
    return [12 + waves.real.ravel()]


def surf(u):
    """Waves shoal over a barred beach, lose height to the bed, and break at a threshold."""
    index, offshore, bar = linear(u[:3], [0.45, 0.6, 0.2], [0.95, 1.6, 1.6]).tolist()
    decay, friction = log(u[3:], [0.05, 0.005], [0.4, 0.1]).tolist()
    metres = np.linspace(0, 300, 100)
    depths = (6 - 0.018 * metres - bar * np.exp(-(((metres - 170) / 30) ** 2))).tolist()
    groups = []
    for height in (offshore, 1.7 * offshore):
        flux, heights = height**2 * 6**0.5, []
        for depth in depths:
            excess = max(flux - (0.6 * index * depth) ** 2 * depth**0.5, 0.0)
            flux -= min(3 * decay / depth, 1.0) * excess + 0.3 * friction * flux * height / depth**2
            heights.append(height := (flux / depth**0.5) ** 0.5)
        groups.append(np.array(heights[4::5]))
    return groups


def soil(u):
    """Van Genuchten's retention and Mualem's conductivity."""
    residual, saturated, tortuosity = linear(u[:3], [0, 0.3, -1], [0.15, 0.55, 2])
    alpha, n, conductivity = log(u[3:], [0.003, 1.15, 1], [0.15, 3, 500])
    suction, m = np.geomspace(1, 15000, 25), 1 - 1 / n
    s = (1 + (alpha * suction) ** n) ** -m
    k = conductivity * s[:16] ** tortuosity * (1 - (1 - s[:16] ** (1 / m)) ** m) ** 2
    return [residual + (saturated - residual) * s, np.log10(k)]


def snow(u):
    """Degree-day melt. Rain turns to snow at a sharp threshold, so the output has steps."""
    low, high = [-1, -2, 1.5, 0.7, 0, 0, 0], [2.5, 2, 6, 1.5, 0.2, 0.1, 0.8]
    freezing, melting, factor, catch, holding, refreezing, season = linear(u, low, high).tolist()
    ice, water, packs, outflows = 0.0, 0.0, [], []
    for day, (fall, air) in enumerate(zip(SNOWFALL.tolist(), AIR.tolist(), strict=True)):
        ice, water = (ice + catch * fall, water) if air < freezing else (ice, water + fall)
        heat = factor * (1 + season * (day / 100 - 1)) * (air - melting)
        melt = min(heat, ice) if heat > 0 else max(refreezing * heat, -water)
        ice, water = ice - melt, water + melt
        outflows.append(out := max(water - holding * ice, 0.0))
        water -= out
        packs.append(ice + water)
    return [np.array(packs[::4]), lfilter([0.2], [1, -0.8], outflows)[::2]]


def seiche(u):
    """Two damped modes of a lake. A period that is a cycle out is a local minimum."""
    hours = np.linspace(0, 24, 97)[:, None]
    period, damping = linear(u[:2], [7, 3.2], [12, 5]), log(u[2:4], 0.03, 0.3)
    amplitude, phase = linear(u[4:6], 2, 15), linear(u[6:], -1.5, 1.5)
    return [(np.exp(-damping * hours) * np.cos(2 * np.pi * hours / period + phase)) @ amplitude]


def nitrification(u):
    """Monod kinetics in a batch, by explicit steps that fail when growth is too fast for them.

    A yield and its biomass show only as their ratio.
    """
    low, high = (
        [0.3, 0.3, 0.5, 0.5, 0.1, 0.03, 0.3, 0.1, 0.02],
        [1.5, 1.5, 5, 5, 0.3, 0.1, 2, 1, 0.2],
    )
    mu1, mu2, half1, half2, yield1, yield2, first, second, death = log(u, low, high).tolist()
    ammonia, nitrite, rows = 30.0, 0.0, []
    for _ in range(150):
        growth1 = 0.04 * mu1 * first * ammonia / (half1 + ammonia)
        growth2 = 0.04 * mu2 * second * nitrite / (half2 + nitrite)
        ammonia -= growth1 / yield1
        nitrite += growth1 / yield1 - growth2 / yield2
        first, second = first * (1 - 0.04 * death) + growth1, second * (1 - 0.04 * death) + growth2
        if min(ammonia, nitrite) < -0.2:
            raise CrashError
        rows.append((ammonia, nitrite, 30 - ammonia - nitrite))
    return [np.array(rows[4::5]).ravel()]


def well_series(u):
    """Heads in three wells, as gamma responses to recharge and an exponential one to pumping."""
    days, groups = np.arange(1.0, 301), []
    pumping = np.repeat([0, 1, 0.3, 1.5, 0, 0.8], 50)
    for own in u[:12].reshape(3, 4):
        gain, shape, memory, drawdown = log(own, [0.1, 0.8, 5, 0.2], [1, 3, 60, 2])
        response = days ** (shape - 1) * np.exp(-days / memory)
        net = RECHARGE - linear(u[12], 0.5, 1.5) * (2 + 1.5 * np.sin(days / 58))
        keep = np.exp(-1 / log(u[13], 3, 50))
        heads = gain * np.convolve(net, response / response.sum())[:300]
        groups.append((heads - drawdown * lfilter([1 - keep], [1, -keep], pumping))[::5])
    return groups


def pipe_network(u):
    """Hazen-Williams roughness of 24 pipes in a grid, from pressures in three fire-flow tests."""
    node = np.arange(16).reshape(4, 4)
    ends = np.eye(16)[np.r_[node[:, :-1].ravel(), node[:-1].ravel()]]
    incidence = (ends - np.eye(16)[np.r_[node[:, 1:].ravel(), node[1:].ravel()]])[:, 1:]
    diameter = np.tile([0.3, 0.2, 0.15, 0.25, 0.2], 5)[:24]
    resistance, groups = 10.67 * 400 / (linear(u, 60, 150) ** 1.852 * diameter**4.87), []
    for hydrant in (2, 11, 14):
        demand, flow = 0.004 + 0.05 * np.eye(15)[hydrant], np.full(24, 0.01)
        for _ in range(8):
            slope = 1.852 * resistance * (np.abs(flow) + 1e-6) ** 0.852
            kept = flow * (1 - 1 / 1.852)
            heads = np.linalg.solve(incidence.T / slope @ incidence, -demand - kept @ incidence)
            flow = kept + incidence @ heads / slope
        groups += [60 + heads, flow[::4]]
    return groups


def lake_heat(u):
    """Diffusion of heat down a lake of 28 layers, with the light's decay and strength."""
    mixing = log(u[:28], 0.1, 3)
    extinction, sun = log(u[28:], [0.15, 0.5], [0.8, 2])
    change = np.diff(np.eye(29), axis=0)
    rates, modes = np.linalg.eigh(change.T * mixing @ change + 1e-3 * np.eye(29))
    source = sun * extinction * np.exp(-extinction * np.arange(29)) @ modes
    start = (8 + 3 * np.cos(np.arange(29) / 2.5)) @ modes
    kept = np.exp(-np.c_[[3, 10, 30, 90]] * rates)
    return list((start * kept + source * (1 - kept) / rates) @ modes.T)


def salt(u):
    """Savenije's steady salt intrusion into a funnel-shaped estuary, at three river flows."""
    dispersion, convergence = log(u[:2], [150, 15e3], [900, 60e3])
    burgh, sea = linear(u[2:], [0.2, 26], [0.8, 35])
    metres, flows = np.linspace(1e3, 50e3, 18), np.c_[[20, 60, 180]]
    steepness = burgh * convergence * flows / (8e3 * dispersion * (flows / 60) ** 0.5)
    return list(sea * (1 - steepness * np.expm1(metres / convergence)).clip(0.0) ** (1 / burgh))


def mud(u):
    """Three grain sizes that a tide lifts above their critical stresses, seen at two heights."""
    settling, erosion = log(u[:3], [0.02, 0.2, 1], [0.1, 0.8, 4]), log(u[3:6], 5, 60)
    critical, background = linear(u[6:9], [0.05, 0.2, 0.5], [0.3, 0.6, 1.2]), linear(u[9], 0, 20)
    hours = np.arange(200) / 4
    speed = (1 + 0.3 * np.cos(hours / 16)) * np.sin(hours / 1.98) + 0.15
    lifted = erosion[:, None] * (log(u[10], 1, 2.5) * speed**2 - critical[:, None]).clip(0.0)
    keep = np.exp(-settling / 4)
    loads = np.array([lfilter([0.25], [1, -k], row) for k, row in zip(keep, lifted, strict=True)])
    return [background + (np.exp(-slope * settling) @ loads)[::4] for slope in (-0.1, 0.8)]


def lake_chain(u):
    """Phosphorus down six lakes, each with a load, a loss to the bed and a release from it."""
    loads, losses, releases = log(u[:6], 2, 20), log(u[6:12], 0.05, 0.6), log(u[12:], 0.01, 0.2)
    water, bed, rows = np.full(6, 30.0), np.full(6, 100.0), []
    for month in range(60):
        flushing, warmth = 0.3 + 0.2 * np.cos(month * np.pi / 6), 1.5 - np.cos(month * np.pi / 6)
        released = releases * warmth * bed
        inflow = loads * (1 - 0.6 * (month > 30)) + flushing * np.append(0.0, water[:-1])
        water = (water + inflow + released) / (1 + flushing + losses)
        bed = 0.97 * bed + losses * water - released
        rows.append(water)
    return list(np.array(rows[1::2]).T)


HeldOut = partial(Simulator, truths=16)
MODELS = {
    "streambed": HeldOut(streambed, 3, digits=4),
    "salt": HeldOut(salt, 4, digits=4),
    "surf": HeldOut(surf, 5),
    "soil": HeldOut(soil, 6, digits=4),
    "snow": HeldOut(snow, 7, noise=0.05),
    "seiche": HeldOut(seiche, 8, noise=0.05),
    "nitrification": HeldOut(nitrification, 9, digits=4),
    "mud": HeldOut(mud, 11, noise=0.03),
    "well-series": HeldOut(well_series, 14, digits=4, noise=0.03),
    "lake-chain": HeldOut(lake_chain, 18),
    "pipe-network": HeldOut(pipe_network, 24),
    "lake-heat": HeldOut(lake_heat, 30, digits=5),
}
