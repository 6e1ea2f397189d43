from functools import cached_property

from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Count, F, Q
from django.urls import reverse
from django.utils import timezone

from cbir_common.wording import plural
from retrieval.collections.models import Blob, Collection, Image

USUAL_DEPTH = 34
MAX_DEPTH = 1000
MAX_ASSESSORS = 50
NO_CUTOFF = 1e18

JudgeKey = int | str
"""How a judgment or a sheet names its judge: by its origin if it has one, or else by its assessor's id."""


class Kind(models.TextChoices):
    RELEVANCE = "relevance", "Relevance: which images a search should find"
    REGIONS = "regions", "Regions: where things are in each image"


class Question(models.TextChoices):
    METHODS = "methods", "Which built-in search method is best for my pictures?"
    ENGINE = "engine", "Did my own search engine get better?"
    VECTORS = "vectors", "How do my vectors do on a benchmark?"
    REGIONS = "regions", "Where are things in my pictures?"


class Role(models.TextChoices):
    OWNER = "owner"
    RESEARCHER = "researcher"
    ASSESSOR = "assessor"


class LabelRule(models.TextChoices):
    MAJORITY = "majority", "Majority: a tie stays unjudged until it is adjudicated"
    ANY = "any", "Any: relevant if any assessor says so"
    ALL = "all", "All: relevant only if every assessor says so"


GRADED_RULES = [
    (LabelRule.MAJORITY, "Median: a tie stays unjudged until it is adjudicated"),
    (LabelRule.ANY, "Highest: the highest grade that any assessor gives"),
    (LabelRule.ALL, "Lowest: the lowest grade that any assessor gives"),
]


def yes_or_no() -> list[str]:
    return ["Not relevant", "Relevant"]


