"""A study template: six kinds of picture, with criteria that an assessor can apply at a glance."""

from django.contrib.auth.models import User
from django.db import transaction

from judging.setup.topics import create_topic
from judging.studies.models import Study, Topic

SIX_CATEGORIES = {
    "Landscapes": (
        "a photograph of natural scenery seen from a distance, such as mountains, fields, forest, desert or "
        "a coast. Land, water and sky fill most of the frame. Distant people or buildings may be in it.",
        "city views, gardens, close-ups of plants or rocks, sky alone, and pictures whose subject is a "
        "person, an animal or a building.",
    ),
    "Portraits": (
        "a photograph whose subject is one or two people, with a face that can be seen well enough to "
        "recognise. Posed or candid, in colour or in black and white, from a close-up to full length.",
        "groups of three or more, people seen from behind or far away, animals, statues, paintings and "
        "drawings.",
    ),
    "Flowers": (
        "a photograph whose subject is real blossoms, of any species and colour: one flower, a bouquet, a "
        "flower bed or a branch in bloom, close enough that single flowers can be made out.",
        "leaves, fruit or buds alone, printed or artificial flowers, a meadow seen from so far that it is "
        "only colour, and flowers that merely decorate another subject.",
    ),
    "Underwater scenes": (
        "a photograph taken below the surface, or through the glass of an aquarium with only its inside in "
        "view: fish, reefs, plants, divers or wrecks. In a split view, at least half is under water.",
        "water seen from above, swimmers at the surface, and sea creatures out of the water.",
    ),
    "Space": (
        "a photograph or telescope image of something beyond the atmosphere: stars, the Moon, planets, "
        "nebulae, galaxies, the Earth from orbit, or craft and astronauts in space. A night sky counts if "
        "its stars or Moon are the subject and it fills more than half of the frame.",
        "sunsets, auroras, rockets on the ground or at launch, diagrams and artists' impressions.",
    ),
    "Houses": (
        "a photograph whose subject is the outside of a home, or a row of them: a house, cottage, farmhouse, "
        "hut or villa. Enough of the walls and roof shows to tell that it is a dwelling.",
        "interiors, a door or window alone, blocks of flats, offices, places of worship, castles, ruins, "
        "skylines, and houses that are specks in a landscape.",
    ),
}


@transaction.atomic
def add_six_categories(study: Study, author: User) -> list[Topic]:
    """Those that the study lacks."""
    present = {title.casefold() for title in study.topics.values_list("title", flat=True)}
    return [
        create_topic(study, title, f"Relevant: {relevant}\nNot relevant: {other}", author)
        for title, (relevant, other) in SIX_CATEGORIES.items()
        if title.casefold() not in present
    ]
