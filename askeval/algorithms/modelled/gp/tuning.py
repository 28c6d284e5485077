"""The constants of `gp`, chosen on the development problems of benchmarks/fronts."""

from askeval.algorithms.modelled.tuning import Scaled


class GP:
    # The opening: a Latin hypercube of 2 + n/2 points.
    opening_width = 0.8  # of each range
    opening_share = 0.2  # of the budget, at most
    fewest_results = 3  # that a model is fitted to
    retreat = 0.6  # of the way to a good run, for further points when most fail

    # The models.
    most_goals = 6
    most_outputs = 30  # beyond, the goals and the worst constraint are modelled instead
    most_points = 300  # in a model
    most_fitted = 150  # that its hyperparameters are fitted to
    most_believed = 100  # pending points; further ones are bred without a model
    refit_growth = 1.1  # of the results, between two fits
    fit_steps = 25
    all_fit_steps = 400  # for all outputs and scales together
    restart_chance = 0.35  # that a fit also starts afresh from the prior
    doubt = 2.0  # with N results, deviations are widened by 1 + doubt / N
    penalty_ratio = 1e3  # a value so many times larger than all others is no measurement
    farthest = 0.5  # outside the bounds, as a share of the range, that a result is used

    # The gain, in units of the front's extent.
    samples = 16
    margin = 0.8  # the room that counts beyond the front's worst values
    deepest = 3.0  # the most that a goal is credited with beyond its best value
    locality = 8.0  # the gain falls as exp(−this × mean squared distance to a result)
    caution = 6.0  # the gain is multiplied by the chance of a result, to this power

    # The search for the largest gain.
    children = 180  # of the best results, at first
    random_points = 60  # random points, at first
    overshoot = 0.15  # of these beyond the bounds, so that some lie on the faces
    generations = 8
    population = 80
    parents = 24
    fewest_parents = 5
    remembered = 40  # candidates that the next search starts from
    shortest_step = 0.005
    later_effort = 0.25  # of these numbers, for a batch's points after the first
    hurried_effort = 0.05  # the same, with many parameters or after `most_points` runs
    many_parameters = 100
    late_batch = 25  # points from one model, after `most_points` runs
    repairs = 6  # candidates a generation that are moved into a narrow region


class SINGLE:
    """For the single steps of `auto` with one goal; chosen on benchmarks/few_runs."""

    opening_width = 0.7  # of each range, for workers that are idle before there are results
    samples = 40
    effort = 0.75  # of GP's search for the largest gain

    # The local model.
    neighbours = Scaled(7, 8)  # of the best result
    spread = 0.29  # their root mean square offset in its inputs: that of points in a unit cube
    reach = 1.1  # of a step, over that offset
    bearing = 3.0  # a pending point counts within so many times that

    # The model of the whole box.
    apart = 0.006  # it sees one of the results that are so near each other
    least_step = 0.02  # from any run: a root mean square
    margin = 0.12  # a point that is nearer to a face is worth less:
    face_cost, far = 3.0, 0.3  # exp(−this) on one that is so far from the best result
    infeasible = 0.3  # of an empty place's distance counts, if it may break a constraint
