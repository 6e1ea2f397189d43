"""Django looks for models here. Each feature keeps its own beside its services."""

import judging.guesses.models
import judging.judgments.missing_pictures
import judging.judgments.models
import judging.judgments.turns
import judging.learning.models
import judging.pooling.models
import judging.regions.models
import judging.runs.models
import judging.runs.residuals
import judging.scoring.models
import judging.studies.models
