"""Models' guesses, on which a partly judged study's estimates rest. They travel apart from the labels."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from cbir_common.batches import batched
from cbir_common.errors import InputError
from cbir_common.jobs.work import Work
from judging.exchange.data_sets.archive import Archive
from judging.exchange.data_sets.entries import GUESSES, GuessEntry
from judging.guesses import services
from judging.guesses.models import Guesser
from judging.guesses.reading import guesses_of, top_grade
from judging.scoring.run_sets import RunSet
from judging.studies.locks import lock
from judging.studies.models import Study


def entries_of(
    run_set: RunSet, guessers: Sequence[Guesser], names: Mapping[int, str]
) -> Iterator[GuessEntry]:
    found = guesses_of(guessers, {table.topic_id: table.pool for table in run_set.tables})
    for table in run_set.tables:
        for number, grades in enumerate(found[table.topic_id]):
            if (said := grades >= 0).any():
                images = [names[image] for image in table.pool[said].tolist()]
                guesses = dict(zip(images, grades[said].tolist(), strict=True))
                yield GuessEntry(model=number, topic=table.title, guesses=guesses)


def add_guesses(
    work: Work, study: Study, archive: Archive, image_ids: Callable[[Iterable[str], str], list[int]]
) -> None:
    models, topic_ids = archive.manifest.models, dict(study.topics.values_list("title", "pk"))
    said = defaultdict[int, dict[int, services.Said]](dict)
    for entry in archive.lines(GUESSES, GuessEntry):
        grades = np.array(list(entry.guesses.values()), np.float32)
        if entry.model >= len(models) or entry.topic not in topic_ids or (grades > top_grade(study)).any():
            raise InputError(
                f"{GUESSES}: a line for “{entry.topic[:100]}” has an unknown model, topic or grade."
            )
        images, pk = np.array(image_ids(entry.guesses, GUESSES), np.int64), topic_ids[entry.topic]
        said[entry.model][pk] = services.Said(pk, 1, images, grades)
    for number, model in enumerate(models):
        if not (guesser := study.guessers.filter(name=model.name).first()):
            with work.transaction():
                lock(study)
                services.save(
                    guesser := Guesser(study=study, source=Guesser.Source.FILE, **model.model_dump())
                )
        stored = set(guesser.guesses.values_list("topic", flat=True))
        left = [one for pk, one in said[number].items() if pk not in stored]
        for some in batched(left, services.TOPICS_AT_ONCE):
            with work.batch():
                services.store(guesser, some)
