"""Django looks for models here. Each feature keeps its own beside its services."""

import cbir_common.jobs.models
import retrieval.collections.decoding
import retrieval.collections.keywords.models
import retrieval.collections.models
import retrieval.indexes.distances.models
import retrieval.indexes.models
