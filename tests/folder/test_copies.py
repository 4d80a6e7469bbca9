import io

from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import dataset_factory as df
from dataset_factory.folder.copies import Copies

#: A colour, a width, a format, and a setting that changes a PNG's bytes and not its pixels.
PHOTO = st.tuples(
    st.sampled_from([0, 255]), st.integers(2, 3), st.sampled_from(["JPEG", "PNG"]), st.booleans()
)


def photo(grey, width, kind, packed):
    image = Image.new("RGB", (width, 2), (grey,) * 3)
    image.save(content := io.BytesIO(), kind, compress_level=9 * packed)
    return content.getvalue()


@settings(max_examples=12, deadline=None)
@given(photos=st.lists(PHOTO, min_size=2, max_size=7))
def test_copies_are_the_photos_with_the_same_pixels(tmp_path_factory, photos):
    (files := tmp_path_factory.mktemp("copies") / "photos").mkdir()
    names = [f"{n}.{kind}" for n, (_, _, kind, _) in enumerate(photos)]
    groups = {}
    for name, own in zip(names, photos, strict=True):
        (files / name).write_bytes(photo(*own))
        groups.setdefault(own[:2], set()).add(name)
    rows = [f"{name},{n % 2},{['train', 'test'][n % 2]}\n" for n, name in enumerate(names)]
    (labels := files.parent / "labels.csv").write_text("image,shiny,split\n" + "".join(rows))
    df.import_folder(files, files.parent / "data", labels=labels)
    folder = df.Folder.open(files.parent / "data")
    assert {*map(frozenset, Copies.of(folder).ids.values())} == {*map(frozenset, groups.values())}
    assert [*map(set, Copies.of(folder, like=names[:1]).ids.values())] == [groups[photos[0][:2]]]
