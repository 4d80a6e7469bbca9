import re
from pathlib import Path

import pytest

from dataset_factory import DatasetFactoryError
from dataset_factory.render import Recipe

TEXT = "colors:\n  rosé: [255, 0, 90]\n  navy: [0, 0, 99]\nshapes: [cone, torus]\n"


def read(tmp_path, content):
    (tmp_path / "recipe.yaml").write_bytes(content)
    return Recipe.from_file(tmp_path / "recipe.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_editors_save_them(tmp_path, encoding, newline):
    recipe = read(tmp_path, TEXT.replace("\n", newline).encode(encoding))
    assert recipe.vocabulary().seen == ("rosé cone", "navy torus")
    assert recipe.sizes == Recipe().sizes


def test_a_stored_recipe_is_a_recipe_file(tmp_path):
    assert read(tmp_path, Recipe(gap=1e-5).model_dump_json().encode()) == Recipe(gap=1e-5)


def test_the_documented_recipes_are_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs/recipes.md").read_text("utf-8")
    recipes = [
        read(tmp_path, text.encode()) for text in re.findall(r"```yaml\n(.*?)```", page, re.S)
    ]
    assert "torus" in recipes[0].shapes
    assert Path(recipes[-1].meshes["bird"].file).parent == tmp_path


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "must hold settings"),
        (b"colours: {}", r"no field colours \(valid: adjectives, colors, patterns"),
        (b"jitter: {lamp: 1}", r"no field jitter.lamp \(valid: camera, lights"),
        (b"extends: birds", "alpha-clevr, patterns, toys"),
        (b"adjectives: [pattern]", "patterns has one value"),
        (b"adjectives: [color, size]\nsizes: {red: 1, big: 2}", "repeated adjectives: red"),
        (b"extends: toys\nbricks: {2: 1}", "stands alone"),
        (b"extends: toys\nadjectives: [size]", "size can't be an adjective"),
        (b"variation: 0.1", "needs a shape with parts"),
        (b"lights: [{position: [0, 0, -1], energy: 1}]", "above the floor"),
        (b"shapes: [cube]\nmeshes: {cup: cup.obj}", "lacks cup"),
        pytest.param(b"- " * 2000, "can't be read", id="deep"),
        (b"colors: {red: [300, 0, 0]}", "colors.red.0"),
        (b"colors: {red: [1, 0, 0], red: [2, 0, 0]}", "repeated keys: red"),
        (b"colors: {red: [1, 0, 0], rose: [1, 0, 0]}", "repeated color values"),
        (b"shapes: [teapot]", "no shape 'teapot'.*cone, torus"),
        (b"sizes: {big: .nan}", "sizes.big"),
        (b"bricks: {40: 1}", "less than or equal to 12"),
        (b"materials: {lamp: {matte: 1, gloss: [{weight: 1, roughness: 0}]}}", "at most 1"),
        (b"seen_groups: [4]", "from 1 to 3"),
        (b"gap: [", "line 1"),
        (b"gap: !!python/name:os.system", "can't be read"),
        (TEXT.encode("cp1252"), "UTF-8"),
    ],
)
def test_mistakes_are_named(tmp_path, content, message):
    with pytest.raises(DatasetFactoryError, match=message):
        read(tmp_path, content)
