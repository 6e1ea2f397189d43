from retrieval.search.inputs.uploads import picture_token

__all__ = ["picture_token"]
