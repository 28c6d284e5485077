"""The tuning constants of `auto` and of the searches that it runs.

They were set on the development split of benchmarks/evaluations. Lengths are in the unit cube, and
n is the number of parameters. The models' own constants are at the top of their files.
"""

from typing import NamedTuple


class Scaled(NamedTuple):
    """A count that grows with the number of parameters."""

    each: int
    more: int

    def at(self, n: int) -> int:
        return self.each * n + self.more


class PORTFOLIO:
    window = 600  # of the latest results that models read: twice what the largest model takes
    window_per_parameter = 60
    window_coordinates = 50_000
    window_scores = 100_000
    least_window = 30
    first_start = 0.1  # the first search begins this near the centre
    restart_margin = 0.05  # later ones begin anywhere but this near a face
    candidates = 10  # random points, of which the one farthest from all failures is taken
    largest_output = 1e250  # outputs are cut to this, which leaves room for the models' arithmetic
    precision = 1e-13  # a smaller share of a value may be the rounding of whatever computed it
    least_record = 1e-10  # the share of the best value by which a search must beat it


class DESCENT:
    first_radius = 0.25
    least_radius = 1e-13
    most_radius = 10  # times √n
    good_ratio, poor_ratio = 0.7, 0.1  # of a step's gain to its forecast: η₂ and η₁
    growth = 2.0  # the radius after a good step, in lengths of that step
    shrink_good, shrink_other = 0.8, 0.9  # the most that one result shrinks the radius
    shrink_streak, longest_streak = 0.9, 4  # further, for each poor step just before, up to so many
    shrink_poised, shrink_unpoised = 0.85, 0.97  # after a poor step, by how the results lie
    paced_from = 5  # with more parameters, those five factors are raised to this over n
    after_poor = 1.5  # the largest radius after a poor step, in lengths of that step
    shrink_no_gain = 0.6  # when the model sees nothing better
    poised = 0.7  # near results that spread so many radii each way determine a slope
    probe = 0.5  # the length of a step that is taken only for what it teaches, in radii
    many = 7  # with so many parameters, it also probes the least known direction:
    far_probe, far_every = 2.0, 5  # so many radii away, once in so many points,
    far_after = Scaled(4, 0)  # after this many
    beside, least_beside = 0.65, 0.08  # from a running step: in its lengths, and at least in radii
    cut_short = 0.9  # a step of so many radii has met the edge of the region
    most_points = 250  # fewer than CMA-ES takes, since every evaluation has a fit of its own
    block = 20  # how many parameters a descent moves, where there are too many to model
    shape_rate, shape_rates = 0.3, (0.02, 0.1)  # over n, and within these
    most_condition = 1e9  # of the ellipsoid
    memory = Scaled(3, 10)  # the steps over which roughness is a mean
    patience = Scaled(3, 20)  # results without a gain, after which it has stalled
    catch_up = 20  # it ends when it trails the record by this many times its latest forecasts
    margin_cost = 0.3  # the share of a step's gain that may go to staying inside the constraints
    margin_errors = 1.5  # it aims inside a constraint by this many of its model's last errors
    margin_slope = 0.2  # but by no more than this share of the radius
    after_failure, after_wall = 0.5, 1.1  # the largest radius after a failed step, in its lengths
    wall_memory, wall_near = Scaled(10, 20), Scaled(6, 10)  # the latest results, and their nearest
    wall_failures = 2  # among those, for a wall
    wall_daring = 0.3  # the share of the gap to the failed runs that a step may cross
    sweep_patience = 2  # of the line searches that `trust-region` runs on discrete parameters


class GRID:
    fewest_levels = 5  # with so many values, a parameter shows a slope and a curvature
    as_real = 1000  # with more values than this, an integer is searched as a real
    negligible = 0.02  # a cell that is a smaller share of the trust region is simply rounded to
    much_finer = 30  # a descent goes on without an axis whose cell is so much wider than another's
    shrink_no_gain = 0.7  # milder than off a grid, where any model promises a little
    trials, rounds = 100, 3  # grid points around a step on which the model is tried
    moved = 3  # how many parameters change from one of those to the next, on average
    overreach = 1.5  # how far outside the trust region they may lie, in radii


class KNOWN:
    difference = 0.01  # the step for the derivatives of a formula, as a share of the region
    least_difference = 1e-6


class LINE:
    narrowest = 1e-13
    ambition = 0.01  # STEP seeks a value this far below the best, in typical heights of the line
    notable = 1e-3  # a smaller share of that height only refines a minimum that is known
    refine_every, explore_every = 3, 6  # turns: at most for mere refinement, at least for STEP
    audit_every = Scaled(2, 10)  # turns, after which an old probe is repeated
    stale = 0.3  # if it is off by this share, the parameters interact and the sweep ends
    thorough = 40  # probes on each line without a notable gain, after which it counts as solved
    most_categories = 100  # that are tried beyond that


