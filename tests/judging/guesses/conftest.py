import numpy as np

from judging.guesses.reading import counting, guesses_of, pools_of
from retrieval.collections.models import Image


def guessed(study):
    """The first counting model's guesses, by topic title and image name."""
    pools, names = pools_of(study), dict(Image.objects.values_list("pk", "name"))
    titles = dict(study.topics.values_list("pk", "title"))
    return {
        (titles[pk], names[image]): float(grade)
        for pk, grades in guesses_of(counting(study.pk), pools).items()
        for row in grades[:1]
        for image, grade in zip(pools[pk].tolist(), row, strict=True)
        if not np.isnan(grade)
    }


def by_folder(study):
    """The right grade for each pooled pair."""
    return {
        (topic.title, item.image.name): float(item.image.folder == topic.title)
        for topic in study.topics.all()
        for item in topic.items.filter(pooled=True).select_related("image")
    }