class Study(models.Model):
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True, max_length=5000)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.RELEVANCE)
    question = models.CharField(
        max_length=10, choices=Question, blank=True, help_text="It decides only what pages offer first."
    )
    collection = models.ForeignKey(Collection, models.PROTECT, related_name="studies")
    last_image_id = models.PositiveBigIntegerField(help_text="Later images of the collection are not in it.")
    withdrawn_images = models.ManyToManyField(Image, related_name="+", blank=True)
    depth = models.PositiveSmallIntegerField(
        default=USUAL_DEPTH,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_DEPTH)],
        help_text="How many results of each query and run are pooled and scored.",
    )
    scale = models.JSONField(default=yes_or_no, help_text="The grades' names, from grade 0 up.")
    threshold = models.PositiveSmallIntegerField(default=1, help_text="The lowest grade that is relevant.")
    label_rule = models.CharField(max_length=10, choices=LabelRule, default=LabelRule.MAJORITY)
    assessors_per_image = models.PositiveSmallIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(MAX_ASSESSORS)]
    )
    overlap_percent = models.PositiveSmallIntegerField(
        "overlap (%)",
        default=100,
        validators=[MaxValueValidator(100)],
        help_text="The share of images, drawn at random, that get that many assessors. The rest get one.",
    )
    strategy = models.CharField(max_length=30, default="full", help_text="The pooling strategy's name.")
    budget_percent = models.PositiveSmallIntegerField(default=100, help_text="How much of the pool to judge.")
    measure = models.CharField(
        max_length=100, blank=True, help_text="What pages show first and planning aims at."
    )
    deleted = models.BooleanField(
        default=False, editable=False, help_text="Hidden, while its rows are removed."
    )
    arrival = models.CharField(
        max_length=40, blank=True, editable=False, help_text="Hidden, while this job imports it."
    )
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        verbose_name_plural = "studies"
        constraints = [
            models.CheckConstraint(name="study_depth_in_range", condition=Q(depth__range=(1, MAX_DEPTH))),
            models.CheckConstraint(name="study_budget_in_range", condition=Q(budget_percent__range=(1, 100))),
            models.CheckConstraint(name="study_has_assessors", condition=Q(assessors_per_image__gte=1)),
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("study", args=[self.pk])

    @property
    def scope(self) -> str:
        return f"study:{self.pk}"

    @property
    def is_graded(self) -> bool:
        return len(self.scale) > 2

    def get_label_rule_display(self) -> str:  # type: ignore[no-redef]
        return dict(GRADED_RULES if self.is_graded else LabelRule.choices)[self.label_rule]

    @cached_property
    def topic_word(self) -> str:
        """What pages call a topic: "query" where each is just one query, typed or a picture of its name."""
        found = Query.objects.filter(topic__study=self).aggregate(
            queries=Count("pk"),
            topics=Count("topic", distinct=True),
            examples=Count("pk", filter=Q(text="") & ~Q(name=F("topic__title"))),
        )
        if not found["queries"]:
            return "query" if self.question == Question.ENGINE else "topic"
        return "query" if found["queries"] == found["topics"] and not found["examples"] else "topic"

    @property
    def topics_word(self) -> str:
        return plural(self.topic_word)

    @property
    def all_images(self) -> models.QuerySet[Image]:
        return Image.objects.filter(collection=self.collection_id, pk__lte=self.last_image_id)

    @property
    def images(self) -> models.QuerySet[Image]:
        return self.all_images.exclude(pk__in=self.withdrawn_images.values("pk"))

    @property
    def set_aside(self) -> list[JudgeKey]:
        return [judge.key for judge in self.judges.filter(counts=False).order_by("origin", "user")]

    @property
    def work_set_aside(self) -> Q:
        """Selects the judgments or sheets of the judges who do not count."""
        aside = self.judges.filter(counts=False)
        by_people = Q(origin="", assessor__in=aside.exclude(user=None).values("user"))
        return by_people | Q(origin__in=aside.filter(user=None).values("origin"))

    @property
    def work_arriving(self) -> Q:
        """Selects the judgments of imports that are not whole yet."""
        return Q(origin__in=self.judges.exclude(arrival="").values("origin"))


class Backlog(models.Model):
    """The topics whose pools or labels have yet to follow a large change. See `runs/updates.py`."""

    class Task(models.TextChoices):
        LABELS = "labels"
        POOLS = "pools"

    study = models.ForeignKey(Study, models.CASCADE, related_name="backlog", db_index=False)
    task = models.CharField(max_length=10, choices=Task)
    first_topic = models.PositiveBigIntegerField()
    first_image = models.PositiveBigIntegerField(default=0, help_text="Where the first topic is taken up.")
    last_topic = models.PositiveBigIntegerField()
    version = models.PositiveBigIntegerField(default=0, help_text="Each further change raises it.")

    class Meta:
        constraints = [models.UniqueConstraint(name="backlog_once", fields=["study", "task"])]


class Membership(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="member_once", fields=["study", "user"]),
            models.CheckConstraint(name="member_role_known", condition=Q(role__in=Role.values)),
        ]


class Judge(models.Model):
    """Whoever gives verdicts or outlines: a person or an import. A person counts until they have a row."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="judges")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True, related_name="+")
    origin = models.CharField(max_length=200, blank=True, help_text="An import's name. It never changes.")
    counts = models.BooleanField(default=True, help_text="Their verdicts, audits and outlines.")
    rulings_count = models.BooleanField(default=True, help_text="Their rulings and gold answers.")
    arrival = models.CharField(
        max_length=40,
        blank=True,
        help_text="An import's draft, until all of it is stored. Nobody sees it yet.",
    )
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(name="judge_once_per_user", fields=["study", "user"]),
            models.UniqueConstraint(
                name="judge_once_per_origin", fields=["study", "origin"], condition=Q(user=None)
            ),
            models.CheckConstraint(
                name="judge_is_person_or_import",
                condition=Q(user__isnull=False, origin="") | (Q(user=None) & ~Q(origin="")),
            ),
        ]

    def __str__(self) -> str:
        return self.user.username if self.user else self.origin

    @property
    def key(self) -> JudgeKey:
        return self.user_id or self.origin

    @property
    def is_complete(self) -> bool:
        """Whether it states that what it does not list is not relevant."""
        return self.truths.filter(complete_to__gt=0).exists()


class Topic(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="topics")
    title = models.CharField(max_length=100)
    criteria = models.TextField(
        blank=True, max_length=5000, help_text="What makes an image relevant, and what does not."
    )
    criteria_version = models.PositiveIntegerField(default=1)
    counts_from = models.PositiveIntegerField(
        default=1, help_text="Judgments made under earlier criteria than this version no longer count."
    )
    cutoff = models.FloatField(default=NO_CUTOFF, help_text="The priority at which the budget ends.")
    revision = models.PositiveBigIntegerField(default=0)
    followed_revision = models.PositiveBigIntegerField(default=0)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(name="topic_title_once", fields=["study", "title"])]

    def __str__(self) -> str:
        return self.title

    def get_absolute_url(self) -> str:
        return reverse("topic", args=[self.study_id, self.pk])

    @property
    def stamp(self) -> tuple[int, float, int]:
        """A cache key for anything computed from the topic's labels, queries, runs and depth."""
        return self.pk, self.created.timestamp(), self.revision