class CMAES:
    first_sigma = 0.2
    trusted = 0.8  # the rank correlation from which the model's ranks stand in for true ones
    injected = 0.9  # that from which its optimum is injected; a poor one would shrink σ too soon
    always_injected = 6  # the first generations
    window, longest_window = 15, 60  # how many of the latest results that correlation covers
    window_growth = 1.2  # times the results of this generation
    batch_growth = 1.5  # of the results that are awaited, each time the model ranks badly
    reach = 2.0  # how far away the injected optimum may be, in lengths of a typical step
    shape_rate = 0.05
    most_repaired = 40  # candidates that are moved within the known constraints to be ranked
    thinnest = 1e-5  # axis of an inherited shape, over its longest
    watched = 10  # the generations by which a run is judged to have ended
    catch_up = 30  # it ends when it trails the record by this many times their range
    least_cells = 0.1  # it also ends when every step is shorter than this share of a grid's cell
    drift_span = Scaled(1, 8)  # generations over which only noise may have moved the values
    drift_fall = 0.1  # they fell by less than this share of their scatter
    drift_scatter = 0.02  # and that is less than this share of the run's whole fall


class INTERACTION:
    rounds = 3
    separable = 1e-3  # less than this is the rounding of printed results
    weak = 0.1  # above this, the parameters are plainly coupled
    steps = 0.1, 0.3  # the least and the most by which a second point differs from the best
    reused_step, reused_share = 0.01, 0.7  # a known result will do if it differs so in so many
    after_setbacks = 1  # an easy descent, with no more poor steps, is not held up for the test


class WORST_CASE:
    tried = 3  # so many of the cases that are worst now are tried as the worst after a step
    price = 100  # of a broken constraint, when those steps are compared


class GUIDE:
    """For the Gaussian processes that assist `auto`; chosen on benchmarks/few_runs."""

    rounds = Scaled(60, 200)  # with a larger budget for each worker, they gain nothing overall
    runs, most_runs = Scaled(40, 0), 300  # after either, they rest; the first is times √workers
    most_parameters = 30
    most_results = 2000
    most_pending = 8  # of each

    # Gains are shares of the fall from a typical result to the record.
    typical = Scaled(2, 3)  # the first results, whose median is that
    settled = 2.5e-5  # a smaller gain is only another digit
    notable = 4e-3  # the least that counts for the model of the whole box
    reserve, reserve_share = Scaled(2, 2), 0.12  # the larger is the last runs, which go to digits

    # A search's share of the runs that miss is 1 / its stride. The wide model's is about 1.
    descent_stride, other_stride, near_stride = 3.5, 3.0, 1.2  # the second is times √workers
    settled_stride, favoured_stride = 10.0, 0.6
    exact = 1e-3  # a descent is favoured if its model misses its data by less of their spread,
    proven = Scaled(2, 0)  # once it has had more than so many results
    descent_patience, near_patience = 4, 5  # misses in a row that double a stride
    wide_patience, wide_patience_descending = Scaled(6, 6), Scaled(5, 8)
    hope = 0.004  # beside a descent, the wide model's stride is 1 if it expects this gain,
    hope_power, hope_range = 0.4, (0.01, 10)  # and shrinks as this power of that gain's multiple

    zoom, zoom_cycle = 0.6, 4  # each miss shortens the local model's steps, for so many in turn

    reach, least_reach = 1.0, 0.1  # a descent goes on from a record within so many radii, or that
    radius = 0.15  # times √n, of a new descent from one that is farther


class PLAN:
    cheap = 1000  # evaluations per parameter, after which models are phased out
    most_records = 3  # each record that a method sets adds its share again, up to so many
    distinct = 0.01  # local optima that are this far apart are different ones

    rough = 0.07  # a descent whose model misses its data by this share of their spread gives up
    longest_descent = 300  # results per parameter, after which it is crawling
    deep = 6  # results per parameter, after which it has found a valley and not a bump
    polishing_radius = 0.01
    first_polish = Scaled(6, 4)  # results after which CMA-ES pauses for a descent on the reals
    polish_growth = 3  # of that number, each time
    most_changes = 30  # discrete parameters, and values of each, that descents try one at a time
    descent_cost = 20  # evaluations per parameter that a new search is expected to take
    descent_share, descent_share_constrained, descent_share_rough = 1.0, 3.0, 0.2

    sweep_patience_weak, sweep_patience_coupled = 10, 5  # probes on each line
    resweeps = 4  # how often in a row a sweep starts afresh, when weak coupling made it stale
    sweep_cost = 20
    sweep_share, sweep_share_coupled = 1.0, 0.15

    evolution_margin = 0.2  # CMA-ES restarts anywhere but this near a face
    evolution_reach, least_reach = 2, 1e-6  # its steps after a descent, in that one's strides
    evolution_cost = 80
    evolution_share = 1.0
