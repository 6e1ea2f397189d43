from django.urls import path

from retrieval.collections.keywords import views

urlpatterns = [
    path("collections/<int:collection_id>/keywords/", views.keyword_list, name="keywords"),
    path("collections/<int:collection_id>/keywords/import", views.import_table, name="keywords-import"),
    path("collections/<int:collection_id>/keywords/forget", views.forget_tables, name="keywords-forget"),
]
