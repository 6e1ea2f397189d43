"""Who may use each URL. A URL that is not listed here fails the walk in test_access."""

from django.urls import get_resolver

ADMINISTRATOR = {"administrator"}
OWNER = ADMINISTRATOR | {"owner"}
RESEARCHER = OWNER | {"researcher"}
MEMBER = RESEARCHER | {"assessor"}
SIGNED_IN = MEMBER | {"outsider"}
ANYONE = SIGNED_IN | {"stranger"}
FOUNDER = OWNER | {"outsider"}
"""Those who may make collections and studies."""
HOLDER = {"assessor"}
"""The person that the image was put before, and not even an administrator."""

_NAMES = [
    (ANYONE, "healthz sign-in invitation api:openapi-json api:openapi-view"),
    (set(), "api:api-root"),
    (
        SIGNED_IN,
        """manual manual-page
        home admin-sign-in studies judge-queue collections sign-out account token-create
        api:list_collections api:list_studies api:list_jobs judge-marks api:mark_tiles""",
    ),
    (FOUNDER, "study-new collections:post api:create_collection data-set-import api:import_data_set"),
    (HOLDER, "judge-tile api:get_tile regions-sheet regions-drawings regions-box-to-mask regions-sheet-file"),
    ({"owner"}, "token-revoke"),
    (
        MEMBER,
        """study judge judge-study judge-page judge-renew judge-history topic-example
        regions-draw regions-next api:list_topics api:next_page""",
    ),
    (
        RESEARCHER,
        """study-more collection-more
        study-revision topics topics-upload query-change topic topic-revise topic-delete topic-ask
        topic-upload topic-marks topic-rulings runs run-withdraw run-distances
        results results-topic results-side-by-side results-ranking results-curves results-compare
        results-copies results-significance results-across results-report results-snapshots
        data-set data-set-download api:make_data_set api:get_data_set
        exchange exchange-runs exchange-labels exchange-folders exchange-preview exchange-export-run
        exchange-export team team-judges team-workload team-agreement team-adjudication team-gold
        team-gold-marks
        team-audit regions-score regions-score-suppress regions-score-measure regions-measurements
        regions-scale regions-look regions-look-image regions-outcomes regions-truth regions-choose-all
        regions-audit regions-truth-image regions-choose regions-draw-on regions-runs regions-files
        regions-import regions-export regions-classes regions-class
        feedback feedback-pool feedback-profiles feedback-runs feedback-experiments feedback-template
        pooling pooling-reusability pooling-top-up pooling-replay categories save-marks
        collection collection-revision collection-skipped collection-indexes image image-file
        collection-index-build api:build_indexes api:get_job
        search search-upload search-picture search-fetch search-region search-matches distances keywords
        api:get_collection api:list_images api:get_picture api:search api:get_study api:create_topic
        api:list_queries api:add_queries api:list_runs api:queue_runs api:submit_runs api:mark_images
        api:list_judgments api:get_scores api:get_export
        topics-paste topics-preview topics-pick topics-copies topics-folders study-judging
        run run-resume engine engine-new engine-run engine-delete
        api:list_withdrawn_images api:add_query_set api:import_query_set api:change_query
        api:list_engines api:create_engine api:try_engine api:get_engine api:change_engine api:delete_engine
        api:run_engine api:resume_run api:change_run api:import_labels api:list_imports api:change_import
        api:gate api:regions_add_classes api:regions_import api:regions_scores api:regions_export
        results-tags results-over-time api:get_scores_by_tag api:get_significance api:list_snapshots
        api:create_snapshot results-statistics
        guesses guesses-built-in guesses-upload guesses-preview guesses-pairs guesser guesser-new guesser-ask
        guesser-switch guesser-delete guesser-export api:list_guessers api:guess_built_in api:create_guesser
        api:import_guesses api:get_pairs api:change_guesser api:delete_guesser api:ask_guesser
        api:export_guesses results-paper query-vectors api:import_query_vectors api:remove_query_vectors""",
    ),
    (
        OWNER,
        """study-settings study-delete study-take-in study-withdraw-image team-role team-set-aside
        team-invite team-revoke results-snapshot-delete job-cancel job-retry
        feedback-settings pooling:post study-judging:post study-pictures
        collection-upload collection-sharing collection-describe collection-delete
        collection-index-import keywords-import keywords-forget
        api:add_images api:create_study api:cancel_job api:retry_job api:change_study api:change_image
        collection-catalogue catalogue-upload catalogue-import catalogue-fields catalogue-fetch
        catalogue-retry api:import_catalogue api:preview_catalogue api:show_fields api:fetch_pictures
        api:delete_snapshot api:import_vectors""",
    ),
    # The world's assessor was not invited by its owner, who therefore may not reset the password.
    (
        ADMINISTRATOR,
        "people person-change collection-folder hosts team-reset models models-revision model-remove",
    ),
]
RULES = {name: people for people, names in _NAMES for name in names.split()}


def routes(patterns=None, namespace="", parameters=()):
    """Every URL outside the admin panel, as (name, parameters)."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        own = (*parameters, *pattern.pattern.regex.groupindex)
        if not hasattr(pattern, "url_patterns"):
            yield f"{namespace}{pattern.name}", own
        elif pattern.namespace != "admin":
            yield from routes(
                pattern.url_patterns, f"{pattern.namespace}:" if pattern.namespace else namespace, own
            )
