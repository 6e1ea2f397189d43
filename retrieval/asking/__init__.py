from retrieval.search.inputs import crops, texts

__all__ = ["crops", "texts"]
