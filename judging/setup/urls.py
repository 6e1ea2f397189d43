from django.urls import path

from judging.setup import picture_views, query_views, topic_views, vector_views, views

STUDY = "studies/<int:study_id>"
TOPIC = f"{STUDY}/topics/<int:topic_id>"

urlpatterns = [
    path("studies/new/", views.new_study, name="study-new"),
    path(f"{STUDY}/revision", views.revision, name="study-revision"),
    path(f"{STUDY}/settings/", views.study_settings, name="study-settings"),
    path(f"{STUDY}/pictures/", picture_views.pictures, name="study-pictures"),
    path(f"{STUDY}/take-in", views.take_in, name="study-take-in"),
    path(f"{STUDY}/withdraw-image", views.withdraw_image, name="study-withdraw-image"),
    path(f"{STUDY}/team/role", views.set_role, name="team-role"),
    path(f"{STUDY}/topics/", topic_views.topic_list, name="topics"),
    path(f"{STUDY}/queries/upload", query_views.upload_queries, name="topics-upload"),
    path(f"{STUDY}/queries/paste", query_views.paste_queries, name="topics-paste"),
    path(f"{STUDY}/queries/preview/", query_views.preview_queries, name="topics-preview"),
    path(f"{STUDY}/queries/pick/", query_views.pick_queries, name="topics-pick"),
    path(f"{STUDY}/queries/folders", query_views.folder_topics, name="topics-folders"),
    path(f"{STUDY}/queries/copies", topic_views.look_for_copies, name="topics-copies"),
    path(f"{STUDY}/queries/vectors", vector_views.change_query_vectors, name="query-vectors"),
    path(f"{STUDY}/queries/<int:query_id>", topic_views.change_query, name="query-change"),
    path(f"{TOPIC}/", topic_views.topic_page, name="topic"),
    path(f"{TOPIC}/revise", topic_views.revise_topic, name="topic-revise"),
    path(f"{TOPIC}/delete", topic_views.delete_topic, name="topic-delete"),
    path(f"{TOPIC}/ask", topic_views.add_query, name="topic-ask"),
    path(f"{TOPIC}/upload", query_views.upload_queries, name="topic-upload"),
]
