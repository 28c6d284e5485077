"""The tuning constants of `least-squares`. Those of its kernels are in models/, with the kernels.

They were set on the development models of benchmarks/calibration. Lengths are in the unit cube, n
is the number of parameters, and the sum is that of the squared residuals.
"""


class FIT:
    most_parameters = 2000  # the model holds matrices of this size squared
    latest = 2000  # results, among which the model's are chosen
    batch = 256  # points from one model
    chi_squared = 0.1  # a smaller gain is no better fit,
    least_gain = 0.002  # unless it is this share of the residuals' length
    same = 5  # descents that end within so many of those gains have found the same fit
    patience = 8  # a descent ends after n and so many more results without a gain
    catch_up = 0.05  # a gain must be this share of the way to an earlier descent's fit
    nudge = 0.002  # from a good run without residuals, to a start that will have them
    restart_margin = 0.05  # later descents begin anywhere but this near a face


class OPENING:
    probe = 0.175
    lean = 0.6  # the share of the best step that a probe takes too
    beside = 0.085  # a probe's length beside a step that is running
    gain = 0.46  # a step must be predicted to gain this share of the sum,
    patience = 5.5  # or half as much after so many results without a good step,
    least_gain = 0.02  # down to this
    sideways = 0.27  # a step goes this share of its length in a new direction. The least such move
    shares = 0.3, 1.3  # is within these shares of a probe: a whole one if a parameter's part of
    hidden, hidden_power = 0.08, 0.6  # the sum hides a move of this length; and by this power
    plain = 10  # after so many results without a good step, it goes in none
    caution = 0.08  # as STEP's, while some directions are untried


class STEP:
    first_radius = 0.14  # times √n
    good_ratio, poor_ratio = 0.55, 0.1  # of a step's gain to the predicted one: η₂ and η₁
    growth, shrink = 2.1, 0.92  # of the radius
    shrink_good = 0.9  # the most that a good step shrinks it
    shrink_failed = 0.6  # the radius after a run that failed, in lengths of its step
    caution = 0.016  # the weight of the model's expected squared error
    pull = 2.0  # the largest weight of the squared distance from the start, in predicted gains
    barrier = 0.5  # the same, of nearness to the faces
    margin_decay = 0.3  # of the error by which a step aims inside a constraint
    subspace = 40  # with more parameters it keeps to the tried directions, which is quicker
    workers = 0.38  # at most this share of the workers run steps
    shorter, longer = 0.45, 2.0  # the lengths of the second and third
    apart = 0.3  # from a step that is running, as a share of its length
    refuted = 0.5  # the share of its gain that the model must not promise at a worse run so near
    retreats = 3  # how often a step that is refuted so gives way to a shorter one


class SLOPE_PROBE:
    length = 0.25  # in radii
    beside = 0.33  # or, with several workers, as a share of the step's length
    worth = 0.5  # it replaces a step that gains less than so many times what it may reveal
    stiffness = 0.02  # the share of the sum that a step of one radius is taken to cost
    rise = 150.0  # it may raise the sum by so many of the least gains
    least_radius = 1.5  # in lengths of such a probe
    shrink = 0.9  # of the radius


class WALL:
    memory = 0.25  # the last step's weight in the running share of those that did not fail
    least_success = 0.62  # if that share is lower, the failures are taken for a region's edge
    crossing = 0.25  # the share of the gap to them that a step may then cross; a failure halves it
    growth = 1.7  # of that share, after each step into the gap that does not fail


class SURVEY:
    error = 0.15  # of a slope at the best fit, above which it is measured again
    fine_error, spare = 0.05, 8  # the same, if more than so many times n runs are left
    share = 0.15  # of the budget, at most
    zoom_error = 0.2  # if a slope's is still larger, the descent may have ended too soon
    zoom, zooms = 0.03, 2  # so another starts there, with lengths that are so much shorter
    ends = 3  # after so many descents, the best fit has one such look in any case
    zoom_reach = 4.0  # in probes: it uses the earlier runs that are so near
