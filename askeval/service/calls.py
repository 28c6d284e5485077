"""What each call does to one study. These block."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from askeval.core import limits as core_limits
from askeval.core.best import Solution
from askeval.core.errors import ConflictError, InvalidInputError, NotFoundError
from askeval.core.fingerprints import differences, found_code
from askeval.core.settings import Settings
from askeval.service import askeval_pb2 as pb
from askeval.service import limits, trial_messages
from askeval.service.settings_messages import write_settings
from askeval.study.study import Study
from askeval.study.trials import Trial

EXTENSIONS_REMEMBERED = 100
IDS_AT_ONCE = 50
FRONT_BYTES = 1 << 20
VECTOR_PIECE = 1 << 17


def progress(study: Study) -> pb.Progress:
    reason = study.stop_reason
    with study.locked_history() as history:
        # Naming the best point's parameters would be a tenth of the cost of a call.
        single = len(study.goals.objectives) == 1
        best = history.leaders.ids if single else [each.id for each in [history.best] if each]
        return pb.Progress(
            done=reason is not None,
            stop_reason=reason or "",
            evaluations=history.evaluations,
            failed=history.failed,
            running=study.running,
            budget=study.settings.budget,
            best_id=best[0] if best else None,
        )


def whole(study: Study, id: str) -> pb.Study:
    return pb.Study(
        id=id,
        name=study.name,
        settings=write_settings(study.settings, study.space),
        settings_json=study.settings.model_dump_json(exclude_none=True),
        fingerprint=study.meta.get("fingerprint"),
        fingerprint_adopted=study.meta.get("fingerprint_adopted", False),
        enqueued_ids=study.enqueued[: limits.ENQUEUED_IDS],
        progress=progress(study),
        max_batch=limits.max_batch(study.settings),
    )


def rejoin(study: Study, settings: Settings, seeded: bool, fingerprint: dict[str, str]) -> None:
    """Creating a study again is harmless if it means the same, extended since or not."""
    stored = study.settings
    first = stored.replace(**study.meta.get("before_extending", {}))
    changed = min(settings.differences(stored), settings.differences(first), key=len)
    if not seeded and "seed" in changed:
        changed.remove("seed")
    known = study.meta.get("fingerprint")
    if known and fingerprint and differences(known, fingerprint):
        changed.append("fingerprint")
    if changed:
        raise ConflictError(
            f"a study '{study.name}' exists, and differs in: {', '.join(changed)}. "
            "Go on with that one (its budget can be extended), or choose another name"
        )
    if fingerprint and not known:
        adopted = {"fingerprint": fingerprint, "fingerprint_adopted": True}
        study.reconfigure(stored, study.meta | adopted)
    elif known:  # code that this worker is the first to find is watched from now on
        study.reconfigure(stored, study.meta | {"fingerprint": found_code(fingerprint) | known})


def extend(study: Study, request: pb.ExtendStudyRequest) -> None:
    limits.check_names(request_id=request.request_id)
    settings, done = study.settings, study.meta.get("extensions", [])
    if request.request_id in done:
        return
    if request.HasField("evaluations"):
        with study.locked_optimizer() as optimizer:
            extended = optimizer.extended(request.evaluations)
    elif request.HasField("budget"):
        limits.within(request.budget, "budget", 1, core_limits.WHOLE_NUMBER)
        extended = settings.replace(budget=settings.budget and max(settings.budget, request.budget))
    else:
        raise InvalidInputError("give evaluations to add, or a new budget")
    meta = {"before_extending": settings.model_dump(include={"budget", "stop"})} | study.meta
    if request.request_id:
        meta["extensions"] = [*done, request.request_id][-EXTENSIONS_REMEMBERED:]
    study.reconfigure(extended, meta)


def ask(study: Study, request: pb.AskRequest, lease: float, most: int) -> pb.AskResponse:
    count = request.count if request.HasField("count") else None
    lease = request.lease_seconds if request.HasField("lease_seconds") else lease
    limits.within(count or 0, "count", 0, most)
    limits.within(lease, "lease_seconds", *limits.LEASE_SECONDS)
    limits.within(request.wait_seconds, "wait_seconds", 0, limits.WAIT_SECONDS)
    limits.check_names(worker=request.worker, request_id=request.request_id)
    # Two workers that both count their requests from 1 must not get each other's points.
    key = f"{request.worker}\n{request.request_id}" if request.request_id else None
    batch = study.ask(count, lease=lease, request=key, worker=request.worker or None)
    ids = batch.ids.tolist()
    if len(ids) > most:  # the rest of a large generation goes to the next ask
        study.release(ids[most:])
    response = pb.AskResponse(lease_seconds=lease, progress=progress(study))
    add = response.points.add
    points = [add(id=id, x=x) for id, x in zip(ids[:most], batch.x[:most].tolist(), strict=True)]
    for point, case in zip(points, batch.cases or (), strict=False):
        point.case_name = case
    if not request.x_only:
        for point, params in zip(points, study.space.params(batch.x[:most]), strict=True):
            trial_messages.write_params(point, params, study.space)
    return response


def tell(study: Study, request: pb.TellRequest) -> pb.TellResponse:
    limits.within(len(request.results), "the number of results", 0, limits.BATCH)
    results = list(request.results)
    told, outcomes = trial_messages.read_results(results, study.goals)
    receipts = study.record([result.id for result in results], told, outcomes, request.worker)
    numbers = [trial_messages.RECEIPTS[receipt] for receipt in receipts]
    return pb.TellResponse(receipts=numbers, progress=progress(study))


def add(study: Study, request: pb.AddResultsRequest, most: int) -> pb.AddResultsResponse:
    limits.within(len(request.known), "the number of results", 0, most)
    limits.check_names(request_id=request.request_id)
    results = [known.result for known in request.known]
    if any(result.lost for result in results):
        raise InvalidInputError("a lost run says nothing about its point: leave it out")
    if results:
        points = [known.point for known in request.known]
        x = np.vstack([trial_messages.read_point(p, study.space, request.anywhere) for p in points])
        told, outcomes = trial_messages.read_results(results, study.goals)
        cases = [known.point.case_name for known in request.known] if study.goals.cases else None
        study.include(x, told._replace(cases=cases), outcomes, request.request_id)
    return pb.AddResultsResponse(progress=progress(study))


def enqueue(study: Study, request: pb.EnqueueRequest, most: int) -> pb.EnqueueResponse:
    limits.within(len(request.points), "the number of points", 0, most)
    x = [trial_messages.read_point(point, study.space)[0] for point in request.points]
    return pb.EnqueueResponse(ids=study.enqueue(x))


def correct(study: Study, request: pb.CorrectResultsRequest) -> pb.CorrectResultsResponse:
    limits.within(len(request.results), "the number of results", 0, limits.BATCH)
    if any(result.lost for result in request.results):
        raise InvalidInputError("a lost run is no result: withdraw it")
    if request.results and request.withdrawn_ids:
        raise InvalidInputError("give results or withdrawn_ids, each in a call of its own")
    if request.results:
        study.correct({r.id: trial_messages.read_outcome(r, study.goals) for r in request.results})
    if request.withdrawn_ids:
        study.withdraw(_ids(request.withdrawn_ids), request.reason[: limits.TEXT] or "withdrawn")
    return pb.CorrectResultsResponse(progress=progress(study))


def renew(study: Study, request: pb.RenewLeasesRequest) -> pb.RenewLeasesResponse:
    return pb.RenewLeasesResponse(expired_ids=study.renew(_ids(request.ids), request.worker))


def release(study: Study, request: pb.ReleaseLeasesRequest) -> pb.ReleaseLeasesResponse:
    study.release(_ids(request.ids), request.worker)
    return pb.ReleaseLeasesResponse()


def _ids(ids: Sequence[int]) -> list[int]:
    limits.within(len(ids), "the number of ids", 0, limits.BATCH)
    return list(ids)


def get_progress(study: Study) -> pb.GetProgressResponse:
    description = study.describe()[: limits.DESCRIPTION]
    return pb.GetProgressResponse(progress=progress(study), description=description)


def watch(study: Study) -> pb.WatchProgressResponse:
    now = get_progress(study)
    return pb.WatchProgressResponse(
        progress=now.progress, description=now.description, best=_best(study)
    )


def _best(study: Study) -> pb.Trial | None:
    best = study.best
    return next(_solutions(study, [best])) if best else None


def _solutions(study: Study, solutions: list[Solution]) -> Iterator[pb.Trial]:
    """They must be in the order of their ids."""
    for solution, trial in zip(solutions, _fetch(study, [s.id for s in solutions]), strict=True):
        yield trial_messages.write_solution(solution, trial, study.space, study.goals)


def get_best(study: Study, request: pb.GetBestRequest) -> pb.GetBestResponse:
    with study.locked_history() as history:
        ids, contenders = history.leaders.ids, study.leading
        front = [] if request.omit_front else sorted(history.front, key=lambda each: each.id)
    pages = trial_messages.pages(_solutions(study, front), limits.PAGE, FRONT_BYTES)
    page, _ = next(pages, ([], False))
    rivals = contenders if study.settings.noisy or study.settings.cases else None
    return pb.GetBestResponse(best=_best(study), front_ids=ids, front=page, contender_ids=rivals)


def get_vectors(study: Study, request: pb.GetVectorsRequest) -> Iterator[pb.GetVectorsResponse]:
    ids = set(_ids(request.ids))
    if unknown := ids - {id for (id,) in study.trials.columns("id", list(ids))}:
        raise NotFoundError(f"no trial has the id {min(unknown)}")
    for id, vectors in study.trials.vectors_of(sorted(ids)):
        for name, vector in vectors.items():
            for offset in range(0, max(1, len(vector)), VECTOR_PIECE):
                numbers = vector[offset : offset + VECTOR_PIECE].tolist()
                yield pb.GetVectorsResponse(id=id, name=name, offset=offset, numbers=numbers)


def list_trials(study: Study, request: pb.ListTrialsRequest) -> pb.ListTrialsResponse:
    size, after = paging(request)
    if after is None and request.HasField("after_id"):
        after = request.after_id
    if ids := sorted(set(_ids(request.ids))):
        trials = _fetch(study, [id for id in ids if after is None or id > after])
    else:
        trials = study.trials.read(after, size + 1)
    page, more = next(trial_messages.pages(_messages(study, trials), size), ([], False))
    token = str(page[-1].point.id) if more else ""
    return pb.ListTrialsResponse(trials=page, next_page_token=token)


def paging(request: pb.ListTrialsRequest | pb.ListStudiesRequest) -> tuple[int, int | None]:
    """The size of a page, and the key after which it begins."""
    limits.within(request.page_size, "page_size", 0, core_limits.WHOLE_NUMBER)
    token = request.page_token
    if token and not (token.removeprefix("-").isdecimal() and len(token) < 18):
        raise InvalidInputError("page_token must be empty, or the next_page_token of a reply")
    return min(request.page_size or limits.PAGE, limits.PAGE), int(token) if token else None


def _fetch(study: Study, ids: list[int]) -> Iterator[Trial]:
    for first in range(0, len(ids), IDS_AT_ONCE):
        yield from study.trials.get(ids[first : first + IDS_AT_ONCE])


def _messages(study: Study, trials: Iterable[Trial]) -> Iterator[pb.Trial]:
    return (trial_messages.write_trial(trial, study.space, study.goals) for trial in trials)
