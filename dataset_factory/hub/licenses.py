"""The licence keys of a card's YAML, checked without asking the Hub."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

from ..folder.layout import CARD
from ..schemas.errors import DatasetFactoryError, listing

KEYS = ("license", "license_name", "license_link")
#: From https://huggingface.co/docs/hub/repositories-licenses, without those of single models.
_IDS = """
    cc cc0-1.0 cc-by-2.0 cc-by-2.5 cc-by-3.0 cc-by-4.0 cc-by-sa-3.0 cc-by-sa-4.0 cc-by-nd-4.0
    cc-by-nc-2.0 cc-by-nc-3.0 cc-by-nc-4.0 cc-by-nc-nd-3.0 cc-by-nc-nd-4.0 cc-by-nc-sa-2.0
    cc-by-nc-sa-3.0 cc-by-nc-sa-4.0 c-uda cdla-sharing-1.0 cdla-permissive-1.0 cdla-permissive-2.0
    odc-by odbl pddl etalab-2.0 afl-3.0 agpl-3.0 apache-2.0 artistic-2.0 bsd bsd-2-clause
    bsd-3-clause bsd-3-clause-clear bsl-1.0 ecl-2.0 epl-1.0 epl-2.0 eupl-1.1 gfdl gpl gpl-2.0
    gpl-3.0 isc lgpl lgpl-2.1 lgpl-3.0 lgpl-lr lppl-1.3c mit mpl-2.0 ms-pl ncsa ofl-1.1 osl-3.0
    postgresql unlicense wtfpl zlib openrail openrail++ bigscience-openrail-m creativeml-openrail-m
    bigscience-bloom-rail-1.0 bigcode-openrail-m unknown other
"""


def license_keys(license: str | None, name: str | None, link: str | None) -> dict[str, str]:
    """The YAML that `publish`'s options ask for."""
    ids = _IDS.split()
    if license is not None and license not in ids:
        near = get_close_matches(license.lower().replace(" ", "-"), ids) or ["cc-by-4.0", "mit"]
        raise DatasetFactoryError(
            f"{license!r} is not a licence id of the Hub. They are in lower case, such as "
            f'{listing(near)}. For your own terms, give `license="other"` and `license_name`. '
            f"An id that the Hub has added lately can go into the YAML of {CARD}."
        )
    if license != "other" and (name or link):
        raise DatasetFactoryError('`license_name` and `license_link` go with `license="other"`.')
    return {key: value for key, value in zip(KEYS, (license, name, link), strict=True) if value}


def with_license(header: Mapping[str, Any], asked: Mapping[str, str]) -> dict[str, Any]:
    """A card's YAML with the keys that were `asked` for. Another licence's name and link go."""
    replaced = asked and asked["license"] != header.get("license", "other")
    return {**{k: v for k, v in header.items() if not (replaced and k in KEYS)}, **asked}


def require_name(header: Mapping[str, Any]) -> None:
    if header.get("license") == "other" and not header.get("license_name"):
        raise DatasetFactoryError(
            'The licence "other" needs a name. Give `license="other"` and `license_name`, such '
            "as research-only, and link to its terms with `license_link`."
        )
