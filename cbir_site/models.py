"""Django looks for models here. Each feature keeps its own beside its services."""

import cbir_site.accounts.models
import cbir_site.submissions.models
