from tests.judging.regions.test_studies import data_set


def test_the_gallery_and_its_steps_go_from_the_most_errors_to_images_with_no_truth(region_study, lead):
    hit, wrong = [10, 10, 40, 20], [60, 40, 9, 9]
    boxes = [(900, hit), (899, wrong), (898, hit), (898, wrong)]
    lead.bring("truth", data_set())
    lead.bring("detections", [{"image_id": n, "category_id": 7, "bbox": box, "score": 1} for n, box in boxes])
    images = [image for image, _, _ in lead.get("look").context["images"]]
    assert [image.name for image in images[:4]] == ["red/1.jpg", "red/2.jpg", "red/0.jpg", "blue/0.jpg"]
    onward = lead.get("look-image", images[1].pk, step="next", iou=0.6)
    assert onward.url == lead.url("look-image", images[2].pk) + "?iou=0.6"
    assert lead.get("look-image", images[0].pk, step="previous").url == lead.url("look")


def test_the_scores_rank_the_runs_and_show_hits_and_errors(region_study, lead):
    hit, wrong = [10, 10, 40, 20], [60, 40, 9, 9]
    lead.bring("truth", data_set())
    for name, boxes in {"good": [(900, hit), (899, hit)], "poor": [(900, hit), (899, wrong)]}.items():
        found = [{"image_id": n, "category_id": 7, "bbox": box, "score": 1} for n, box in boxes]
        lead.bring("detections", found, name=name)
    context = lead.get("score").context
    assert [each.run.name for each in context["ranked"]] == ["good", "poor"]
    shown = [(tile["scene"]["shapes"][0]["outcome"], tile["name"]) for tile in context["result"].samples]
    assert (shown[0], shown[1][0], shown[-1]) == (("hit", "red/0.jpg"), "miss", ("false alarm", "red/1.jpg"))
