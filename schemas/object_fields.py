"""The keys of `fields`, in which `import objects` keeps what the exports give back."""

from typing import Literal

#: What the four numbers of a box are: corner and size, two corners, or centre and size.
BoxFormat = Literal["xywh", "xyxy", "cxcywh"]

#: Of an object: the name of its category as it came in.
CATEGORY = "category"
#: Of an object: its attributes that answer no question, such as a number plate.
ATTRIBUTES = "attributes"
#: Of an object: values such as `unknown` that left a question open. An answer replaces one.
BLANK = "blank"
#: Of an object or a photo: its other fields, as COCO's JSON would hold them.
OTHER = "other"
#: Of an object, a photo or the whole: what only that tool's own format can hold.
CVAT, LABEL_STUDIO = "cvat", "label_studio"
#: Of a photo: the answers about the whole photo, such as CVAT's tags.
TAGS = "tags"
#: Of a photo: its boxes that have no area in it, and so have no row.
EMPTY = "empty"
#: Of a photo: the name of the COCO file that lists it.
FILE = "file"
#: Of the whole: each COCO file's name, with all that it holds beside images and annotations.
FILES = "files"
#: Of the whole: the names of all categories, in the order of the files.
CATEGORIES = "categories"
#: Of the whole: for each question, its `name` and its `values` as the user's file writes them.
SPELLINGS = "spellings"

#: In an exported file: an object's row in the dataset, if the format's own id can't hold that.
ROW_ID = "row_id"
#: In an exported file: the `answer` and `confidence` of each question that a model answered.
MODEL_ANSWERS = "model_answers"
#: In an exported CVAT file: the attribute that ties a polygon or a mask to its object's box.
OUTLINE_OF = "outline_of"
#: In an exported COCO file: the ids of the images of each split.
SPLITS = "image_splits"
#: CVAT's value of an attribute that nobody has chosen.
UNDEFINED = "__undefined__"


def attribute_groups(coco: dict) -> dict[str, dict[int, str]]:
    """The questions behind a COCO file's `attribute_ids`, each with its options by their ids.

    PACO lists each question's ids. Fashionpedia names the question as the `supercategory`.
    """
    listed = coco.get("attributes")
    listed = [a for a in listed if isinstance(a, dict)] if isinstance(listed, list) else []
    paco = {id: name for name, ids in coco.get("attr_type_to_attr_idxs", {}).items() for id in ids}
    groups: dict[str, dict[int, str]] = {}
    for attribute in filter(lambda attribute: "id" in attribute, listed):
        question = paco.get(attribute["id"]) or attribute.get("supercategory") or "attribute"
        groups.setdefault(question, {})[attribute["id"]] = attribute["name"]
    return groups
