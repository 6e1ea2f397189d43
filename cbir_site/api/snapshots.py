"""Frozen copies of a study's labels and runs."""

from datetime import datetime

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Router, Schema, Status

from cbir_common.web import Request, cleaned
from cbir_site.api.schemas import paged
from judging.results.snapshot_views import NewSnapshot
from judging.scoring import snapshots
from judging.scoring.models import Snapshot
from judging.studies import access
from judging.studies.models import Role

router = Router(tags=["results"])


class SnapshotIn(Schema):
    name: str
    note: str = ""


class SnapshotOut(Schema):
    id: int
    name: str
    note: str
    created: datetime
    run_count: int
    label_count: int
    judged_share: float


@router.get("/studies/{int:study_id}/snapshots", response=list[SnapshotOut])
@paged
def list_snapshots(request: Request, study_id: int) -> QuerySet[Snapshot]:
    return snapshots.snapshots_of(access.study_for(request.user, study_id))


@router.post("/studies/{int:study_id}/snapshots", response={201: SnapshotOut})
def create_snapshot(request: Request, study_id: int, body: SnapshotIn) -> Status[Snapshot]:
    """Freezes the labels and runs. Pass its id as `snapshot` for its scores, tests and exports."""
    study = access.study_for(request.user, study_id)
    return Status(201, snapshots.freeze(study, user=request.user, **cleaned(NewSnapshot(body.dict()))))


@router.delete("/studies/{int:study_id}/snapshots/{int:snapshot_id}", response={204: None})
def delete_snapshot(request: Request, study_id: int, snapshot_id: int) -> Status[None]:
    study = access.study_for(request.user, study_id, Role.OWNER)
    get_object_or_404(snapshots.snapshots_of(study), pk=snapshot_id).delete()
    return Status(204, None)
