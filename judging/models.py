"""Django looks for models here. Each feature keeps its own beside its services."""

import judging.feedback.models
import judging.judgments.models
import judging.pooling.models
import judging.regions.models
import judging.runs.models
import judging.snapshots.models
import judging.studies.models
