"""What neural indexing is timed against: transformers as its documentation uses it, in float32."""

import sys
import time

BATCH = 16


def main(source: str, *paths: str) -> None:
    """Prints the seconds that the pictures took, without the loading."""
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    processor = AutoImageProcessor.from_pretrained(source, local_files_only=True)
    model = AutoModel.from_pretrained(source, local_files_only=True, dtype="float32").eval()
    forward = getattr(model, "get_image_features", model)
    start = time.perf_counter()
    with torch.inference_mode():
        for first in range(0, len(paths), BATCH):
            pictures = [Image.open(path).convert("RGB") for path in paths[first : first + BATCH]]
            forward(**processor(images=pictures, return_tensors="pt"))
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