class GroundTruth(models.Model):
    """What an import states about a topic besides its labels. It counts while its judge does."""

    judge = models.ForeignKey(Judge, models.CASCADE, related_name="truths", db_index=False)
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="+")
    criteria_version = models.PositiveIntegerField()
    complete_to = models.PositiveBigIntegerField(
        default=0, help_text="Up to this id, an image without a label is not relevant."
    )
    ignored = models.JSONField(default=list, help_text="Images that leave its rankings and labels.")
    setup = models.CharField(
        max_length=10, blank=True, help_text="Easy, medium or hard, if the file had them."
    )

    class Meta:
        constraints = [models.UniqueConstraint(name="ground_truth_once", fields=["judge", "topic"])]


class Criteria(models.Model):
    """One version of a topic's criteria. It never changes."""

    topic = models.ForeignKey(Topic, models.CASCADE, related_name="criteria_versions")
    version = models.PositiveIntegerField()
    text = models.TextField(blank=True)
    examples = models.ManyToManyField(Blob, related_name="+", blank=True)
    counter_examples = models.ManyToManyField(Blob, related_name="+", blank=True)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-version"]
        verbose_name_plural = "criteria"
        constraints = [models.UniqueConstraint(name="criteria_version_once", fields=["topic", "version"])]


class Query(models.Model):
    topic = models.ForeignKey(Topic, models.CASCADE, related_name="queries")
    name = models.CharField(max_length=500)
    outside_id = models.CharField(max_length=200, blank=True, help_text="Its id in runs and qrels, if given.")
    tags = models.JSONField(default=list, blank=True)
    blob = models.ForeignKey(Blob, models.PROTECT, null=True, blank=True, related_name="+")
    text = models.CharField(max_length=500, blank=True)
    region = models.JSONField(null=True, blank=True, help_text="Left, top, right, bottom, as fractions.")
    withdrawn = models.BooleanField(default=False)
    copies = models.JSONField(default=list, blank=True, help_text="Images with the query's own bytes.")
    near_copies = models.JSONField(null=True, blank=True, help_text="Null until they have been looked for.")
    labelled_copies = models.JSONField(
        default=list, blank=True, help_text="Near copies that count after all, because they have a label."
    )
    keeps_near_copies = models.BooleanField(
        null=True, blank=True, help_text="What a researcher decided, which settles it. Null until one has."
    )

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "queries"
        constraints = [
            models.CheckConstraint(name="query_asks_something", condition=Q(blob__isnull=False) | ~Q(text=""))
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def own_images(self) -> list[int]:
        """Left out of its results and of its relevant set."""
        guessed = [] if self.keeps_near_copies else self.near_copies or []
        return self.copies + [image for image in guessed if image not in self.labelled_copies]


def current_criteria(topic: Topic) -> Criteria:
    return topic.criteria_versions.get(version=topic.criteria_version)
