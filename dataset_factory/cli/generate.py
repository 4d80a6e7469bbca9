"""The `generate` command."""

from typing import Annotated

import typer

import dataset_factory as api

from .app import app
from .options import Directory, Json, Ray, Seed, Workers, without_json
from .output import print_json, print_table


@app.command()
def generate(
    path: Directory,
    classes: Annotated[
        str | None,
        typer.Option(
            metavar="N|FILE",
            help="How many classes to design, or the ZSLA authors' att_splits.mat.  "
            "[default: the recipe's]",
        ),
    ] = None,
    images_per_class: Annotated[int, typer.Option(help="Images of each class.")] = 30,
    walr: Annotated[
        list[float] | None,
        typer.Option(
            metavar="RATE", help="Add a config with this share of wrong labels. Repeatable."
        ),
    ] = None,
    seed: Seed = 0,
    quality: Annotated[str, typer.Option(help="draft, standard, high or clevr.")] = "standard",
    size: Annotated[str, typer.Option(metavar="WxH", help="The image size in pixels.")] = "320x240",
    recipe: Annotated[
        str | None,
        typer.Option(
            metavar="NAME|FILE",
            help="alpha-clevr, patterns, toys, a YAML file with your own shapes, meshes, colours "
            "and floors, or a rendered dataset's folder.  [default: alpha-clevr]",
        ),
    ] = None,
    passes: Annotated[
        list[str] | None,
        typer.Option("--pass", metavar="NAME", help="Add the column depth or normal. Repeatable."),
    ] = None,
    grown_from: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", help="Split as a folder that grew from N images per class. Repeatable."
        ),
    ] = None,
    workers: Workers = None,
    device: Annotated[
        str, typer.Option(help="auto, cpu, cuda, optix, metal, hip or oneapi.")
    ] = "auto",
    ray: Ray = None,
    python: Annotated[
        str | None,
        typer.Option(
            metavar="PATH",
            help="The interpreter for Blender.  [default: this one, or one that is set up for it]",
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Render α-CLEVR or another recipe. The same command resumes a run that was stopped."""
    options = without_json(locals())
    options |= {"walr": walr or (), "passes": passes or (), "grown_from": grown_from or ()}
    result = api.generate(**options)
    if json:
        print_json(result)
        return
    rates = {"default": None} | {added.config: added.realised_walr for added in result.noise}
    rows = [(name, *result.splits.values(), rate) for name, rate in rates.items()]
    print_table(["config", *result.splits, "realised WALR"], rows)
    if result.rendered:
        devices = " and ".join(result.devices)
        print(f"\nRendered {result.rendered:,} images on {devices} in {result.seconds:,.0f} s.")
    else:
        print("\nAll images were rendered already.")
