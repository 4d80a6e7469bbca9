"""Release 0.2 documented `edit` under this name. It lives in `dataset_factory.editing`."""

from ..editing import edit as edit
