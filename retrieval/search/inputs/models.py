from retrieval.collections.models import ImageHost

__all__ = ["ImageHost"]
