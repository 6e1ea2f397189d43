"""Django looks for models here. Each feature keeps its own beside its services."""

import retrieval.collections.models
import retrieval.distances.models
import retrieval.indexes.models
import retrieval.jobs.models
import retrieval.keywords.models
import retrieval.search.inputs.models
